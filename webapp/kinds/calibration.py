"""Calibration of a G-DINA-family model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from rest_framework import serializers

from analysis.cdm.rules import RULES
from analysis.cdm.structures import STRUCTURES
from analysis.result import Result
from analysis.types import Progress
from webapp.kinds import charts, mastery_figures, mastery_pages
from webapp.kinds.base import Inputs, Kind, Section
from webapp.options import Choice, DiagnosisOptions
from webapp.runs.snapshot import Snapshot
from webapp.runs.stored import Stored

_LONG_WORK = 5e8  # examinees times items times classes times starts: about a second


class CalibrationOptions(DiagnosisOptions):
    model = Choice(RULES, default="gdina")
    monotone = serializers.BooleanField(default=True)
    structure = Choice(["auto", *STRUCTURES], default="auto")
    prior = Choice(["auto", "weak", "none"], default="auto")
    starts = serializers.IntegerField(min_value=1, max_value=500, default=None)


def compute(
    inputs: Inputs, options: dict[str, Any], rng: np.random.Generator, progress: Progress
) -> Result:
    from analysis.cdm.calibration import Options, calibrate, warm_up
    from analysis.cdm.tables import describe

    settings = Options(
        **{name: value for name, value in options.items() if name not in DiagnosisOptions.names()}
    )
    responses = inputs.responses
    inputs.qmatrix.for_responses(responses)
    progress(0, "Loading the engine")
    warm_up(settings)
    return describe(calibrate(responses, inputs.qmatrix, settings, rng, progress), options["cuts"])


def _is_long(snapshot: Snapshot, examinees: int, options: Mapping[str, Any]) -> bool:
    skills = len(snapshot.qmatrix.skills) if snapshot.qmatrix else 0
    return bool(
        max(examinees, 1000) * len(snapshot.keys) * 2**skills * (options["starts"] or 3)
        > _LONG_WORK
    )


def _success_figure(cells: pd.DataFrame) -> charts.Figure:
    bars = {
        "type": "bar",
        "x": charts.texts(cells["skills_mastered"], 18),
        "y": charts.numbers(cells["probability"]),
        "error_y": {
            "array": charts.numbers(cells["se"].fillna(0)),
            "color": charts.INK,
            "thickness": 1.2,
        },
        "hovertemplate": "%{x}: %{y:.2f}<extra></extra>",
    }
    return charts.figure(
        [bars],
        xaxis=charts.category_axis("Skills mastered"),
        yaxis=charts.share_axis("Chance of a right answer"),
        bargap=0.45,
    )


def _items(run: Stored, query: Mapping[str, Any]) -> dict[str, Any]:
    items, cells = run.table("items"), run.table("success_probabilities")
    names = list(cells["item"].unique())
    item = query["item"] if query.get("item") in names else names[0]
    own = cells[cells["item"] == item]
    return {
        "items": items,
        "item_mastery": mastery_figures.item_mastery(items),
        "names": names,
        "item": item,
        "cells": own,
        "success": _success_figure(own),
    }


def _model(run: Stored, _query: Mapping[str, Any]) -> dict[str, Any]:
    tables = {name: run.table(name) for name in ("starts", "priors") if name in run.table_names}
    return tables | {
        "rule": RULES[run.summary["model"]],
        "structure": STRUCTURES[run.summary["structure"]],
    }


KIND = Kind(
    title=lambda options: f"{RULES[options['model']].label} calibration",
    options=CalibrationOptions,
    compute=compute,
    roles=("responses", "qmatrix"),
    is_long=_is_long,
    choices={"rules": RULES, "structures": STRUCTURES},
    sections={
        "skills": mastery_pages.SKILLS,
        "items": Section("Items", "runs/calibration/items.html", _items, "items"),
        "groups": mastery_pages.GROUPS,
        "examinees": mastery_pages.EXAMINEES,
        "model": Section("Model", "runs/calibration/model.html", _model, "starts"),
    },
    tables=mastery_pages.TABLES
    | {
        "success_probabilities": (
            "Each item's chance of success per mix of its skills, with standard errors"
        ),
        "parameters": "Each item's intercept and effects, with standard errors",
        "starts": "Where each start of the search ended",
        "priors": "The prior that steadied the estimates",
    },
)
