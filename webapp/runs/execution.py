"""One attempt at a run, on a worker."""

import errno
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.types import InputError, Progress, within
from webapp.kinds import KINDS
from webapp.kinds.base import Inputs
from webapp.kinds.comparison import best_model
from webapp.kinds.diagnoses import DIAGNOSES
from webapp.models import Run, Upload
from webapp.runs import stored
from webapp.runs.snapshot import Snapshot
from webapp.runs.sweep import release
from webapp.services import uploads
from webapp.storage import Folder

_SECONDS_BETWEEN_REPORTS = 0.15


class _SupersededError(Exception):
    """The run was cancelled, deleted, or given to another attempt."""


def execute(run_id: UUID) -> None:
    """Claim the run and carry it out. A message delivered twice finds nothing to claim."""
    run = Run.objects.filter(pk=run_id, state=Run.QUEUED).first()
    now = timezone.now()
    if not run or not Run.objects.filter(pk=run_id, state=Run.QUEUED, attempt=run.attempt).update(
        state=Run.RUNNING, attempt=F("attempt") + 1, started=now, heartbeat=now, step="Starting"
    ):
        return
    run.attempt += 1
    mine = Run.objects.filter(pk=run_id, state=Run.RUNNING, attempt=run.attempt)
    folder, published = run.form.folder / f"runs/{run.pk}/{run.attempt}", False
    try:
        work = _read_upload if run.kind == Run.IMPORT else _compute
        finish = work(run, folder, _reporter(mine))
        with transaction.atomic():
            if mine.update(
                state=Run.FINISHED, progress=1, ended=timezone.now(), folder=folder.path
            ):
                finish()
                published = True
    except _SupersededError:
        pass
    except Exception as error:
        published = False
        mine.update(state=Run.FAILED, ended=timezone.now(), error=_cause(run, error))
    if not published:
        folder.delete()
    release()


def _cause(run: Run, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return (
            "The computer ran out of memory. Use fewer skills or examinees, or close other"
            " programs."
        )
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full. Free some space and run it again."
    if isinstance(error, FileNotFoundError):
        return "A stored file that this run needs is missing from Subskill's data folder."
    logging.getLogger(__name__).exception("Run %s failed", run.pk)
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
        if not mine.update(progress=share, step=step, heartbeat=timezone.now()):
            raise _SupersededError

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
    result, snapshot = KINDS[run.kind].run(inputs, run.options, within(progress, 0.03, 0.97))
    progress(0.97, "Storing the result")
    stored.save(folder, result, run.kind, run.options, snapshot)
    summary = stored.Stored(folder).summary
    return lambda: Run.objects.filter(pk=run.pk).update(summary=summary)


def _read_upload(run: Run, folder: Folder, progress: Progress) -> Callable[[], Any]:
    upload = Upload.objects.get(pk=run.options["upload"])
    return uploads.prepare(upload, run.options["accept"], folder, progress, run.author)
