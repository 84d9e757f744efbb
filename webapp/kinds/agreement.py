"""Agreement among experts' Q-matrices."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from rest_framework import serializers

from analysis.qmatrices.agreement import compare_codings
from analysis.result import Result
from analysis.types import Progress
from webapp.kinds import charts
from webapp.kinds.base import Inputs, Kind, Section
from webapp.options import RunOptions
from webapp.runs.stored import Stored


class AgreementOptions(RunOptions):
    threshold = serializers.FloatField(min_value=0.01, max_value=1, default=0.5)


def compute(
    inputs: Inputs, options: dict[str, Any], _rng: np.random.Generator, _progress: Progress
) -> Result:
    return compare_codings(inputs.snapshot.codings, inputs.qmatrix, options["threshold"])


def context(table: Callable[[str], pd.DataFrame]) -> dict[str, Any]:
    """For a stored run, and for the experts' page, which shows the codings as they stand."""
    items, skills, disputed = table("items"), table("skills"), table("disputed")
    cells = disputed.assign(
        split=np.minimum(disputed["marked_by"], disputed["coded_by"] - disputed["marked_by"])
        / disputed["coded_by"],
        votes=disputed["marked_by"].astype(str) + " of " + disputed["coded_by"].astype(str),
    ).set_index(["item", "skill"])
    every = cells.reindex(pd.MultiIndex.from_product([items["item"], skills["skill"]]))
    heat = {
        "type": "heatmap",
        "x": charts.texts(skills["skill"], 16),
        "y": charts.texts(items["item"]),
        "z": every["split"].astype(float).fillna(0).to_numpy().reshape(len(items), -1).tolist(),
        "text": every["votes"].fillna("").to_numpy().reshape(len(items), -1).tolist(),
        "texttemplate": "%{text}",
        "zmin": 0,
        "zmax": 0.5,
        "colorscale": [[0, "#f3f5f7"], [1, charts.ORANGE]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    axes = {
        "xaxis": charts.category_axis(side="top"),
        "yaxis": charts.category_axis(autorange="reversed"),
    }
    return {
        "by_item": items,
        "by_skill": skills,
        "by_pair": table("experts"),
        "heat_map": charts.figure([heat], 90 + 22 * len(items), **axes),
    }


def _context(run: Stored, _query: Mapping[str, Any]) -> dict[str, Any]:
    return context(run.table)


KIND = Kind(
    title=lambda _options: "Agreement among experts",
    options=AgreementOptions,
    compute=compute,
    roles=("codings",),
    sections={"agreement": Section("Agreement", "runs/agreement/agreement.html", _context)},
    tables={
        "skills": "Percent agreement, Cohen's and Fleiss' kappa per skill",
        "items": "The same per item",
        "experts": "The same per pair of experts",
        "disputed": "Each cell on which the experts differ, and who marked it",
        "consensus": "The Q-matrix that the threshold gives",
    },
)
