"""One pass over the examinees' posteriors, for all statistics that need them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from analysis.evaluation.fitted import Fitted
from analysis.responses import distinct_rows
from analysis.types import Flags, Floats, Integers, Progress

_MOST_STRATA, _MOST_CELLS = 50, 50_000_000


@dataclass(frozen=True)
class Posteriors:
    """Sums of posteriors, (..., classes), and per-examinee values.

    A stratum is a common pattern of missing responses, or all the rare ones together. `by_class`
    sums over the examinees assigned to each class that anyone is assigned to; it is None when that
    table is too large. `by_skill` does so over those assigned mastery of each skill.
    """

    stratum: Integers
    by_stratum: Floats
    by_class: Floats | None
    by_skill: Floats
    mastery: Floats
    best_class: Integers
    best_probability: Floats
    expected_scores: Floats


def sums_by(labels: Integers, weights: Floats, values: Floats, size: int) -> Floats:
    """Weighted sums of the rows of `values` per label."""
    return coo_array((weights, (labels, np.arange(len(labels)))), (size, len(labels))) @ values


def _strata(missing: Flags) -> Integers:
    if not missing.any():
        return np.zeros(len(missing), np.int64)
    _, pattern, counts = distinct_rows(missing)
    return np.minimum((-counts).argsort(kind="stable").argsort(), _MOST_STRATA - 1)[pattern]


def summarise(fitted: Fitted, progress: Progress, classify: bool = True) -> Posteriors:
    model = fitted.setup.model
    estep, classes = model.estep, model.structure.classes.astype(np.float64)
    stratum, patterns = _strata(fitted.scores < 0), len(estep.examples)
    most_assigned = min(patterns, model.classes)
    by_class = (
        np.zeros((most_assigned, model.classes))
        if classify and most_assigned * model.classes <= _MOST_CELLS
        else None
    )
    by_stratum, by_skill = np.zeros((stratum.max() + 1, model.classes)), np.zeros(classes.T.shape)
    row_of: dict[int, int] = {}
    parts = []
    for rows, posterior in estep.posteriors(model.load(fitted.success, fitted.proportions)):
        progress(rows.start / patterns, "Weighing each examinee's answers")
        weights, best = estep.frequencies[rows], posterior.argmax(axis=1)
        by_stratum += sums_by(stratum[estep.examples[rows]], weights, posterior, len(by_stratum))
        if not classify:
            continue
        by_skill += (classes[best].T * weights) @ posterior
        if by_class is not None:
            assigned, labels = np.unique(best, return_inverse=True)
            places = [row_of.setdefault(each, len(row_of)) for each in assigned.tolist()]
            by_class[places] += sums_by(labels, weights, posterior, len(assigned))
        expected = (posterior @ fitted.means.T).astype(np.float32)
        parts.append((posterior @ classes, best, posterior[np.arange(len(best)), best], expected))
    per_examinee = [np.concatenate(each)[estep.pattern_of] for each in zip(*parts, strict=True)]
    return Posteriors(stratum, by_stratum, by_class, by_skill, *(per_examinee or [np.empty(0)] * 4))
