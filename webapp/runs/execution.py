"""One attempt at a run, on a worker."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.types import InputError, Progress, within
from webapp.kinds import KINDS
from webapp.kinds.base import Inputs
from webapp.kinds.comparison import best_model
from webapp.kinds.diagnoses import DIAGNOSES
from webapp.models import Run, Upload
from webapp.runs import stored
from webapp.runs.outages import OUTAGE, patiently
from webapp.runs.snapshot import Snapshot
from webapp.runs.sweep import attempt_folder, release
from webapp.services import batches, uploads
from webapp.storage import DISK_IS_FULL, Folder, disk_is_full

_SECONDS_BETWEEN_REPORTS = 0.15


class _SupersededError(Exception):
    """The run was cancelled, deleted, given to another attempt, or waits for its slices."""


def _claim(run_id: UUID) -> Run | None:
    """A message delivered twice finds nothing to claim."""
    queued, now = Run.objects.filter(pk=run_id, state=Run.QUEUED), timezone.now()
    run = queued.select_related("form").first()
    if not run or not queued.filter(attempt=run.attempt).update(
        state=Run.RUNNING, attempt=F("attempt") + 1, started=now, heartbeat=now, step="Starting"
    ):
        return None
    run.attempt += 1
    return run


def _mine(run: Run) -> QuerySet[Run]:
    """The run's row, for as long as this attempt holds it."""
    return Run.objects.filter(pk=run.pk, state=Run.RUNNING, attempt=run.attempt)


def execute(run_id: UUID, claimed: Callable[[Run], None] = lambda _run: None) -> None:
    """Claim the run and carry it out."""
    if not (run := patiently(lambda: _claim(run_id))):
        return
    claimed(run)
    cause = _attempt(run, attempt_folder(run))
    # Only the row can say whether a commit went through while the connection broke.
    published = Run.objects.filter(pk=run.pk, state=Run.FINISHED, attempt=run.attempt)
    try:
        if not patiently(published.exists):
            attempt_folder(run).delete()  # first, since a full disk may have no room for the cause
    finally:
        if cause:
            failed = {"state": Run.FAILED, "ended": timezone.now(), "error": cause}
            patiently(lambda: _mine(run).update(**failed))
    release()
    batches.tidy()


def _attempt(run: Run, folder: Folder) -> str:
    """Do the work and publish it. Returns the cause of a failure."""

    @transaction.atomic
    def publish() -> None:
        if _mine(run).update(
            state=Run.FINISHED, progress=1, ended=timezone.now(), folder=folder.path
        ):
            finish()

    try:
        folder.delete()  # a restored backup can hold part of an attempt that began after its rows
        work = _read_upload if run.kind == Run.IMPORT else _compute
        finish = work(run, folder, _reporter(_mine(run)))
        patiently(publish)
    except _SupersededError:
        pass
    except Exception as error:
        return _cause(run, error)
    return ""


def _cause(run: Run, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return (
            "The computer ran out of memory. Use fewer skills or examinees, or close other"
            " programs."
        )
    if disk_is_full(error):
        logging.getLogger(__name__).error("Run %s found the disk full", run.pk)
        return DISK_IS_FULL
    if isinstance(error, FileNotFoundError):
        return "A stored file that this run needs is missing from Subskill's data folder."
    logging.getLogger(__name__).exception("Run %s failed", run.pk)
    if isinstance(error, OUTAGE):
        return "The database could not be reached during this run. Run it again."
    return (
        f"Subskill met a fault of its own ({type(error).__name__}). The server's log has the"
        " details."
    )


def _reporter(mine: QuerySet[Run]) -> Progress:
    """Progress is also the heartbeat, and notices cancellation and the time limit."""
    began, last = time.monotonic(), 0.0

    def report(share: float, step: str) -> None:
        nonlocal last
        if (now := time.monotonic()) - last < _SECONDS_BETWEEN_REPORTS:
            return
        last = now
        if now - began > settings.RUN_SECONDS:
            limit = timedelta(seconds=settings.RUN_SECONDS)
            raise InputError(
                f"The run passed the time limit of {limit}. Use fewer skills or starts."
            )
        try:
            if not mine.update(progress=share, step=step, heartbeat=timezone.now()):
                raise _SupersededError
        except OUTAGE:
            connection.close()  # the work goes on, and the next report connects again

    return report


def _settle_parents(run: Run) -> list[Run]:
    """A comparison stands for its best calibration, which joins the parents or takes its place."""
    for comparison in run.parents.filter(kind="comparison", state=Run.FINISHED):
        if not run.parents.filter(kind__in=DIAGNOSES).exists():
            fitted = comparison.finished_parents
            run.parents.add(fitted[best_model(comparison.stored)])
        if "comparison" not in KINDS[run.kind].parents:
            run.parents.remove(comparison)
    return list(run.parents.order_by("created"))


def _compute(run: Run, folder: Folder, progress: Progress) -> Callable[[], Any]:
    progress(0.01, "Reading the responses")
    snapshot = Snapshot.from_json(run.snapshot)
    parents = _settle_parents(run)
    failed = [
        (each.options, each.inputs, each.error or "It was cancelled.")
        for each in parents
        if not each.folder
    ]
    finished = [parent.stored for parent in parents if parent.folder]
    inputs = Inputs(snapshot, lambda: stored.load_dataset(Folder(snapshot.data)), finished, failed)
    if failed and not (finished and run.kind in ("comparison", "reports")):
        raise InputError(f"The run that it builds on has no result. {failed[0][2]}")
    if batches.split(run, inputs, _mine(run)):
        raise _SupersededError
    result, snapshot = KINDS[run.kind].run(inputs, run.options, within(progress, 0.03, 0.97))
    progress(0.97, "Storing the result")
    stored.save(folder, result, run.kind, run.options, snapshot)
    summary = stored.Stored(folder).summary

    def finish() -> None:
        Run.objects.filter(pk=run.pk).update(summary=summary)
        batches.detach(run)

    return finish


def _read_upload(run: Run, folder: Folder, progress: Progress) -> Callable[[], Any]:
    upload = Upload.objects.get(pk=run.options["upload"])
    return uploads.prepare(upload, run.options["accept"], folder, progress, run.author)
