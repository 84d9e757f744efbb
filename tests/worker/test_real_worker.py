"""`subskill serve` with its real Celery workers."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.data import simulate
from tests.servers import Subskill, Visitor, free_port, wait_for


@pytest.fixture
def start(tmp_path):
    servers = []

    def start(**variables):
        servers.append(Subskill(tmp_path, **variables))
        owner, test = Visitor(servers[0]), simulate(3000, 30, 8)
        upload = owner.upload("uploads", test.table.to_csv(index=False).encode())
        owner.upload(f"forms/{upload['form']}/qmatrix", test.q_table.to_csv(index=False).encode())

        def submit(kind="calibration", **options):
            return owner.api(
                "runs",
                {"kind": kind, "administration": upload["administration"], "options": options},
            )

        return servers[0], owner, submit

    yield start
    for server in servers:
        server.stop()


def workers(server):
    listing = subprocess.run(
        ["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], capture_output=True, text=True
    ).stdout
    rows = [line.split() for line in listing.splitlines()]
    return {
        row[-2]: int(row[0])
        for row in rows
        if int(row[1]) == server.process.pid and "--supervised" in row
    }


def alive(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout
    return state.strip()[:1] not in ("", "Z")


def under_way(run):
    return run["state"] == "running" and run["progress"] > 0.05


def test_a_long_run_shows_progress_holds_up_no_short_one_and_can_be_cancelled(start):
    _, owner, submit = start()
    long = submit(starts=500)
    seen = owner.await_run(long, lambda run: "start" in run["step"])
    assert owner.await_run(submit("item-analysis"))["state"] == "finished"
    assert (
        owner.await_run(long, lambda run: run["progress"] > seen["progress"])["state"] == "running"
    )
    assert owner.api(f"runs/{long['id']}/cancel", {})["state"] == "cancelled"
    assert owner.await_run(submit(starts=1))["summary"]["converged"]
    assert owner.api(f"runs/{long['id']}")["state"] == "cancelled"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_ends_every_process_and_the_run_survives_the_restart(start, how):
    server, owner, submit = start()
    run = owner.await_run(submit(starts=25), under_way)
    children = workers(server)
    assert len(children) == 2
    assert server.stop(how) == (0 if how == signal.SIGINT else -how)
    wait_for(lambda: not any(map(alive, children.values())), 10)
    server.start()
    assert "/setup/" not in server.link
    assert owner.await_run(run)["summary"]["starts"] == 25


def test_a_killed_worker_is_replaced_and_its_run_tried_once_more(start):
    server, owner, submit = start()
    run = submit(starts=500)
    for _ in range(2):
        owner.await_run(run, lambda run: "start" in run["step"])
        victim = workers(server)["long"]
        os.kill(victim, signal.SIGKILL)
        wait_for(lambda victim=victim: workers(server).get("long", victim) != victim)
    assert "stopped twice" in owner.await_run(run)["error"]


@pytest.fixture
def team_services():
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin")) or [
        Path(shutil.which("initdb") or "missing").parent
    ]
    if not (programs[-1] / "initdb").exists() or not shutil.which("redis-server"):
        pytest.skip("needs PostgreSQL (initdb) and Redis (redis-server)")
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        subprocess.run(
            [programs[-1] / "initdb", "-U", "subskill", "-E", "UTF8", "-N", "db"],
            check=True,
            user=user,
            **quiet,
        )
        database, broker = free_port(), free_port()
        services = [
            subprocess.Popen(
                [
                    programs[-1] / "postgres",
                    "-D",
                    "db",
                    "-h",
                    "127.0.0.1",
                    "-p",
                    str(database),
                    "-k",
                    folder,
                ],
                user=user,
                **quiet,
            ),
            subprocess.Popen(
                ["redis-server", "--bind", "127.0.0.1", "--port", str(broker), "--save", ""],
                **quiet,
            ),
        ]
        try:
            wait_for(
                lambda: (
                    subprocess.call(
                        [programs[-1] / "pg_isready", "-h", "127.0.0.1", "-p", str(database)],
                        **quiet,
                    )
                    == 0
                )
            )
            yield {
                "SUBSKILL_DATABASE_URL": f"postgres://subskill@127.0.0.1:{database}/postgres",
                "SUBSKILL_BROKER_URL": f"redis://127.0.0.1:{broker}/0",
            }
        finally:
            for service in services:
                service.send_signal(signal.SIGINT)
                service.wait()


def test_the_same_code_runs_on_postgresql_and_redis(team_services, start):
    server, owner, submit = start(**team_services)
    run = owner.await_run(submit(starts=1))
    assert owner.send(f"/api/runs/{run['id']}/tables/mastery.csv").count(b"\n") == 3001
    assert not (server.folder / "data/subskill.sqlite3").exists()
    assert not (server.folder / "data/queue").exists()
