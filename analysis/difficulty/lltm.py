"""The linear logistic test model with an item residual (Janssen, Schepers and Peres, 2004).

Abilities are integrated out by quadrature, and the item residuals by Laplace's method: the marginal
log-likelihood is expanded to second order around the items' posterior mode, which leaves a linear
mixed model. Its fit gives a new mode, and so on until that stays in place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space

from analysis.difficulty.mixed import Mixed, Nesting
from analysis.rasch.marginal import Likelihood
from analysis.rasch.model import Cells
from analysis.types import Floats, InputError, Integers, Progress, listed

_MOST_ROUNDS, _TOLERANCE = 30, 1e-4


@dataclass(frozen=True)
class Lltm:
    """`fit` is of difficulty."""

    fit: Mixed
    person_sd: float
    converged: bool


def fit_lltm(
    rasch: Mapping[str, NDArray[Any]], items: Sequence[str], design: Floats, progress: Progress
) -> Lltm | None:
    """`rasch` holds a Rasch result's arrays. None if unlinked forms confound the design."""
    cells = Cells(*(rasch[each.name] for each in fields(Cells)))
    place = {str(name): number for number, name in enumerate(rasch["items"])}
    if unknown := [item for item in items if item not in place]:
        raise InputError(
            f"The Rasch analysis has no difficulty for {listed(unknown)}. Run it again."
        )
    part = rasch["part"] * (str(rasch["assumption"]) == "equal-groups")
    reading, moving, others = _directions(cells, np.array([place[item] for item in items]), part)
    likelihood, position = Likelihood(cells), rasch["position"].copy()
    for number in range(_MOST_ROUNDS):
        progress(number / (number + 3), "Fitting the LLTM")
        gradient, information = likelihood(position)[1], likelihood.information(position)
        solved = others @ np.linalg.solve(
            others.T @ information @ others,
            others.T @ np.column_stack([information @ moving, gradient]),
        )
        along = moving - solved[:, :-1]
        strengths, axes = np.linalg.eigh(along.T @ information @ along)
        informed = strengths > 1e-8 * strengths[-1]
        strengths, axes, here = strengths[informed], axes[:, informed], reading @ position
        seen, rotated = axes.T @ here + axes.T @ (along.T @ gradient) / strengths, axes.T @ design
        if np.linalg.svd(axes.T @ np.linalg.qr(design)[0], compute_uv=False)[-1] < 1e-4:
            return None
        fit = Nesting(np.arange(len(seen)), 1 / strengths).fit(rotated, seen, restricted=False)
        kept = fit.item_variance / (fit.item_variance + 1 / strengths)
        mode = design @ fit.coefficients + axes @ (kept * (seen - rotated @ fit.coefficients))
        step = along @ (mode - here) + solved[:, -1]
        position += step / max(1.0, longest := np.abs(step).max())
        if longest < _TOLERANCE:
            break
    return Lltm(fit, abs(float(position[-1])), bool(longest < _TOLERANCE))


def _directions(cells: Cells, items: Integers, part: Integers) -> tuple[Floats, Floats, Floats]:
    """How to read the items' difficulties off a position, how to move them, and what else is free.

    The examinees of each `part` keep their mean of zero.
    """
    reading = np.pad(cells.averaging[items], ((0, 0), (0, len(part) + 1)))
    means = (part == np.arange(part.max() + 1)[:, None]) * cells.examinees / cells.examinees.sum()
    fixed = np.vstack([reading, np.pad(means, ((0, 0), (len(cells.owner), 1)))])
    return reading, 1.0 * (reading.T > 0), null_space(fixed)
