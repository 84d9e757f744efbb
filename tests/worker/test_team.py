"""Faults in a team's installation: the compose file's processes, on PostgreSQL and Redis."""

import io
import os
import signal

import pytest
from pypdf import PdfReader

from tests.servers import Visitor
from tests.services import wait_for
from tests.team import running_team
from tests.worker import faults
from tests.worker.faults import A_WHILE, ENDLESS, age, assert_finished_once, column, under_way


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    others = ("short-worker", "long-worker", "scheduler")
    with running_team(tmp_path_factory.mktemp("team"), *others) as team:
        yield team


@pytest.fixture(scope="module")
def owner(team):
    owner = Visitor(team)
    owner.bring(faults.TEST)
    return owner


@pytest.fixture
def busy(owner):
    """A run that holds the long worker until it is cancelled."""
    run = owner.await_run(owner.submit(**ENDLESS), under_way)
    yield run
    cancel(owner, run)


def cancel(owner, run):
    return owner.api(f"runs/{run['id']}/cancel", {})


def test_every_service_passes_its_health_check_and_nothing_is_embedded(team, owner):
    for name in team.processes:
        wait_for(lambda name=name: team.healthy(name))
    assert_finished_once(team, owner, owner.submit("item-analysis"))
    assert [path.name for path in team.data.iterdir()] == ["files"]


def test_cancelling_while_queued_and_while_running_frees_the_worker(team, owner, busy):
    queued, last = owner.submit(**ENDLESS), owner.submit(**A_WHILE)
    assert_finished_once(team, owner, owner.submit("item-analysis"))
    assert [cancel(owner, run)["state"] for run in (queued, busy)] == ["cancelled"] * 2
    owner.await_run(last, under_way)
    assert [column(team, run, "attempt") for run in (queued, busy)] == [0, 1]
    assert [column(team, run, "state") for run in (queued, busy)] == ["cancelled"] * 2
    assert not faults.stored(team, busy)
    cancel(owner, last)


def test_a_message_delivered_twice_runs_once(team, owner, busy):
    run = owner.submit(**A_WHILE)
    team.broker.ask("LPUSH", "long", team.broker.ask("LINDEX", "long", "0"))
    assert team.broker.ask("LLEN", "long") == "2"
    cancel(owner, busy)
    ended = owner.await_run(run)["ended"]
    cancel(owner, owner.await_run(owner.submit(**ENDLESS), under_way))
    assert assert_finished_once(team, owner, run)["ended"] == ended


def test_emptying_redis_loses_no_run(team, owner, busy):
    run = owner.submit(**A_WHILE)
    team.broker.ask("FLUSHALL")
    cancel(owner, busy)
    age(team, run, "published")
    assert_finished_once(team, owner, run)


def test_a_run_submitted_while_redis_is_down_starts_when_it_is_back(team, owner):
    running = owner.await_run(owner.submit(**A_WHILE), under_way)
    team.broker.stop(signal.SIGKILL)
    try:
        run = owner.submit("item-analysis")
        assert (run["state"], column(team, run, "published")) == ("queued", None)
        assert_finished_once(team, owner, running)
    finally:
        team.broker.start()
    assert_finished_once(team, owner, run)


def test_a_run_outlasts_a_crash_of_the_database(team, owner):
    run = owner.await_run(owner.submit(**A_WHILE), under_way)
    team.database.stop(signal.SIGQUIT)
    try:
        assert not team.healthy("web")
        wait_for(lambda: list(team.data.glob(f"files/forms/*/runs/{run['id']}/1/result.json")))
    finally:
        team.database.start()
    assert team.healthy("web")
    assert_finished_once(team, owner, run)
    assert_finished_once(team, owner, owner.submit("item-analysis"))


def test_a_killed_child_is_replaced_and_its_run_finishes(team, owner):
    run = owner.await_run(owner.submit(**A_WHILE), under_way)
    faults.kill_child(team)
    assert_finished_once(team, owner, run, attempt=2)


def test_a_stopped_worker_hands_its_run_back_and_a_killed_one_is_found_out(team, owner):
    run = owner.await_run(owner.submit(**A_WHILE), under_way)
    assert team.stop("long-worker") == [0]
    assert (column(team, run, "state"), column(team, run, "losses")) == ("queued", 0)

    team.start("long-worker")
    owner.await_run(run, under_way)
    child = team.child("long")
    team.stop("long-worker", how=signal.SIGKILL)
    wait_for(lambda: not faults.alive(child))
    assert column(team, run, "state") == "running"
    age(team, run, "heartbeat")
    team.start("long-worker")
    assert_finished_once(team, owner, run, attempt=3)


def test_a_second_worker_supersedes_a_frozen_one_and_then_shares_its_work(team, owner):
    run = owner.await_run(owner.submit(**A_WHILE), under_way)
    os.kill(frozen := team.child("long"), signal.SIGSTOP)
    try:
        team.start("long-worker 2")
        wait_for(lambda: team.healthy("long-worker 2"))
        age(team, run, "heartbeat")
        ended = assert_finished_once(team, owner, run, attempt=2)["ended"]
    finally:
        os.kill(frozen, signal.SIGCONT)

    reports, slices = owner.submit("reports", run, make=["learners"]), "options ? 'slice'"
    both = f"SELECT count(*) FROM webapp_run WHERE {slices} AND state = 'running'"
    wait_for(lambda: team.sql(both) == [(2,)])
    assert owner.await_run(reports)["parents"] == [run["id"]]
    pdf = owner.send(f"/api/runs/{reports['id']}/files/learners.pdf")
    assert len(PdfReader(io.BytesIO(pdf)).pages) >= faults.EXAMINEES
    wait_for(lambda: not team.sql(f"SELECT id FROM webapp_run WHERE {slices}"))
    assert assert_finished_once(team, owner, run, attempt=2)["ended"] == ended
    team.stop("long-worker 2")
