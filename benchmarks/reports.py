"""Learner reports a second on one core, and peak memory, through the command line."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from benchmarks.common import header, measured, row

ITEMS, SKILLS = (
    [f"Q{number + 1}" for number in range(30)],
    [f"Skill {letter}" for letter in "ABCDEF"],
)
NAMES = np.array(["José Núñez", "王小明", "김민준", "محمد الأحمد", "Anna Müller"])


def write_files(folder: Path, count: int) -> list[str]:
    """A simulated test of six skills, in schools of eight classes of 25."""
    rng, seat = np.random.default_rng(0), np.arange(count)
    entries = random_qmatrix(len(ITEMS), len(SKILLS), rng)
    truth = simulate_skills(rng.normal(size=count), np.zeros(len(SKILLS)), rng)
    noise = np.full(len(ITEMS), 0.15)
    answers = simulate_responses(truth, entries, noise, noise, rng)
    people = {
        "id": seat,
        "name": [f"{NAMES[n % 5]} {n}" for n in seat],
        "school": seat // 200,
        "class": seat // 25 % 8,
    }
    texts = {
        "description": "Finds details that a text states, also in other words.",
        "advice": "Underline the key words of a question, then scan for them.",
    }
    tables = {
        "responses": pd.DataFrame(people).join(pd.DataFrame(answers, columns=ITEMS)),
        "qmatrix": pd.DataFrame({"item": ITEMS}).join(pd.DataFrame(entries, columns=SKILLS)),
        "skills": pd.DataFrame({"skill": SKILLS, **texts}),
    }
    for role, table in tables.items():
        table.to_csv(folder / f"{role}.csv", index=False)
    return [f"--input={role}={folder / role}.csv" for role in tables]


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    header(
        "Learners", "Files", "Learners a second", "Whole command, s", "Peak MB", "Largest file, MB"
    )
    for count, kinds in ((2000, ("learners", "each", "")), (44_000, ("learners",))):
        with tempfile.TemporaryDirectory() as name:
            folder, run = Path(name), ("-m", "webapp", "run")
            measured(*run, "calibration", *write_files(folder, count), "--out", folder / "fit")
            for make in kinds:
                out = folder / "reports"
                seconds, peak = measured(
                    *run, "reports", "--from", folder / "fit", f"--set=make={make}", "--out", out
                )
                rate = count / json.loads((out / "summary.json").read_text())["compute_seconds"]
                size = max(file.stat().st_size for file in out.iterdir()) / 1e6
                row(
                    f"{count:,}",
                    make or "the default four",
                    round(rate),
                    round(seconds),
                    round(peak),
                    round(size),
                )


if __name__ == "__main__":
    main()
