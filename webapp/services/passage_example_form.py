"""The example with passages as a form, with its Rasch and item-feature runs."""

from typing import Any

from django.core.files.base import ContentFile
from django.db import transaction

from webapp.exports import to_csv
from webapp.models import Form, Run, Workspace
from webapp.services import content, runs, uploads


@transaction.atomic
def create_example(workspace: Workspace, author: Any) -> Run:
    from webapp.services.passage_example import BIASES, LABEL, passage_example

    example = passage_example()
    form = Form.objects.create(workspace=workspace, name=LABEL, simulated=True)
    upload = uploads.receive(form, ContentFile(to_csv(example.responses), "simulated-passages.csv"))
    uploads.process(upload, {}, accept=True, author=author)
    for name, table in (
        ("passages", example.passage_table.merge(example.passage_codes)),
        ("items", example.item_table.merge(example.item_codes)),
    ):
        content.import_table(form, name, f"{name}.csv", to_csv(table), author)
    variables = list(dict.fromkeys(variable for _, variable, _, _ in BIASES))
    rasch = runs.submit("rasch", upload.administration, {"bias": variables}, author)
    return runs.submit("item-features", rasch, {}, author)[0]
