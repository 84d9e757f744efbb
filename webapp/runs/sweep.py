"""Recovery of runs whose message or worker was lost."""

from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from webapp.models import Run
from webapp.runs.task import publish

SILENCE = timedelta(minutes=3)
REPUBLISH_AFTER = timedelta(minutes=1)


def requeue(runs: QuerySet[Run], lost: bool) -> None:
    """Queue running runs again. A run whose worker is `lost` a second time fails."""
    running = runs.filter(state=Run.RUNNING)
    if lost:
        running.filter(losses__gte=1).update(
            state=Run.FAILED,
            ended=timezone.now(),
            error="The worker stopped twice during this run, most likely for lack of memory. "
            "Use fewer skills or examinees, or close other programs.",
        )
    running.update(
        state=Run.QUEUED, losses=F("losses") + int(lost), published=None, progress=0, step=""
    )


def release() -> None:
    """Queue the runs whose parents have all ended, so that no task ever waits for another."""
    for run in Run.objects.filter(state=Run.WAITING).exclude(parents__state__in=Run.ACTIVE):
        if Run.objects.filter(pk=run.pk, state=Run.WAITING).update(state=Run.QUEUED):
            publish(run)


def sweep() -> None:
    now = timezone.now()
    requeue(Run.objects.filter(heartbeat__lt=now - SILENCE), lost=True)
    release()
    unheard = Q(published=None) | Q(published__lt=now - REPUBLISH_AFTER)
    for run in Run.objects.filter(unheard, state=Run.QUEUED).order_by("created").only("queue"):
        publish(run)
