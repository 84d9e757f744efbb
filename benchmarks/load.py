"""A team's installation under load, on loopback: `python -m benchmarks.load`.

It starts PostgreSQL, Redis and the compose file's processes. One worker, then two, empty the same
queue. Then users browse while the queue is kept full. It exits with 1 if a target is missed.
"""

import argparse
import random
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from tests.servers import Json, Visitor
from tests.team import Team, running_team

EXAMINEES, ITEMS, SKILLS, STARTS = 2000, 30, 6, 300
SLOWEST_P95_SECONDS, LEAST_SPEED_UP = 0.5, 1.7


def simulated_test() -> SimpleNamespace:
    rng, items = np.random.default_rng(0), [f"Q{number + 1}" for number in range(ITEMS)]
    entries = random_qmatrix(ITEMS, SKILLS, rng)
    skills = simulate_skills(rng.normal(size=EXAMINEES), np.linspace(-0.5, 0.5, SKILLS), rng)
    guess, slip = rng.uniform(0.1, 0.25, (2, ITEMS))
    table = pd.DataFrame(simulate_responses(skills, entries, guess, slip, rng), columns=items)
    q_table = pd.DataFrame(entries, items, [f"Skill {number + 1}" for number in range(SKILLS)])
    return SimpleNamespace(
        table=table.rename(index="S{:04}".format).reset_index(names="id"),
        q_table=q_table.reset_index(names="item"),
    )


def count(team: Team, *states: str) -> int:
    return sum(state in states for (state,) in team.sql("SELECT state FROM webapp_run"))


def drain(team: Team, owner: Visitor, runs: int) -> float:
    """Seconds from the first submission to the last result, by the database's records."""
    ids = [owner.submit(starts=STARTS)["id"] for _ in range(runs)]
    while count(team, "queued", "running"):
        time.sleep(1)  # seldom, so that watching takes no core from the workers
    own = ", ".join(f"'{each}'" for each in ids)
    query = f"SELECT max(ended) - min(created) FROM webapp_run WHERE id IN ({own})"
    return team.sql(query)[0][0].total_seconds()


def warm_up_two(team: Team, owner: Visitor) -> None:
    """Until the second worker has started, and finished a run of its own."""
    while count(team, "running") < 2:
        if not count(team, "queued"):
            owner.submit(starts=STARTS)
        time.sleep(0.2)
    drain(team, owner, 2)


def pages_of(owner: Visitor, runs: list[Json]) -> list[str]:
    """The form's pages, and every page of these results."""
    form = f"/forms/{owner.test['form']}/"
    pages = ["/", *(form + part for part in ("", "items/", "qmatrix/", "responses/", "results/"))]
    for run in runs:
        first = owner.send(f"/runs/{run['id']}/").decode()
        tabs = re.findall(r'<nav class="pills".*?</nav>', first, re.S)[0]
        pages += re.findall(r'href="(.*?)"', tabs)
    return pages


def browse(
    user: Visitor, seed: int, pages: list[str], pause: float, until: float
) -> list[tuple[str, float, bool]]:
    """Each request's page, seconds and success."""
    rng, seen = random.Random(seed), []
    time.sleep(rng.uniform(0, pause))
    while (began := time.monotonic()) < until:
        page = rng.choice(pages)
        try:
            fine = b"Sign out" in user.send(page)
        except (OSError, HTTPException):
            fine = False
        seen.append((page, time.monotonic() - began, fine))
        time.sleep(rng.uniform(0.5, 1.5) * pause)
    return seen


def under_load(team: Team, owner: Visitor, pages: list[str], given: argparse.Namespace) -> bool:
    def top_up() -> None:
        for _ in range(given.runs - count(team, "queued")):
            owner.submit(starts=STARTS)

    with ThreadPoolExecutor(given.users) as pool:
        users = list(pool.map(Visitor, [team] * given.users))
        top_up()
        until = time.monotonic() + given.seconds
        visits = [
            pool.submit(browse, user, seed, pages, given.pause, until)
            for seed, user in enumerate(users)
        ]
        while time.monotonic() < until:
            time.sleep(1)
            top_up()
    seen = pd.DataFrame(
        [row for visit in visits for row in visit.result()], columns=["page", "seconds", "fine"]
    )
    median, p95, slowest = seen["seconds"].quantile([0.5, 0.95, 1])
    errors = int((~seen["fine"]).sum()) + count(team, "failed")
    print(
        f"{given.users} users, a page every {given.pause:g} s each, {given.runs} runs queued:"
        f" {len(seen)} requests of {len(pages)} pages, {errors} errors, median {median * 1000:.0f}"
        f" ms, 95th percentile {p95 * 1000:.0f} ms, slowest {slowest * 1000:.0f} ms"
    )
    names = seen["page"].str.replace(r"[0-9a-f-]{36}", "ID", regex=True)
    for page, seconds in seen["seconds"].groupby(names).median().nlargest(3).items():
        print(f"  median of {page}: {seconds * 1000:.0f} ms")
    return not errors and p95 < SLOWEST_P95_SECONDS


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=45, help="how long the users browse")
    parser.add_argument("--pause", type=float, default=5, help="mean seconds between pages")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_team(Path(folder), "scheduler", "long-worker") as team,
    ):
        owner = Visitor(team)
        owner.bring(simulated_test())
        results = [calibration := owner.submit(), owner.submit("item-analysis")]
        results = [owner.await_run(run) for run in (*results, owner.submit("fit", calibration))]
        drain(team, owner, 2)  # nothing is left to import or compile when the clock starts
        one = drain(team, owner, given.runs)
        team.start("long-worker 2")
        warm_up_two(team, owner)
        two = drain(team, owner, given.runs)
        print(
            f"{given.runs} calibrations: {one:.1f} s on one worker, {two:.1f} s on two,"
            f" {one / two:.2f} times as fast"
        )
        pages = pages_of(owner, results)
        for page in pages:  # a server that has been in use has imported what its pages need
            owner.send(page)
        return under_load(team, owner, pages, given) and one / two >= LEAST_SPEED_UP


if __name__ == "__main__":
    sys.exit(not main())
