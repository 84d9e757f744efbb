"""A calibration's estimates on its data, in the terms that the fit statistics use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.cdm.calibration import Calibration
from analysis.cdm.specification import Setup
from analysis.types import Floats, Integers


@dataclass(frozen=True)
class Fitted:
    """Items here are whole items: a partial-credit item's score counts the steps passed."""

    setup: Setup
    success: Floats
    proportions: Floats
    structure_parameters: Floats

    @classmethod
    def of(cls, fit: Calibration) -> "Fitted":
        found = fit.estimate
        return cls(fit.setup, found.success, found.proportions, found.structure_parameters)

    @cached_property
    def first_steps(self) -> Integers:
        """Where each item's steps begin among the model's columns."""
        return np.flatnonzero(np.diff(self.setup.data.columns, prepend=-1))

    @cached_property
    def names(self) -> list[str]:
        data = self.setup.data
        return [data.responses.items[column] for column in data.columns[self.first_steps]]

    @cached_property
    def form_order(self) -> Integers:
        return np.argsort(self.setup.data.columns[self.first_steps])

    @cached_property
    def steps(self) -> list[slice]:
        ends = [*self.first_steps[1:], len(self.setup.data.columns)]
        return [slice(first, end) for first, end in zip(self.first_steps, ends, strict=True)]

    @cached_property
    def scores(self) -> Integers:
        """(examinees, items), and -1 for missing."""
        answers = self.setup.data.answers
        if len(self.steps) == answers.shape[1]:
            return answers
        passed = np.add.reduceat(answers == 1, self.first_steps, axis=1, dtype=np.int8)
        return np.where(answers[:, self.first_steps] < 0, np.int8(-1), passed)

    @cached_property
    def shares(self) -> Floats:
        """The class proportions of all groups together."""
        return np.average(self.proportions, 0, self.setup.model.group_sizes)

    @cached_property
    def chances(self) -> Floats:
        """Of passing each step, having reached it: (steps, classes)."""
        return self.success[self.setup.model.items.cell_of]

    @cached_property
    def at_least(self) -> Floats:
        """Of passing each step and all before it: (steps, classes)."""
        return np.concatenate([self.chances[span].cumprod(axis=0) for span in self.steps])

    @cached_property
    def means(self) -> Floats:
        """Of each item's score: (items, classes)."""
        return np.add.reduceat(self.at_least, self.first_steps)

    @cached_property
    def variances(self) -> Floats:
        odd = np.concatenate([2 * np.arange(span.stop - span.start) + 1 for span in self.steps])
        return np.add.reduceat(self.at_least * odd[:, None], self.first_steps) - self.means**2
