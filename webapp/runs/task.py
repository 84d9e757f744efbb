"""The one Celery task. A message carries only a run's id; the row is the truth."""

import logging
from uuid import UUID

from celery import Celery
from django.utils import timezone
from kombu.exceptions import KombuError

from webapp.models import Run

QUEUES = ("short", "long")

app = Celery("subskill")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="subskill.run")
def run_task(run_id: str) -> None:
    from webapp.runs.execution import execute

    execute(UUID(run_id))


def publish(run: Run) -> None:
    """Tell a worker. If the broker is away the run stays queued, and the sweep tries again."""
    try:
        run_task.apply_async([str(run.pk)], queue=run.queue)
    except (KombuError, OSError):
        logging.getLogger(__name__).exception("Run %s could not be published", run.pk)
    else:
        Run.objects.filter(pk=run.pk).update(published=timezone.now())
