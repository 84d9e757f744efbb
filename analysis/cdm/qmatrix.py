"""The Q-matrix: which skills each item needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.cdm.rules import MAX_SKILLS, MAX_SKILLS_PER_ITEM
from analysis.names import absent, fold, mismatch, repeated
from analysis.responses import Responses
from analysis.types import InputError, Integers, listed

_COLUMN_NAMES = ("id", "item", "group")


@dataclass(frozen=True)
class QMatrix:
    """`entries` is (items, skills), of 0 and 1. A draft may have empty rows and columns."""

    items: list[str]
    skills: list[str]
    entries: Integers

    def __post_init__(self) -> None:
        if len(self.skills) > MAX_SKILLS:
            hint = " If its rows are the skills, transpose it." * (len(self.items) <= MAX_SKILLS)
            raise InputError(
                f"The Q-matrix has {len(self.skills)} skills, and the limit is {MAX_SKILLS}.{hint}"
            )
        for noun, names in (("item", self.items), ("skill", self.skills)):
            if not all(name.strip() for name in names):
                raise InputError(f"Every {noun} in the Q-matrix needs a name.")
            if twice := repeated(names):
                raise InputError(f"The Q-matrix has the {noun} {listed(twice)} more than once.")
        if taken := [skill for skill in self.skills if fold(skill) in _COLUMN_NAMES]:
            raise InputError(
                f"A skill cannot be called {taken[0]}: the result tables use that name. Rename it."
            )

    def for_responses(self, responses: Responses) -> "QMatrix":
        """The rows of the scored items, in their order, checked for calibration."""
        scored = [
            item for item, pre in zip(responses.items, responses.pretest, strict=True) if not pre
        ]
        only_data, only_here = absent(scored, self.items), absent(self.items, responses.items)
        if only_data or only_here:
            raise mismatch(only_data, "the responses", only_here, "the Q-matrix")
        row_of = {fold(item): row for row, item in enumerate(self.items)}
        matched = QMatrix(
            scored, self.skills, self.entries[[row_of[fold(item)] for item in scored]]
        )
        matched.check_complete()
        return matched

    def check_complete(self) -> None:
        """Raise unless every item has a skill and every skill an item."""
        if not self.skills:
            raise InputError("The Q-matrix has no skills. Add at least one.")
        items, sizes = np.array(self.items), self.entries.sum(axis=1)
        if (sizes == 0).any():
            raise InputError(
                f"No skill is marked for {listed(items[sizes == 0])}. "
                "Mark at least one skill for each item in the Q-matrix, or drop the item."
            )
        if (sizes > MAX_SKILLS_PER_ITEM).any():
            raise InputError(
                f"An item can need at most {MAX_SKILLS_PER_ITEM} skills. "
                f"Mark fewer for {listed(items[sizes > MAX_SKILLS_PER_ITEM])}."
            )
        if unused := list(np.array(self.skills)[self.entries.sum(axis=0) == 0]):
            raise InputError(
                f"No item is marked for {listed(unused)}. "
                "Mark the items that need each skill in the Q-matrix, or remove the skill."
            )

    def only(self, items: Iterable[str]) -> "QMatrix":
        """The rows of those items that it has."""
        wanted = {fold(item) for item in items}
        rows = [row for row, item in enumerate(self.items) if fold(item) in wanted]
        return QMatrix([self.items[row] for row in rows], self.skills, self.entries[rows])

    def marks(self, items: Sequence[str], skills: Sequence[str]) -> Integers:
        """The entries of these items and skills, and 0 for those that it lacks."""
        rows, columns = (
            {fold(name): n for n, name in enumerate(own)} for own in (self.items, self.skills)
        )
        padded = np.pad(self.entries, (0, 1))
        return padded[[rows.get(fold(item), -1) for item in items]][
            :, [columns.get(fold(skill), -1) for skill in skills]
        ]

    def arranged(self, items: Sequence[str], skills: Sequence[str] | None = None) -> "QMatrix":
        skills = self.skills if skills is None else skills
        return QMatrix(list(items), list(skills), self.marks(items, skills))

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.entries, columns=self.skills)
        table.insert(0, "item", self.items)
        return table

    def to_json(self) -> dict[str, Any]:
        return {"items": self.items, "skills": self.skills, "entries": self.entries.tolist()}

    @classmethod
    def from_json(cls, items: list[str], skills: list[str], entries: list[list[int]]) -> "QMatrix":
        return cls(items, skills, np.array(entries, np.int8).reshape(len(items), len(skills)))

    def twins(self) -> list[list[str]]:
        """Sets of skills that the same items need."""
        by_column: dict[bytes, list[str]] = {}
        for skill, column in zip(self.skills, self.entries.T, strict=True):
            by_column.setdefault(column.tobytes(), []).append(skill)
        return [skills for skills in by_column.values() if len(skills) > 1]
