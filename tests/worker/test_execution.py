"""The life of a run's row, with the worker's part played in this process."""

import errno
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.web.helpers import finish
from webapp.kinds import KINDS
from webapp.models import Run
from webapp.runs import execution, sweep
from webapp.services import runs


@pytest.fixture
def run(queued):
    return queued


@pytest.fixture
def meanwhile(monkeypatch):
    """Lets something happen once, just before the calibration computes."""

    def install(event):
        kind = KINDS["calibration"]

        def compute(*arguments):
            monkeypatch.setitem(KINDS, "calibration", kind)
            event()
            return kind.compute(*arguments)

        monkeypatch.setitem(KINDS, "calibration", replace(kind, compute=compute))

    return install


def attempts_stored(run):
    folder = run.form.folder / f"runs/{run.pk}"
    return folder.storage.listdir(folder.path)[0] if folder.storage.exists(folder.path) else []


def test_a_message_delivered_twice_does_nothing(run):
    first, second = finish(run.pk), finish(run.pk)
    assert (second.state, second.attempt, second.ended) == ("finished", 1, first.ended)


def test_a_run_cancelled_in_the_queue_never_starts(run):
    runs.cancel(run)
    assert (finish(run.pk).state, finish(run.pk).attempt) == ("cancelled", 0)


def test_a_run_cancelled_while_running_stores_nothing(run, meanwhile):
    meanwhile(lambda: runs.cancel(run))
    assert (finish(run.pk).state, attempts_stored(run)) == ("cancelled", [])


def test_a_superseded_attempt_that_ends_late_changes_nothing(run, meanwhile):
    meanwhile(lambda: (sweep.requeue(Run.objects.all(), lost=True), finish(run.pk)))
    assert finish(run.pk).folder.endswith("/2")
    assert attempts_stored(run) == ["2"]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "out of memory"),
        (OSError(errno.ENOSPC, "full"), "disk is full"),
        (KeyError("secret"), "fault of its own (KeyError)"),
    ],
)
def test_a_failure_names_its_cause(run, meanwhile, owner, error, cause):
    def fail():
        raise error

    meanwhile(fail)
    assert finish(run.pk).state == "failed"
    page = owner.get(run.get_absolute_url()).text
    assert cause in page
    assert "secret" not in page


def test_the_time_limit_ends_a_run(run, settings, monkeypatch):
    settings.RUN_SECONDS = 0
    monkeypatch.setattr(execution, "_SECONDS_BETWEEN_REPORTS", 0)
    assert "time limit" in finish(run.pk).error


def test_a_silent_run_is_requeued_once_and_then_fails(run, monkeypatch):
    published = []
    monkeypatch.setattr(sweep, "publish", published.append)
    for state in ("queued", "failed"):
        Run.objects.update(state="running", heartbeat=timezone.now() - timedelta(minutes=5))
        sweep.sweep()
        assert Run.objects.get().state == state
    assert published == [run]
