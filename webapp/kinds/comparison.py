"""Several calibrations compared."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.cdm.rules import RULES
from analysis.cdm.structures import STRUCTURES, choose_structure
from analysis.result import Result
from analysis.types import InputError, Progress
from webapp.kinds import calibration, charts
from webapp.kinds.base import Inputs, Kind, Section
from webapp.options import Choice, Names, RunOptions
from webapp.runs.snapshot import Snapshot
from webapp.runs.stored import Stored

MODELS = ("gdina", "dina", "dino", "acdm", "llm", "rrum")
MOST_MODELS = 240


class PlanOptions(calibration.SharedOptions):
    """What "compare" takes when it has to calibrate the models first."""

    models = Names(child=Choice(RULES), default=lambda: list(MODELS), allow_empty=False)


def plan(given: Mapping[str, Any], most_skills: int, fewest_examinees: int) -> list[dict[str, Any]]:
    """Each calibration's options. The structure is settled once, so that all rows share it."""
    shared = PlanOptions.clean(given)
    models = dict.fromkeys(shared.pop("models"))
    if not shared["hierarchy"]:
        shared["structure"] = choose_structure(shared["structure"], most_skills, fewest_examinees)
    return [calibration.CalibrationOptions.clean(shared | {"model": model}) for model in models]


def _names(options: Mapping[str, Any], snapshot: Snapshot) -> dict[str, str]:
    parts = (snapshot.title, snapshot.administration, snapshot.filter_text)
    label = calibration.label(options)
    return {
        "model": "mixed" if label != RULES[options["model"]].label else options["model"],
        "label": label + " in groups" * bool(options["group"]),
        "qmatrix": snapshot.qmatrix_name,
        "data": ", ".join(filter(None, parts)),
    }


def compute(
    inputs: Inputs, _options: dict[str, Any], _rng: np.random.Generator, progress: Progress
) -> Result:
    from analysis.evaluation.comparison import Candidate, compare

    def candidates() -> Iterator[Candidate]:
        last: tuple[Any, Inputs] | None = None
        for number, run in enumerate(inputs.parents):
            progress(number / len(inputs.parents), "Comparing the models")
            names, snapshot = _names(run.options, run.snapshot), run.snapshot
            if not run.summary["converged"]:
                yield Candidate(names, note="It did not converge.")
                continue
            source = (run.data_folder, snapshot.keys, snapshot.blank, snapshot.where)
            if not last or last[0] != source:
                last = source, Inputs.of(run)
            yield Candidate(names, run.summary, calibration.restore(last[1], run))
        for options, snapshot, error in inputs.failed:
            yield Candidate(_names(options, snapshot), note=error)

    return compare(candidates())


def best_model(run: Stored) -> int:
    """The place among the finished parents of the converged model with the smallest BIC."""
    models = run.table("models")
    if models["bic"].isna().all():
        raise InputError("No model converged. Use fewer skills, or more examinees.")
    if models["data"].nunique() > 1:
        raise InputError("This comparison is of several sets of responses. Choose a calibration.")
    return int(models["bic"].argmin())


def _figure(models: pd.DataFrame) -> charts.Figure:
    """BIC above the best of the same responses."""
    above = models["bic"] - models.groupby("data")["bic"].transform("min")
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": charts.text(data),
            "y": charts.texts(rows["name"]),
            "x": charts.numbers(above[rows.index]),
            "text": ["best" if value == 0 else f"+{value:,.0f}" for value in above[rows.index]],
            "textposition": "outside",
            "cliponaxis": False,
            "hoverinfo": "skip",
        }
        for data, rows in models.groupby("data", sort=False)
    ]
    height = 110 + (34 if len(traces) == 1 else 20) * len(models)
    return charts.figure(
        traces,
        height,
        xaxis=charts.axis("BIC above the best", range=[0, 1.1 * above.max() + 1]),
        yaxis=charts.category_axis(autorange="reversed"),
        bargap=0.3,
    )


def _context(run: Stored, _query: Mapping[str, Any]) -> dict[str, Any]:
    models = run.table("models")
    numbered = models.assign(parent=range(len(models)))
    return {
        "sets": list(numbered.groupby("data", sort=False)),
        "tests": run.table("tests"),
        "figure": _figure(models[models["bic"].notna()]),
    }


KIND = Kind(
    title=lambda _options: "Model comparison",
    options=RunOptions,
    compute=compute,
    parents=("calibration",),
    several_parents=True,
    choices={"structures": STRUCTURES},
    sections={"models": Section("Models", "runs/comparison/models.html", _context)},
    tables={
        "models": "Deviance, parameters, AIC, BIC, SRMSR and the largest pair chi-square",
        "tests": "Likelihood-ratio tests between nested models",
    },
)
