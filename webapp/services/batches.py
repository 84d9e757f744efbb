"""A large reports run waits for slices of itself, which any worker can typeset."""

from django.db import transaction
from django.db.models import Q, QuerySet

from webapp.kinds.base import Inputs
from webapp.kinds.reports import SLICE, plan_slices
from webapp.models import Run

IS_SLICE = Q(kind="reports", options__has_key=SLICE)
"""For leaving slices out of a list of runs."""


def split(run: Run, inputs: Inputs, attempt: QuerySet[Run]) -> bool:
    """Whether the run is large, and now waits. `attempt` is its row, while that is this one's."""
    if run.kind != "reports" or not (spans := plan_slices(inputs, run.options)):
        return False
    same = ("workspace", "form", "author", "data_version", "key_version", "qmatrix_version")
    shared = {name: getattr(run, name) for name in (*same, "kind", "snapshot")} | {"queue": "long"}
    with transaction.atomic():
        if attempt.update(state=Run.WAITING, progress=0, step=""):
            sources = run.finished_parents
            for span in spans:
                part = Run(options=run.options | {SLICE: span}, state=Run.WAITING, **shared)
                part.save()
                part.children.add(run)
                part.parents.set(sources)
    return True


def detach(run: Run) -> None:
    run.parents.remove(*run.parents.filter(IS_SLICE))


def tidy() -> None:
    """Delete the slices that no run will join. A running one notices at its next report."""
    for part in Run.objects.filter(IS_SLICE).exclude(children__state__in=Run.ACTIVE):
        (part.form.folder / f"runs/{part.pk}").delete()
        part.delete()
