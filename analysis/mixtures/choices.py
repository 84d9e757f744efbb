"""What the user decides after a search: the solution, the threshold, names and advice."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from analysis.names import fold
from analysis.types import InputError

BETWEEN, NOT_ASSESSED = "between profiles", "not assessed"


@dataclass(frozen=True)
class Advice:
    """For a group's number, BETWEEN or NOT_ASSESSED, and a decision. Either, left out, is "any"."""

    text: str = ""
    courses: str = ""
    profile: int | str | None = None
    decision: str = ""


@dataclass(frozen=True)
class Choices:
    """`groups` and `model` narrow the solutions. `names` and `advice` go by its group numbers."""

    groups: int | None = None
    model: str | None = None
    threshold: float = 0.30
    names: Mapping[int, str] = field(default_factory=dict)
    advice: Sequence[Advice] = ()

    def check(self, groups: int) -> None:
        if not 0 <= self.threshold <= 1:
            raise InputError("The uncertainty threshold must be from 0 to 1, such as .30.")
        advised = (a.profile for a in self.advice if a.profile not in (None, BETWEEN, NOT_ASSESSED))
        for number in (*self.names, *advised):
            if number not in range(1, groups + 1):
                raise InputError(
                    f"There is a name or advice for group {number}, but this solution's groups are"
                    f" numbered 1 to {groups}. Remove it, or pick the solution that it was for."
                )

    def advice_for(self, profile: int | str, decision: str) -> tuple[str, str]:
        """The text and the courses of every entry that applies, in the order given."""
        entries = [
            entry
            for entry in self.advice
            if entry.profile in (None, profile) and fold(entry.decision) in ("", fold(decision))
        ]
        texts = dict.fromkeys(entry.text.strip() for entry in entries)
        courses = dict.fromkeys(entry.courses.strip() for entry in entries)
        return " ".join(filter(None, texts)), "; ".join(filter(None, courses))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        plain = vars(self) | {
            "names": [(int(number), name) for number, name in self.names.items()],
            "advice": [asdict(entry) for entry in self.advice],
        }
        return {"choices": np.array(json.dumps(plain, default=int))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        plain = json.loads(arrays["choices"].item())
        advice = tuple(Advice(**entry) for entry in plain["advice"])
        return cls(**plain | {"names": dict(plain["names"]), "advice": advice})
