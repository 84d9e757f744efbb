"""Marginal maximum likelihood for one standard normal trait (Bock and Aitkin, 1981)."""

from dataclasses import dataclass

import numpy as np

from analysis.irt.items import NODES, Items, grid, starting_items
from analysis.latent.ascent import Ascent, Point
from analysis.latent.estep import EStep
from analysis.types import Floats, Integers, Progress, no_progress

FEWEST_FOR_SLOPES = 3
"""Fewer items cannot tell their slopes apart, and share one."""

_TOLERANCE, _MOST_STEPS, _NUDGE = 1e-4, 1500, 1e-5


class Likelihood:
    """Of `codes`, which is (examinees, items), with categories from 0 and -1 for missing."""

    def __init__(self, codes: Integers, items: Items, nodes: int) -> None:
        self.traits, self.weights = grid(nodes)
        self.codes, self._items = codes, items
        self._estep = EStep(codes, nodes, items.values.shape[1])

    def expect(self, items: Items) -> tuple[float, Floats, Floats]:
        """The log-likelihood, the curves, and the expected counts beside them."""
        self._estep.probabilities[:] = curves = items.curves(self.traits)
        expected = self._estep(self.weights)
        return expected.log_likelihood, curves, expected.counts

    def gradient(self, items: Items) -> Floats:
        return items.derivatives(self.traits, *self.expect(items)[1:])[1].ravel()

    def __call__(self, position: Floats) -> Point:
        items = self._items.at(position)
        log_likelihood, curves, counts = self.expect(items)
        log_prior, gradient, information = items.derivatives(self.traits, curves, counts)
        return Point(
            items.values.ravel(),
            log_likelihood + log_prior,
            items.scoring_step(gradient, information).ravel(),
            np.diagonal(information, axis1=1, axis2=2).ravel(),
        )


@dataclass(frozen=True)
class Fit:
    """`counts` are the expected examinees by (item, category, node of the likelihood)."""

    items: Items
    deviance: float
    converged: bool
    counts: Floats
    likelihood: Likelihood

    def covariances(self, progress: Progress = no_progress) -> Floats:
        """Of each item's values, as (items, categories, categories); NaN if there are none.

        The observed information is the numerical derivative of the exact gradient (Oakes, 1999).
        """
        items, (count, width) = self.items, self.items.values.shape
        owner = np.arange(count * width).reshape(count, width)
        owner[items.ties >= 0, 0] = 0
        design = 1.0 * (owner.reshape(-1, 1) == np.unique(owner[items.exists]))
        here, changes = self.likelihood.gradient(items), []
        for number, direction in enumerate(design.T):
            progress(number / design.shape[1], "Computing standard errors")
            moved = items.at(items.values.ravel() + _NUDGE * direction)
            changes.append((here - self.likelihood.gradient(moved)) / _NUDGE)
        information = np.array(changes) @ design
        strengths, axes = np.linalg.eigh((information + information.T) / 2)
        if strengths[0] < 1e-6:
            return np.full((count, width, width), np.nan)
        roots = (design @ (axes / np.sqrt(strengths))).reshape(count, width, -1)
        return roots @ roots.mT


def fit_trait(
    codes: Integers,
    sizes: Integers,
    model: str = "gpcm",
    progress: Progress = no_progress,
    most_steps: int = _MOST_STEPS,
) -> Fit:
    """`model` is gpcm, graded or rasch, whose one slope is the trait's SD in logits.

    Every category of every item must occur.
    """
    tied = model == "rasch" or len(sizes) < FEWEST_FOR_SLOPES
    items, nodes = starting_items(codes, sizes, model == "graded", tied), NODES
    while True:
        likelihood = Likelihood(codes, items, nodes)
        ascent = Ascent(likelihood, items.values.ravel())
        converged = ascent.climb(
            _TOLERANCE, most_steps, lambda share: progress(share, "Fitting the item curves")
        )
        items = items.at(ascent.point.position)
        if (needed := items.nodes_needed(codes)) <= nodes:
            break
        nodes = needed
    log_likelihood, _, counts = likelihood.expect(items)
    return Fit(items, -2 * log_likelihood, converged, counts.copy(), likelihood)
