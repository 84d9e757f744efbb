"""Evenly spaced nodes, and the normal distributions that lead from one level to the next."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from analysis.types import Floats

_REACH, _LEAST_WEIGHT = 4.65, 1e-40


class Grid(NamedTuple):
    """The numbers of nodes for a subscale and for the general ability."""

    subscale: int
    general: int


GRIDS = (Grid(32, 24), Grid(48, 32), Grid(64, 40), Grid(96, 48), Grid(144, 56), Grid(216, 64))


def nodes(count: int) -> Floats:
    return np.linspace(-_REACH, _REACH, count)


def _normalised(exponents: Floats, derivatives: Floats) -> tuple[Floats, Floats]:
    """Rows of probabilities from their logarithms, and the derivatives of both."""
    weights = np.exp(np.maximum(exponents, np.log(_LEAST_WEIGHT)))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights, weights * (derivatives - (weights * derivatives).sum(axis=-1, keepdims=True))


def given_general(loadings: Floats, general: Floats, ability: Floats) -> tuple[Floats, Floats]:
    """P(ability | general) as (subscales, general, ability), and its derivative in the loading."""
    loading = loadings[:, None, None]
    residual = ability - loading * general[:, None]
    scaled = residual / (1 - loading**2)
    return _normalised(-scaled * residual / 2, scaled * (general[:, None] - loading * scaled))


@cache
def _decay_by_variance() -> CubicSpline:
    """log b by log variance, for the distribution exp(-b j^2) on the whole numbers j."""
    decays, squares = np.geomspace(40, 1e-4, 300), np.arange(-600, 601) ** 2
    weights = np.exp(-np.minimum(decays[:, None] * squares, 200))
    return CubicSpline(np.log(weights @ squares / weights.sum(axis=1)), np.log(decays))


def given_ability(spreads: Floats, ability: Floats) -> tuple[Floats, Floats]:
    """P(performance | ability) as (subscales, ability, performance), and its derivative in the SD.

    A normal curve narrower than the spacing has too little variance on the nodes, so its width is
    set to give the right one.
    """
    spline, steps = _decay_by_variance(), np.arange(len(ability))
    spreads = np.maximum(spreads, 1e-8)
    log_variance = np.minimum(2 * np.log(spreads / (ability[1] - ability[0])), spline.x[-1])
    exponents = -np.exp(spline(log_variance))[:, None, None] * (steps - steps[:, None]) ** 2
    return _normalised(
        exponents, exponents * (2 * spline(log_variance, 1) / spreads)[:, None, None]
    )
