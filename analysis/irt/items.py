"""Item curves, and the M-step, of the partial credit and graded models.

Step k of an item has the logit a * theta + c_k. In the generalized partial credit model (Muraki,
1992) that is the log odds of category k against k - 1; in the graded model (Samejima, 1969), of
k or above against below. With two categories both are the 2PL. There is no constant 1.7.
"""

from dataclasses import dataclass, replace

import numpy as np

from analysis.latent.estep import SMALLEST_PROBABILITY
from analysis.types import Flags, Floats, Integers

STEEPEST = 6.0
"""A slope beyond this is held back by a penalty: the data would send it to infinity."""
FEW_ANSWERS = 200
"""An item with fewer answers has a normal prior on its slope, with mean and variance 1."""

NODES, _MOST_NODES, _WIDEST = 64, 256, 6.0
_HOLD, _NARROWEST_STEP, _NEVER = 10.0, 1e-4, -60.0


def grid(nodes: int = NODES) -> tuple[Floats, Floats]:
    """Equidistant values of the trait, and their standard normal weights."""
    traits = np.linspace(-_WIDEST, _WIDEST, nodes)
    weights = np.exp(-0.5 * traits**2)
    return traits, weights / weights.sum()


@dataclass(frozen=True)
class Items:
    """`values` is (items, categories): the slope, then each step's intercept, padded with zeros.

    `sizes` counts each item's categories. Items with the same `ties` above -1 share their slope.
    """

    values: Floats
    sizes: Integers
    ties: Integers
    graded: bool

    @property
    def slopes(self) -> Floats:
        return self.values[:, 0]

    @property
    def exists(self) -> Flags:
        """Which of `values` are parameters, and equally which categories exist."""
        return np.arange(self.values.shape[1]) < self.sizes[:, None]

    @property
    def _tied(self) -> list[Flags]:
        return [self.ties == tie for tie in np.unique(self.ties[self.ties >= 0])]

    def take(self, rows: Flags | slice) -> "Items":
        return Items(self.values[rows], self.sizes[rows], self.ties[rows], self.graded)

    def at(self, position: Floats) -> "Items":
        """These items with other values, moved to the nearest that the model allows."""
        values = position.reshape(self.values.shape).copy()
        for tied in self._tied:
            values[tied, 0] = values[tied, 0].mean()
        if self.graded:
            gaps = _NARROWEST_STEP * np.arange(self.values.shape[1] - 1)
            values[:, 1:] = np.minimum.accumulate(values[:, 1:] + gaps, axis=1) - gaps
        return replace(self, values=values * self.exists)

    def curves(self, traits: Floats) -> Floats:
        """P(category | trait), as (items, categories, traits)."""
        logits = self.values[:, :1, None] * traits + self.values[:, 1:, None]
        logits[~self.exists[:, 1:]] = _NEVER
        curves = np.zeros((len(logits), logits.shape[1] + 1, len(traits)))
        if self.graded:
            at_least = 0.5 + 0.5 * np.tanh(logits / 2)
            curves[:, 0], curves[:, 1:] = 1, at_least
            curves[:, :-1] -= at_least
        else:
            np.cumsum(logits, axis=1, out=curves[:, 1:])
            curves = np.exp(curves - curves.max(axis=1, keepdims=True))
            curves /= curves.sum(axis=1, keepdims=True)
        return np.maximum(curves, SMALLEST_PROBABILITY) * self.exists[:, :, None]

    def _step_scores(self, curves: Floats) -> Floats:
        """d log P(category) / d logit of a step, as (items, steps, categories, traits)."""
        at_least = np.cumsum(curves[:, ::-1], axis=1)[:, -2::-1, None]
        steps, categories = np.ogrid[1 : curves.shape[1], : curves.shape[1]]
        if self.graded:
            sign = 1.0 * (categories == steps) - (categories == steps - 1)
            density = at_least * np.maximum(1 - at_least, 0)
            scores = sign[:, :, None] * density / np.maximum(curves, SMALLEST_PROBABILITY)[:, None]
        else:
            scores = (categories >= steps)[:, :, None] - at_least
        return scores * self.exists[:, 1:, None, None]

    def information(self, traits: Floats) -> Floats:
        """Fisher information about the trait, as (items, traits)."""
        curves = self.curves(traits)
        scores = self._step_scores(curves).sum(axis=1) * self.slopes[:, None, None]
        return (curves * scores**2).sum(axis=1)

    def nodes_needed(self, codes: Integers) -> int:
        """Enough nodes that the narrowest posterior spans most of the gap between two."""
        sample = codes[:: max(1, len(codes) // 500)] >= 0
        precision = 1 + (sample @ self.information(grid()[0])).max()
        wanted = 2 * _WIDEST * np.sqrt(precision) / 1.5
        return int(np.clip(16 * np.ceil(wanted / 16), NODES, _MOST_NODES))

    def derivatives(
        self, traits: Floats, curves: Floats, counts: Floats
    ) -> tuple[float, Floats, Floats]:
        """The log prior, and with it each item's gradient and complete-data information.

        `counts` are the expected examinees by (item, category, trait).
        """
        steps = self._step_scores(curves)
        scores = np.concatenate([steps.sum(axis=1, keepdims=True) * traits, steps], axis=1)
        scores = scores.reshape(*self.values.shape, -1)
        at_trait = counts.sum(axis=1, keepdims=True)
        gradient = (scores @ counts.reshape(len(counts), -1, 1))[:, :, 0]
        information = (scores * (at_trait * curves).reshape(len(counts), 1, -1)) @ scores.mT
        prior = (at_trait.sum(axis=(1, 2)) < FEW_ANSWERS - 0.5) & (self.ties < 0)
        excess = self.slopes - self.slopes.clip(-STEEPEST, STEEPEST)
        gradient[:, 0] -= prior * (self.slopes - 1) + _HOLD * excess
        information[:, 0, 0] += prior + _HOLD * (excess != 0)
        diagonal = np.arange(self.values.shape[1])
        information[:, diagonal, diagonal] += np.where(self.exists, 1e-8, 1)
        log_prior = -0.5 * float((prior * (self.slopes - 1) ** 2 + _HOLD * excess**2).sum())
        return log_prior, gradient, information

    def scoring_step(self, gradient: Floats, information: Floats) -> Floats:
        """One step of Fisher scoring, the M-step, no longer than 1 in any parameter."""
        inverse = np.linalg.inv(information)
        step = (inverse @ gradient[:, :, None])[:, :, 0]
        shorten = np.maximum(np.abs(step).max(axis=1), 1)
        for tied in self._tied:
            precision = 1 / inverse[tied, 0, 0]
            common = np.average(step[tied, 0], weights=precision)
            step[tied] += inverse[tied, 0] * ((common - step[tied, 0]) * precision)[:, None]
            shorten[tied] = max(np.abs(step[tied]).max(), 1)
        return step / shorten[:, None]


def starting_items(codes: Integers, sizes: Integers, graded: bool, tied: bool) -> Items:
    """Slopes of 1, and intercepts from the share of examinees in each category."""
    counts = np.array([(codes == code).sum(axis=0) for code in range(sizes.max())]).T + 0.01
    at_least = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]
    odds = (
        at_least[:, 1:] / (at_least[:, :1] - at_least[:, 1:])
        if graded
        else counts[:, 1:] / counts[:, :-1]
    )
    values = np.column_stack([np.ones(len(sizes)), 1.2 * np.log(odds)])
    return Items(values, sizes, np.full(len(sizes), 0 if tied else -1), graded).at(values)
