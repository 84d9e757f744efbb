"""From an administration to its reports in one step."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from webapp.models import Administration, Run
from webapp.services import runs


@transaction.atomic
def diagnose(
    administration: Administration, author: Any, options: Mapping[str, Any] | None = None
) -> Run:
    """The last of a chain of ordinary runs: the reports, which take the `options`."""
    steps = []
    if administration.data and administration.data.items:
        steps += runs.submit("item-analysis", administration, {}, author)
    if fits := list(administration.form.runs.filter(operational=True)):
        steps += [runs.submit("scoring", administration, {}, author, on=fit)[0] for fit in fits]
    else:
        steps.append(runs.compare(administration, {}, [], author))
        steps += runs.submit("fit", steps[-1:], {}, author)
    return runs.submit("reports", steps, options or {}, author)[0]
