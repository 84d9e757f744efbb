"""Scored responses, in which each kind of missing answer stays distinct."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from analysis.types import Flags, Floats, Integers

ANSWERED, OMITTED, NOT_REACHED, NOT_ADMINISTERED = range(4)
STATUS_NAMES = ("answered", "omitted", "not reached", "not administered")


@dataclass(frozen=True)
class Options:
    """What examinees chose on one item. `chosen` indexes `labels`, and is -1 for no choice."""

    labels: list[str]
    points: Floats
    chosen: Integers


@dataclass(frozen=True)
class Responses:
    """Examinees by items, in the form's order.

    `examinees` holds the keys that label per-person results. `scores` is 0 wherever `status` is
    not ANSWERED. Pretest items are analysed, but count in no total and no diagnosis. `options`
    has the items that were scored by a key.
    """

    examinees: Integers
    items: list[str]
    scores: Floats
    status: Integers
    max_scores: Floats
    pretest: Flags
    omitted_is_wrong: bool = True
    options: dict[str, Options] = field(default_factory=dict)

    @classmethod
    def from_scores(cls, scores: Floats | Integers, items: Sequence[str]) -> "Responses":
        """From a plain matrix, in which NaN or a negative number is an item not administered."""
        given = scores >= 0
        values = np.where(given, scores, 0).astype(np.float32)
        return cls(
            examinees=np.arange(len(scores)),
            items=list(items),
            scores=values,
            status=np.where(given, ANSWERED, NOT_ADMINISTERED).astype(np.int8),
            max_scores=np.maximum(values.max(axis=0), 1),
            pretest=np.zeros(len(items), bool),
        )

    @cached_property
    def answered(self) -> Flags:
        return np.asarray(self.status == ANSWERED)

    @cached_property
    def assessed(self) -> Flags:
        """Examinees who answered at least one scored item."""
        scored = self.answered[:, ~self.pretest] if self.pretest.any() else self.answered
        return np.asarray(scored.any(axis=1))

    @cached_property
    def counted(self) -> Flags:
        """The cells that are evidence about an examinee."""
        last = OMITTED if self.omitted_is_wrong else ANSWERED
        return np.asarray((self.status <= last) & self.assessed[:, None])

    def totals(self) -> Floats:
        """Each examinee's points on the scored items; NaN when not assessed."""
        points = self.scores.sum(axis=1, dtype=np.float64, where=~self.pretest)
        return np.where(self.assessed, points.round(4), np.nan)

    def possible(self) -> Floats:
        """The most points each examinee could have earned on the scored items they were given."""
        given = (self.status != NOT_ADMINISTERED) & ~self.pretest
        return np.asarray(np.broadcast_to(self.max_scores, given.shape).sum(axis=1, where=given))

    def take(self, rows: Flags) -> "Responses":
        """The examinees marked in `rows`."""
        return replace(
            self,
            examinees=self.examinees[rows],
            scores=self.scores[rows],
            status=self.status[rows],
            options={
                item: replace(options, chosen=options.chosen[rows])
                for item, options in self.options.items()
            },
        )


def distinct_rows(cells: Flags) -> tuple[Flags, Integers, Integers]:
    """The distinct rows of a matrix of flags, which of them each row is, and their counts."""
    packed = np.ascontiguousarray(np.packbits(cells, axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, inverse, counts = np.unique(rows, True, True, True)
    return cells[first], inverse, counts
