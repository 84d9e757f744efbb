"""Faults on one computer: `subskill serve` with its real Celery workers."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError

import pytest

from tests.servers import SUBSKILL, Subskill, Visitor, children
from tests.services import program, wait_for
from tests.worker import faults
from tests.worker.faults import A_WHILE, ENDLESS, assert_finished_once, column, under_way


@contextmanager
def serving(*arguments, **variables):
    server = Subskill(*arguments, **variables)
    try:
        server.owner = Visitor(server)
        server.owner.bring(faults.TEST)
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("serve")) as server:
        yield server


@pytest.fixture
def owner(server):
    return server.owner


def test_long_runs_show_progress_hold_up_no_short_one_and_can_be_cancelled(server, owner):
    long = [owner.submit(**ENDLESS), owner.submit("fusion"), owner.submit("fusion")]
    seen = owner.await_run(long[0], under_way)
    assert_finished_once(server, owner, owner.submit("item-analysis"))
    assert under_way(owner.await_run(long[0], lambda run: run["progress"] > seen["progress"]))
    for run in reversed(long):
        assert owner.api(f"runs/{run['id']}/cancel", {})["state"] == "cancelled"
    owner.await_run(last := owner.submit(**ENDLESS), under_way)
    owner.api(f"runs/{last['id']}/cancel", {})
    assert [column(server, run, "attempt") for run in long] == [1, 0, 0]
    assert {column(server, run, "state") for run in long} == {"cancelled"}


def test_the_fits_of_a_comparison_spread_over_the_workers(server, owner):
    owner.await_run(first := owner.submit(**ENDLESS), under_way)  # so both workers have started
    owner.await_run(owner.submit("item-analysis"))
    owner.api(f"runs/{first['id']}/cancel", {})
    comparison = owner.await_run(owner.submit("comparison", starts=2))
    assert comparison["state"] == "finished"
    fits = [{"id": parent} for parent in comparison["parents"]]
    assert {column(server, fit, "queue") for fit in fits} == {"short"}
    starts, ends = (
        sorted(column(server, fit, name) for fit in fits) for name in ("started", "ended")
    )
    assert any(start < end for start, end in zip(starts[1:], ends, strict=False))


def test_a_run_survives_ctrl_c_and_the_killing_of_the_whole_server(server, owner):
    run = owner.submit(**A_WHILE)
    for how, status in ((signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)):
        owner.await_run(run, under_way)
        workers = children(server.process).values()
        assert (len(workers), server.stop(how)) == (2, status)
        wait_for(lambda workers=workers: not any(map(faults.alive, workers)))
        server.start()
        assert "/setup/" not in server.link
    assert_finished_once(server, owner, run, attempt=3)


def test_a_run_that_loses_its_worker_twice_fails(server, owner):
    run = owner.submit(**ENDLESS)
    for _ in range(2):
        owner.await_run(run, under_way)
        faults.kill_child(server)
    assert "stopped twice" in owner.await_run(run)["error"]
    assert not faults.stored(server, run)


def test_a_run_that_passes_the_time_limit_fails(tmp_path):
    with serving(tmp_path, SUBSKILL_RUN_SECONDS="1") as server:
        run = server.owner.await_run(server.owner.submit(**ENDLESS))
        assert (run["state"], faults.stored(server, run)) == ("failed", [])
        assert "time limit of 0:00:01" in run["error"]


def fill(folder):
    with (folder / "ballast").open("wb", buffering=0) as file:
        while shutil.disk_usage(folder).free:
            with suppress(OSError):  # the last write
                file.write(bytes(2**20))


def test_a_full_disk_is_named_and_leaves_nothing_half_written(tmp_path):
    """The data folder is a file system of 16 MB that only this server's processes see."""
    (tmp_path / "data").mkdir()
    mount = 'mount -t tmpfs -o size=16m tmpfs data && exec "$@"'
    private = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.call([*private, "true"], cwd=tmp_path):
        pytest.skip("needs permission to make a mount namespace")
    with serving(tmp_path, [*private, *SUBSKILL]) as server:
        owner, server.data = server.owner, Path(f"/proc/{server.process.pid}/root{server.data}")
        assert shutil.disk_usage(server.data).total == 2**24
        before = {path: path.read_bytes() for path in server.data.glob("files/*/*/*/*/file")}
        run = owner.await_run(owner.submit(**A_WHILE), under_way)
        fill(server.data)
        with pytest.raises(HTTPError) as refusal:
            owner.bring(faults.TEST)
        with refusal.value as answer:
            assert (answer.code, "disk is full" in json.load(answer)["detail"]) == (507, True)
        wait_for(lambda: f"{run['id']} found the disk full" in server.log.read_text())
        (server.data / "ballast").unlink()
        assert "disk is full" in owner.await_run(run)["error"]
        assert not faults.stored(server, run)
        assert {
            path: path.read_bytes() for path in server.data.glob("files/*/*/*/*/file")
        } == before
        assert len(before) == owner.api("forms")["count"] == 1
        assert owner.await_run(owner.submit(starts=1))["summary"]["examinees"] == faults.EXAMINEES
