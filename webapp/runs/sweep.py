"""Recovery of runs whose message or worker was lost."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from webapp.models import Run
from webapp.runs.task import publish
from webapp.services import batches
from webapp.storage import Folder

SILENCE = timedelta(minutes=3)
REPUBLISH_AFTER = timedelta(minutes=1)
_LOST_TWICE = (
    "The worker stopped twice during this run, most likely for lack of memory. Use fewer skills or"
    " examinees, or close other programs."
)


def attempt_folder(run: Run) -> Folder:
    return run.form.folder / f"runs/{run.pk}/{run.attempt}"


def requeue(runs: QuerySet[Run], lost: bool) -> None:
    """Queue running runs again. A run whose worker is `lost` a second time fails."""
    for run in runs.filter(state=Run.RUNNING).select_related("form"):
        same = runs.filter(pk=run.pk, state=Run.RUNNING, attempt=run.attempt)
        if lost and run.losses:
            taken = same.update(state=Run.FAILED, ended=timezone.now(), error=_LOST_TWICE)
        else:
            taken = same.update(
                state=Run.QUEUED, losses=run.losses + lost, published=None, progress=0, step=""
            )
        if taken:
            attempt_folder(run).delete()


def release() -> None:
    """Queue the runs whose parents have all ended, so that no task ever waits for another."""
    for run in Run.objects.filter(state=Run.WAITING).exclude(parents__state__in=Run.ACTIVE):
        same = Run.objects.filter(pk=run.pk, state=Run.WAITING, attempt=run.attempt)
        if same.update(state=Run.QUEUED, published=timezone.now()):
            publish(run)


def sweep() -> None:
    now = timezone.now()
    requeue(Run.objects.filter(heartbeat__lt=now - SILENCE), lost=True)
    release()
    unheard = Q(published=None) | Q(published__lt=now - REPUBLISH_AFTER)
    for run in Run.objects.filter(unheard, state=Run.QUEUED).order_by("created").only("queue"):
        if not publish(run):
            break
    batches.tidy()
