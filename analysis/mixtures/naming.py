"""Descriptive names for the groups of a solution."""

from collections.abc import Mapping, Sequence

import numpy as np

from analysis.inference import Z95
from analysis.mixtures.choices import BETWEEN, NOT_ASSESSED
from analysis.mixtures.models import Mixture
from analysis.names import repeated
from analysis.types import Floats, InputError, listed

_LEVELS = ("Low", "Below average", "Average", "Above average", "High")
_CUTS = (-1.0, -0.35, 0.35, 1.0)
_STANDS_OUT, _TIGHT = 0.2, 0.15
WIDE = 0.75
"""A group whose members' mean z-scores have a larger deviation is not named after one level."""


def propose_names(mixture: Mixture, scores: Sequence[str], examinees: int) -> list[str]:
    """Level and shape, from a mixture of z-scores. Namesakes are told apart by their spread."""
    labels = np.array(scores)
    levels = np.array(_LEVELS)[np.searchsorted(_CUTS, mixture.means.mean(axis=1))]
    levels = np.where(mixture.level_spreads > WIDE, "Mixed levels", levels)
    sampling = mixture.covariances / (mixture.shares * examinees)[:, None, None]
    names = [
        f"{level}{_shape(mixture.means[n], sampling[n], scores)}" for n, level in enumerate(levels)
    ]
    twice = repeated(names)
    for place, covariance in enumerate(mixture.covariances):
        if names[place] in twice and (tight := np.diag(covariance) < _TIGHT**2).any():
            names[place] += f", closely alike in {listed(labels[tight], 3)}"
    twice = repeated(names)
    return [f"{name} (group {n})" if name in twice else name for n, name in enumerate(names, 1)]


def _shape(means: Floats, sampling: Floats, scores: Sequence[str]) -> str:
    """A score stands out if its gap from the group's level is sizeable and beyond its error."""
    centring = np.eye(len(means)) - 1 / len(means)
    gaps, errors = centring @ means, np.sqrt(np.diag(centring @ sampling @ centring))
    gaps = np.where(np.abs(gaps) > np.maximum(_STANDS_OUT, Z95 * errors), gaps, 0)
    if not gaps.any():
        return ""
    word, side = ("weakest", -gaps) if -gaps.min() > 1.5 * gaps.max() else ("strongest", gaps)
    return f", {word} in {listed(np.array(scores)[side > side.max() / 2], 3)}"


def final_names(proposed: list[str], given: Mapping[int, str]) -> list[str]:
    names = [given.get(number, "").strip() or name for number, name in enumerate(proposed, 1)]
    if twice := repeated([*names, BETWEEN, NOT_ASSESSED]):
        raise InputError(f"The name {listed(twice)} is taken. Give each profile a name of its own.")
    return names
