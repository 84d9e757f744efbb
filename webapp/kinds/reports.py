"""Learners' reports as PDF."""

import io
import json
import threading
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from analysis.cdm.mastery import FEWEST_RIGHT_TO_REPORT, STATUSES, status_of
from analysis.result import Result
from analysis.types import InputError, Progress, counted
from webapp.kinds.base import Inputs, Kind, Section
from webapp.locations import ASSETS
from webapp.options import RunOptions
from webapp.runs.snapshot import Snapshot, matching
from webapp.runs.stored import Stored

MOST_IN_ONE_FILE = 50_000
_CHUNK = 250
_rendering = threading.Lock()


@cache
def _compiler() -> Any:
    import typst

    return typst.Compiler(ASSETS / "templates" / "reports" / "learner.typ")


def render(run: Stored, snapshot: Snapshot, examinees: Sequence[int]) -> bytes:
    """A page per examinee. Users' text goes in as JSON data, never as markup."""
    keys = list(examinees)
    mastery, evidence = run.table("mastery").loc[keys], run.table("evidence").loc[keys]
    skills = run.table("skills")
    vague = (skills["accuracy"] < FEWEST_RIGHT_TO_REPORT).to_numpy()
    statuses = np.array(STATUSES, object)[status_of(mastery.to_numpy(), run.summary["cuts"])]
    statuses[vague & mastery.notna().to_numpy()] = "not reported"
    counts = evidence.to_numpy().reshape(len(keys), len(skills), -1).tolist()
    people, totals = run.roster.iloc[keys], run.table("profiles").loc[keys]
    learners = [
        {
            "id": person.id,
            "name": person.name,
            "score": "" if total != total else f"{total:g} of {possible:g}",
            "skills": [
                {"status": status, "answered": answered, "right": right, "skipped": skipped}
                for status, (answered, right, skipped) in zip(own, own_counts, strict=True)
            ],
        }
        for person, total, possible, own, own_counts in zip(
            people.itertuples(), totals["total"], totals["possible"], statuses, counts, strict=True
        )
    ]
    content = {
        "title": snapshot.title,
        "administration": snapshot.administration,
        "date": snapshot.date,
        "simulated": snapshot.simulated,
        "provisional": run.summary.get("provisional", False),
        "skills": [
            {"name": name, "description": snapshot.descriptions.get(name, "")}
            for name in skills["skill"]
        ],
        "learners": learners,
    }
    with _rendering:
        return bytes(_compiler().compile(sys_inputs={"report": json.dumps(content)}))


def compute(
    inputs: Inputs, _options: dict[str, Any], _rng: np.random.Generator, progress: Progress
) -> Result:
    from pypdf import PdfWriter

    began, run = time.perf_counter(), inputs.parents[0]
    if "mastery" not in run.table_names:
        raise InputError("The calibration did not converge, so there is nothing to report.")
    keys = run.table("mastery").index
    keys = keys[matching(run.roster, inputs.snapshot.where)[keys]]
    if not 0 < len(keys) <= MOST_IN_ONE_FILE:
        raise InputError(
            f"One file holds from 1 to {MOST_IN_ONE_FILE:,} reports, and this would have"
            f" {len(keys):,}. Choose examinees by a variable such as school."
        )
    chunks = []
    for first in range(0, len(keys), _CHUNK):
        progress(0.9 * first / len(keys), "Writing reports")
        chunks.append(render(run, inputs.snapshot, keys[first : first + _CHUNK].tolist()))
    if len(chunks) > 1:
        joined, file = PdfWriter(), io.BytesIO()
        for place, chunk in enumerate(chunks):
            progress(0.9 + 0.1 * place / len(chunks), "Joining reports")
            joined.append(io.BytesIO(chunk), import_outline=False)
        joined.write(file)
        chunks = [file.getvalue()]
    summary = {"examinees": len(keys), "compute_seconds": time.perf_counter() - began}
    sentence = f"The file holds {counted(len(keys), 'report')}, in the order of the IDs."
    return Result(summary, [sentence], [], {}, files={"learners.pdf": chunks[0]})


KIND = Kind(
    title=lambda _options: "Learner reports",
    options=RunOptions,
    compute=compute,
    files=("learners.pdf",),
    filters_parent=True,
    parents=("calibration", "fusion"),
    is_long=lambda _snapshot, examinees, _options: examinees > 500,
    sections={"reports": Section("Reports", "runs/reports/reports.html", lambda _run, _query: {})},
)
