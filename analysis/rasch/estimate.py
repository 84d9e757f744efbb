"""What both methods of estimation give, and the choice of the scale's origin."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.latent.newton import Objective, climb
from analysis.rasch.model import Cells
from analysis.types import Flags, Floats, Integers

_FARTHEST = 25.0


@dataclass(frozen=True)
class Estimate:
    """`position` holds the steps and then each population's mean. `covariance` is of both.

    `fit_sums` are the sums of `fit.fit_sums` per item. `sd` is the SD within populations.
    """

    position: Floats
    covariance: Floats
    sd: float
    deviance: float
    converged: bool
    fit_sums: Floats


def maximize(
    objective: Objective, start: Floats, free: Flags, information: Floats
) -> tuple[Floats, float, bool]:
    """The maximum, its value, and whether it is finite with a gradient of zero."""
    ridge = 1e-8 * np.eye(len(start))
    position, _ = climb(objective, start, free, information + ridge, lambda _: 1e-8)
    value, gradient = objective(position)
    slope = np.abs(gradient[free]) / np.sqrt(np.diag(information + ridge)[free])
    return position, value, bool(slope.max() < 1e-2 and np.abs(position).max() < _FARTHEST)


def inverse(information: Floats, free: Flags) -> Floats:
    """The covariance of the free parameters, with zeros for the fixed."""
    covariance, block = np.zeros_like(information), np.ix_(free, free)
    covariance[block] = np.linalg.inv(information[block] + 1e-8 * np.eye(free.sum()))
    return covariance


def item_parts(cells: Cells, part: Integers) -> Integers:
    """The linked part of each item, from that of each population."""
    return part[cells.population[cells.given.argmax(axis=0)]]


def centred(estimate: Estimate, cells: Cells, part: Integers, equate: str, origin: str) -> Estimate:
    """Give the linked parts equal means of `equate`, and the whole a mean of zero in `origin`.

    Both are "persons" or "items". `part` is per population.
    """
    steps = len(cells.owner)
    member = np.r_[item_parts(cells, part)[cells.owner], part] == np.arange(part.max() + 1)[:, None]
    weights = {
        "items": np.r_[cells.averaging.sum(axis=0), np.zeros(len(part))],
        "persons": np.r_[np.zeros(steps), cells.examinees],
    }
    own = member * weights[equate]
    move = np.eye(member.shape[1]) - member.T @ (own / own.sum(axis=1, keepdims=True))
    move -= weights[origin] / weights[origin].sum() @ move
    return replace(
        estimate, position=move @ estimate.position, covariance=move @ estimate.covariance @ move.T
    )
