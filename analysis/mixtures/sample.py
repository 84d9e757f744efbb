"""Checks a table of scores, and puts it in the one order and scale in which it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.names import absent, fold, natural, repeated
from analysis.types import Floats, InputError, counted, listed

MOST_SCORES, FEWEST_EXAMINEES = 20, 20
FLOOR = 1e-6
"""The least variance along a group's axis, as a share of the variances of the scores on it."""

_COLLINEAR, _LARGEST, _WIDEST_RATIO = 1e-4, 1e9, 1e4


@dataclass(frozen=True)
class Sample:
    """The complete rows, sorted, with their columns in the order of `names`.

    `values` are centred and divided by one `unit`. Dividing each column by its own deviation would
    change the models that compare variances across scores. `steps` is the usual gap between
    neighbouring values of each score, and `floor` its least variance, on that same scale.
    """

    names: list[str]
    values: Floats
    centres: Floats
    deviations: Floats
    unit: float
    steps: Floats
    floor: Floats
    distinct: int


def read_scores(scores: pd.DataFrame, names: Sequence[str]) -> Floats:
    """The named columns as numbers, with NaN for a missing score."""
    given = [str(name) for name in scores.columns]
    if twice := repeated(given):
        raise InputError(f"More than one score is named {listed(twice)}. Rename or remove one.")
    if missing := absent(names, given):
        raise InputError(
            f"The profiles rest on {listed(names, MOST_SCORES)}, but these scores lack"
            f" {listed(missing)}. Add each as a column, blank where it was not assessed."
        )
    places = list(map(fold, given))
    values = np.empty((len(scores), len(names)))
    for place, name in enumerate(names):
        column = scores.iloc[:, places.index(fold(name))]
        values[:, place] = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        wrong = column.notna().to_numpy() & ~(np.abs(values[:, place]) < _LARGEST)
        if wrong.any():
            raise InputError(
                f"{name} holds {listed(column[wrong].unique(), 3)}, which cannot be a score."
                " Correct it, or leave it blank."
            )
    return values


def prepare(scores: pd.DataFrame) -> Sample:
    names = sorted(map(str, scores.columns), key=natural)
    if not 2 <= len(names) <= MOST_SCORES:
        raise InputError(
            f"Profiles take 2 to {MOST_SCORES} scores per examinee, and the table has"
            f" {counted(len(names), 'column')}. Give one column per subscale or domain."
        )
    values = _complete(read_scores(scores, names), names)
    values = values[np.lexsort(values.T)]
    centres, deviations = values.mean(axis=0), values.std(axis=0, ddof=1)
    _check_spread(values, deviations, names)
    unit = float(np.exp(np.log(deviations).mean()))
    steps = np.array([np.median(np.diff(np.unique(column))) for column in values.T]) / unit
    distinct = 1 + int(np.diff(values, axis=0).any(axis=1).sum())
    floor = FLOOR * (deviations / unit) ** 2
    return Sample(
        names, (values - centres) / unit, centres, deviations, unit, steps, floor, distinct
    )


def _complete(values: Floats, names: list[str]) -> Floats:
    blank = np.isnan(values)
    complete, needed = values[~blank.any(axis=1)], max(FEWEST_EXAMINEES, 5 * len(names))
    if len(complete) < needed:
        advice = "Add examinees, or use fewer scores."
        if len(values) >= needed:
            worst = int(blank.sum(axis=0).argmax())
            advice = f"Leave out {names[worst]}, which is blank for {blank[:, worst].sum():,}."
        raise InputError(
            f"Profiles of {len(names)} scores need at least {needed} examinees with every score,"
            f" and the table has {len(complete)}. {advice}"
        )
    return complete


def _check_spread(values: Floats, deviations: Floats, names: list[str]) -> None:
    labels = np.array(names)
    if (constant := deviations <= 1e-12 * (1 + np.abs(values[0]))).any():
        raise InputError(
            f"Everyone with complete scores has the same score on {listed(labels[constant])}."
            " A constant column cannot tell profiles apart: leave it out."
        )
    if deviations.max() > _WIDEST_RATIO * deviations.min():
        raise InputError(
            f"{names[deviations.argmax()]} varies over {_WIDEST_RATIO:,.0f} times as widely as"
            f" {names[deviations.argmin()]}. Check that both are scores, on comparable scales."
        )
    variances, directions = np.linalg.eigh(np.corrcoef(values.T))
    if variances[0] < _COLLINEAR:
        involved = np.linalg.norm(directions[:, variances < _COLLINEAR], axis=1) > 0.02
        raise InputError(
            f"{listed(labels[involved], MOST_SCORES)} are collinear: one follows from the rest, as"
            " a total or a copy does. Leave that one out."
        )
