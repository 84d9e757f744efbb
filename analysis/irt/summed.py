"""The trait given only the number of points (Lord and Wingersky, 1984; Thissen et al., 1995)."""

import numpy as np

from analysis.irt import kernels
from analysis.irt.items import Items, grid
from analysis.responses import distinct_rows
from analysis.types import Floats, Integers

_UNITS, _MOST_STEPS = (1, 0.5, 0.25, 0.1, 0.05), 100


def _steps(floors: Floats) -> Integers:
    """Each category's points above the item's lowest, in a unit that makes them whole."""
    gains = np.where(np.isfinite(floors), floors - floors[:, :1], 0)
    unit = next(
        (each for each in _UNITS if np.allclose(gains / each, (gains / each).round())), _UNITS[-1]
    )
    steps = (gains / max(unit, gains.max() / _MOST_STEPS)).round()
    return np.where(np.isfinite(floors), steps, -1).astype(np.int64)


def by_sum(given: Integers, steps: Integers, curves: Floats, weights: Floats) -> Floats:
    """P(the `given` items sum to s, trait), as (sums, traits). See `kernels.convolve`."""
    table = np.zeros((steps[given].max(axis=1).sum() + 1, len(weights)))
    kernels.convolve(given, steps, curves, weights, table)
    return table


def summed_posterior(
    codes: Integers, items: Items, floors: Floats, nodes: int
) -> tuple[Floats, Floats]:
    """Each examinee's posterior mean and variance, from their sum on the items that they took."""
    traits, weights = grid(nodes)
    steps, curves = _steps(floors), items.curves(traits)
    sums = np.where(codes >= 0, steps[np.arange(len(steps)), codes], 0).sum(axis=1)
    booklets, booklet_of, sizes = distinct_rows(codes >= 0)
    members = np.split(np.argsort(booklet_of, kind="stable"), np.cumsum(sizes)[:-1])
    powers = traits[:, None] ** np.arange(3)
    moments = np.empty((len(codes), 3))
    for given, rows in zip(booklets, members, strict=True):
        table = by_sum(np.flatnonzero(given), steps, curves, weights)
        moments[rows] = (table @ powers)[sums[rows]]
    means = moments[:, 1] / moments[:, 0]
    return means, moments[:, 2] / moments[:, 0] - means**2
