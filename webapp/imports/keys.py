"""How an item is scored, and the notation for it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from analysis.names import fold
from analysis.types import InputError
from webapp.imports.choices import MEANINGS
from webapp.imports.values import answer, is_answer, number, number_text

USES = {"scored": "Scored", "pretest": "Pretest, unscored", "dropped": "Dropped"}


@dataclass(frozen=True)
class ItemKey:
    """Without a `key` the answers are points already.

    `key` is "B", "A|C" for several right options, or "A=2|B=1" for partial credit. `missing` is
    the item's own missing codes, as in "9=omitted|8=not reached". `min_score` is where a rating
    scale begins, if not at zero.
    """

    item: str
    key: str = ""
    max_score: float | None = None
    use: str = "scored"
    missing: str = ""
    text: str = ""
    domain: str = ""
    min_score: float | None = None

    def points(self, answers: Collection[str] = ()) -> dict[str, float]:
        """The points for each keyed answer. Any other answer earns none.

        "A, C" and "A/C" are two options, unless the whole text is among the given `answers`.
        """
        parts, separator = re.split(r"(?<!\\)\|", self.key), r" or | *[,;/ ] *"
        several = re.fullmatch(rf"\w(=[0-9.]+)?(({separator})\w(=[0-9.]+)?)+", self.key)
        if several and number(self.key) is None and answer(self.key) not in answers:
            parts = re.split(separator, self.key)
        points = {}
        for part in filter(str.strip, parts):
            credit = re.fullmatch(r"(.*[^\\])=\s*(\S+)\s*", part)
            value = number(credit[2]) if credit else None
            label = answer(
                re.sub(r"\\([|=,;/])", r"\1", credit[1] if credit and value is not None else part)
            )
            if not is_answer(label) or (value or 0) < 0:
                raise InputError(
                    f"The key of {self.item} cannot be read at {part.strip()}. "
                    "Write B, or A|C for several right options, or A=2|B=1 for partial credit."
                )
            points[label] = (self.max_score or 1.0) if value is None else value
        return points

    def missing_codes(self) -> dict[str, str]:
        codes = {}
        for part in filter(str.strip, re.split(r"[|;,]", self.missing)):
            code, _, meaning = part.partition("=")
            meaning = fold(meaning.replace("_", " ")) or "blank"
            if meaning not in MEANINGS:
                raise InputError(
                    f"The missing codes of {self.item} cannot be read at {part.strip()}. "
                    "Write them like 9=omitted|8=not reached|7=not administered."
                )
            codes[answer(code)] = meaning
        return codes

    def check(self) -> None:
        if self.use not in USES:
            raise InputError(
                f"The use of {self.item} is {self.use}. Write scored, pretest or dropped."
            )
        self.missing_codes()
        top = max(self.points().values(), default=0)
        if self.max_score is not None and not max(top, 1e-9) <= self.max_score <= 1e6:
            raise InputError(
                f"The maximum score of {self.item} is {self.max_score:g}. It must be above zero, "
                "at most a million, and no less than the key gives."
            )
        if self.min_score is not None and not 0 <= self.min_score < (self.max_score or top or 1e6):
            raise InputError(
                f"The minimum score of {self.item} is {self.min_score:g}. It must be zero or more, "
                "and below the maximum."
            )

    def completed_by(self, other: "ItemKey") -> "ItemKey":
        """This key, with what it leaves open taken from `other`."""
        return replace(
            self,
            key=self.key or other.key,
            max_score=self.max_score or (None if self.key else other.max_score),
            use=other.use if self.use == "scored" else self.use,
            missing=self.missing or other.missing,
            text=self.text or other.text,
            domain=self.domain or other.domain,
            min_score=other.min_score if self.min_score is None else self.min_score,
        )


def key_from_cells(cells: Mapping[str, str]) -> ItemKey:
    """From the text of each field, as an item table or the editor has it."""
    limits = {}
    for name, word in (("min_score", "minimum"), ("max_score", "maximum")):
        limits[name] = number(cells[name])
        if cells[name] and limits[name] is None:
            raise InputError(
                f"The {word} score of {cells['item']} is {cells[name]}, which is not a number."
            )
    values: dict[str, Any] = {**cells, **limits, "domain": " ".join(cells["domain"].split())}
    return ItemKey(**values)


def key_text(points: dict[str, float], max_score: float) -> str:
    """The notation for these points per answer."""
    plain = set(points.values()) == {max_score}
    escaped = {
        re.sub(r"([|=,;/])", r"\\\1", label): value for label, value in sorted(points.items())
    }
    return "|".join(
        label if plain else f"{label}={number_text(value)}" for label, value in escaped.items()
    )
