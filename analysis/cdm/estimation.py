"""Marginal maximum likelihood, or the posterior mode, for the G-DINA family.

The search runs in angles (P = sin^2 a) and roots (w = u^2). There the complete-data information
is constant, and a probability of 0 or 1 is an ordinary maximum, not a wall.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from analysis.cdm import kernels
from analysis.cdm.items import Items
from analysis.cdm.structures import Structure
from analysis.latent.ascent import Ascent, Point
from analysis.latent.estep import SMALLEST_PROBABILITY, EStep, Expectation
from analysis.latent.search import best, search
from analysis.types import Floats, Integers, Progress, within

MOST_STEPS = 3000
_TOLERANCE_PER_EXAMINEE = 1e-8
_SMALLEST_PROPORTION = 1e-16
_SEARCH_SAMPLE = 10_000
_SEARCH_WORK = 2e8  # in the units of EStep.work


@dataclass(frozen=True)
class Estimate:
    """Success probabilities per cell and class proportions, and how they were reached.

    `start_deviances` include the prior, and are at a loose stop on the `searched` examinees.
    """

    success: Floats
    proportions: Floats
    structure_parameters: Floats
    cell_examinees: Floats
    deviance: float
    converged: bool
    steps: int
    start_deviances: list[float]
    start_solutions: list[tuple[Floats, Floats]]
    searched: int


class Likelihood:
    """One model on one set of responses. `class_pseudo_counts` is a Dirichlet prior."""

    def __init__(
        self,
        responses: Integers,
        items: Items,
        structure: Structure,
        class_pseudo_counts: Floats,
        tick: Callable[[], None],
    ) -> None:
        self.items, self.structure, self.tick = items, structure, tick
        self.class_pseudo_counts = class_pseudo_counts
        self.estep = EStep(responses, len(structure.classes))
        self.cells = len(items.item_of)
        self._examinees = len(responses) + class_pseudo_counts.sum()
        self._effects, self.structure_parameters = items.first_effects(), structure.start.copy()
        self.cell_examinees = np.ones(self.cells)

    def encode(self, success: Floats, proportions: Floats) -> Floats:
        return np.concatenate([np.arcsin(np.sqrt(success)), np.sqrt(proportions)])

    def decode(self, position: Floats) -> tuple[Floats, Floats]:
        success = np.sin(position[: self.cells]) ** 2
        proportions = np.maximum(position[self.cells :] ** 2, _SMALLEST_PROPORTION)
        success = np.minimum(np.maximum(success, SMALLEST_PROBABILITY), 1 - SMALLEST_PROBABILITY)
        return success, proportions / proportions.sum()

    def expect(self, success: Floats, proportions: Floats) -> Expectation:
        kernels.spread(self.items.cell_of, success, self.estep.probabilities)
        return self.estep(proportions, self.tick)

    def evaluate(self, position: Floats) -> Point:
        """See `ascent.Evaluate`."""
        items = self.items
        success, proportions = self.decode(position)
        success = items.nearest(success, self.cell_examinees, self._effects)
        proportions = self.structure.maximise(proportions, self.structure_parameters)

        expected = self.expect(success, proportions)
        pooled = items.pooled(expected.counts)
        self.cell_examinees = pooled[0] + pooled[1]
        shares = (expected.state_counts + self.class_pseudo_counts) / self._examinees
        here = self.encode(success, proportions)
        there = self.encode(
            items.maximise(pooled, self._effects),
            self.structure.maximise(shares, self.structure_parameters),
        )
        log_prior = (items.pseudo_counts[0] * np.log1p(-success)).sum()
        log_prior += (items.pseudo_counts[1] * np.log(success)).sum()
        log_prior += (self.class_pseudo_counts * np.log(proportions)).sum()

        # Angles and roots may pass through zero; each stays on the branch where it came.
        half_turns = np.zeros(len(position))
        half_turns[: self.cells] = np.pi * np.rint(position[: self.cells] / np.pi)
        sign = np.copysign(1.0, position - half_turns)
        information = np.full(len(position), 4.0 * self._examinees)
        information[: self.cells] = 4 * self.cell_examinees + 1e-3
        return Point(
            half_turns + sign * here,
            expected.log_likelihood + float(log_prior),
            sign * (there - here),
            information,
        )


def correlated_proportions(classes: Integers) -> Floats:
    """Class proportions under which every number of mastered skills is equally likely."""
    mastered = classes.sum(axis=1)
    weights = 1 / np.bincount(mastered)[mastered]
    return np.asarray(weights / weights.sum())


def _begin(
    model: Likelihood,
    proportion_right: Floats,
    rng: np.random.Generator,
    number: int,
    leader: Ascent | None,
) -> Ascent:
    """A plain start, then random ones. From the fourth on, every other one shakes up the leader."""
    classes = model.structure.classes
    success = model.items.start(proportion_right, rng if number else None)
    even = np.full(len(classes), 1 / len(classes))
    proportions = even if number == 2 else correlated_proportions(classes)
    if leader and number >= 3 and number % 2:
        found = model.decode(leader.point.position)
        success, proportions = 0.6 * found[0] + 0.4 * success, 0.2 * found[1] + 0.8 * even
    model.cell_examinees = np.ones(model.cells)
    return Ascent(model.evaluate, model.encode(success, proportions))


def estimate(
    model: Likelihood,
    responses: Integers,
    starts: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Estimate:
    """Search several starts, on a sample when examinees are many, and finish the best strictly."""
    examinees, searcher, searched = len(responses), model, responses
    if examinees > 2 * _SEARCH_SAMPLE:
        searched = responses[np.sort(rng.choice(examinees, _SEARCH_SAMPLE, replace=False))]
        searcher = Likelihood(
            searched, model.items, model.structure, model.class_pseudo_counts, model.tick
        )
    right = ((searched == 1).sum(axis=0) + 0.5) / ((searched >= 0).sum(axis=0) + 1)
    middle = 0.7 if searcher is model else 0.25
    budget = int(_SEARCH_WORK / searcher.estep.work)
    climbs = search(
        partial(_begin, searcher, right, rng), starts, budget, within(progress, 0, middle)
    )
    ends = [climb.point for climb in climbs]
    steps, climb = sum(each.steps for each in climbs), best(climbs)

    if searcher is model:
        steps -= climb.steps
        model.cell_examinees = climb.point.information[: model.cells] / 4
    else:
        # What the sample put at 0 or 1 must be free to move again.
        success, proportions = model.decode(climb.point.position)
        start = model.encode(
            0.95 * success + 0.05 * model.items.start(right, None),
            0.9 * proportions + 0.1 / len(proportions),
        )
        climb = Ascent(model.evaluate, start)
    finishing = within(progress, middle, 1)
    converged = climb.climb(
        _TOLERANCE_PER_EXAMINEE * max(examinees, 1000),
        MOST_STEPS,
        lambda share: finishing(share, "Finishing the best start"),
    )
    success, proportions = model.decode(climb.point.position)
    model.structure.maximise(proportions, model.structure_parameters)
    expected = model.expect(success, proportions)
    return Estimate(
        success=success,
        proportions=proportions,
        structure_parameters=model.structure_parameters,
        cell_examinees=(model.items.pooled(expected.counts) - model.items.pseudo_counts).sum(
            axis=0
        ),
        deviance=-2 * expected.log_likelihood,
        converged=converged,
        steps=steps + climb.steps,
        start_deviances=[-2 * end.objective for end in ends],
        start_solutions=[model.decode(end.position) for end in ends],
        searched=len(searched),
    )
