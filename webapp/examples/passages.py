"""The example with passages as a form, with its Rasch and item-feature runs."""

from typing import Any

from webapp.examples.base import form_with
from webapp.examples.passage_data import BIASES, LABEL, passage_example
from webapp.exports import to_csv
from webapp.models import Run, Workspace
from webapp.services import content, runs


def create(workspace: Workspace, author: Any) -> Run:
    example = passage_example()
    administration = form_with(workspace, author, LABEL, example.responses)
    for name, table in (
        ("passages", example.passage_table.merge(example.passage_codes)),
        ("items", example.item_table.merge(example.item_codes)),
    ):
        content.import_table(administration.form, name, f"{name}.csv", to_csv(table), author)
    variables = list(dict.fromkeys(variable for _, variable, _, _ in BIASES))
    rasch = runs.submit("rasch", administration, {"bias": variables}, author)
    return runs.submit("item-features", rasch, {}, author)[0]
