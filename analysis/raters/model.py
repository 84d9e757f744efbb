"""The parameters and priors of the second-order graded response model with rater effects.

    ability[i, s] = loading[s] * general[i] + sqrt(1 - loading[s]^2) * e[i, s]
    performance[i, s, t] = ability[i, s] + dependence[s] * u[i, s, t]
    P(rating >= y) = Phi(slope[s] * discrimination[r]
                         * (performance - threshold[s, y] - difficulty[s, t] - severity[r]))

`general`, `e` and `u` are standard normal. Severities, log discriminations and each subscale's
difficulties sum to zero.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, helmert
from scipy.special import ndtr, ndtri

from analysis.raters.design import Design, Facets
from analysis.types import Flags, Floats, InputError

LARGEST_LOADING = 0.98
INTERVAL = (0.05, 0.95)


@dataclass(frozen=True)
class Priors:
    """Standard deviations of normal priors around zero."""

    threshold: float = 3.0
    log_slope: float = 1.0
    dependence: float = 0.5
    difficulty: float = 1.0
    severity: float = 1.0
    log_discrimination: float = 0.3

    def __post_init__(self) -> None:
        for name, spread in vars(self).items():
            if not 0 < spread < np.inf:
                raise InputError(f"The prior SD of {name} is {spread:g}. It must be above 0.")


class Parameters(NamedTuple):
    """Thresholds and difficulties are flat, one subscale after the other."""

    threshold: Floats
    slope: Floats
    loading: Floats
    dependence: Floats
    difficulty: Floats
    severity: Floats
    discrimination: Floats


class Layout:
    """Where each kind of parameter lies in a flat vector."""

    def __init__(self, facets: Facets) -> None:
        count, raters = len(facets.subscales), len(facets.raters)
        self.first_threshold = np.cumsum([0, *(len(used) - 1 for used in facets.categories)])
        sizes = [self.first_threshold[-1], *[count] * 3, count * len(facets.tasks), raters, raters]
        edges = np.cumsum([0, *sizes])
        self.parts = list(map(slice, edges[:-1], edges[1:]))

    def split(self, values: Floats) -> Parameters:
        """Views of the last axis."""
        return Parameters(*(values[..., part] for part in self.parts))


def _summing_to_zero(members: Flags) -> Floats:
    """An orthonormal basis of effects that sum to zero over the members, and are 0 elsewhere."""
    basis = np.zeros((len(members), max(members.sum() - 1, 0)))
    if basis.size:
        basis[members] = helmert(members.sum()).T
    return basis


class Model(Layout):
    """Maps an unconstrained position to the parameters. `free` marks those that are not fixed.

    Dependence is sampled with a sign, which the likelihood ignores, so that zero is no boundary.
    Two subscales identify only the product of their loadings, and share one.
    """

    def __init__(self, facets: Facets, design: Design, priors: Priors) -> None:
        super().__init__(facets)
        count, cuts = len(facets.subscales), self.first_threshold[-1]
        taken = np.zeros((count, len(facets.tasks)), bool)
        taken[design.subscale, design.task] = True
        raters = _summing_to_zero(~np.array(facets.anonymous))
        blocks = [
            (np.eye(cuts), np.inf),
            (np.eye(count), priors.log_slope),
            (np.eye(count) if count > 2 else np.ones((count, count - 1)), 1.0),
            (np.eye(count, count * facets.dependent), priors.dependence),
            (block_diag(*map(_summing_to_zero, taken)), priors.difficulty),
            (raters, priors.severity),
            (raters, priors.log_discrimination),
        ]
        self.basis = block_diag(*(block for block, _ in blocks))
        self.precision = np.concatenate([np.full(b.shape[1], sd**-2.0) for b, sd in blocks])
        self.free, self.priors = self.basis.any(axis=1), priors
        self.largest_loading = LARGEST_LOADING * (count > 1)
        self.is_gap = ~np.isin(np.arange(cuts), self.first_threshold)
        self.adding = block_diag(*map(np.tri, np.diff(self.first_threshold)))

    def constrain(self, positions: Floats) -> Floats:
        values = positions @ self.basis.T
        own = self.split(values)
        np.exp(own.threshold, out=own.threshold, where=self.is_gap)
        own.threshold[:] = own.threshold @ self.adding.T
        own.loading[:] = self.largest_loading * ndtr(own.loading)
        np.abs(own.dependence, out=own.dependence)
        for positive in (own.slope, own.discrimination):
            np.exp(positive, out=positive)
        return values

    def with_prior(
        self, position: Floats, values: Floats, likelihood: float, gradient: Floats
    ) -> tuple[float, Floats]:
        """The log posterior and its gradient by position, from the likelihood's by values."""
        raw, own, by = map(self.split, (self.basis @ position, values, gradient))
        pull, log_gaps = own.threshold / self.priors.threshold**2, raw.threshold * self.is_gap
        by.threshold[:] = (by.threshold - pull) @ self.adding * np.exp(log_gaps) + self.is_gap
        by.slope[:] *= own.slope
        by.loading[:] *= self.largest_loading * np.exp(-(raw.loading**2) / 2) / np.sqrt(2 * np.pi)
        by.dependence[:] *= np.sign(raw.dependence)
        by.discrimination[:] *= own.discrimination
        prior = log_gaps.sum() - (pull @ own.threshold + position**2 @ self.precision) / 2
        return float(likelihood + prior), gradient @ self.basis - position * self.precision

    def start(self, design: Design) -> Floats:
        """Equal raters, and thresholds that give each category its share of the ratings."""
        raw = np.zeros(len(self.basis))
        own, steps = self.split(raw), []
        for subscale in range(len(own.slope)):
            counts = np.bincount(design.category[design.subscale == subscale])
            cuts = 1.2 * ndtri(counts.cumsum()[:-1] / counts.sum())
            steps += [cuts[0], *np.log(np.diff(cuts))]
        own.threshold[:], own.slope[:], own.loading[:], own.dependence[:] = steps, 0.5, 0.6, 0.3
        return raw @ self.basis / (self.basis**2).sum(axis=0)


def expected_rating(
    facets: Facets,
    parameters: Parameters,
    subscale: int,
    ability: Floats,
    discrimination: Floats | float = 1.0,
) -> Floats:
    """The mean rating over performances, at abilities net of task difficulty and severity."""
    used, first = facets.categories[subscale], Layout(facets).first_threshold[subscale]
    error = 1 / (parameters.slope[subscale] * discrimination)
    spread = np.hypot(error, parameters.dependence[subscale])
    rating = np.full(np.shape(ability), used[0])
    for gap, threshold in zip(np.diff(used), parameters.threshold[first:], strict=False):
        rating += gap * ndtr((ability - threshold) / spread)
    return rating
