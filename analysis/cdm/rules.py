"""The item rules of the G-DINA family (de la Torre, 2011): link(P) = design @ effects."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from analysis.types import Floats, Integers

MAX_SKILLS = 16
MAX_SKILLS_PER_ITEM = 10


@dataclass(frozen=True)
class Rule:
    """How an item's skills combine into a probability of success."""

    label: str
    link: Literal["identity", "logit", "log"]
    terms: Literal["saturated", "main", "all", "any"]
    description: str

    def cells(self, skills: int) -> Integers:
        """The cell of each pattern of an item's skills. A cell has one probability."""
        patterns = np.arange(2**skills)
        if self.terms == "all":
            return (patterns == patterns[-1]).astype(np.int64)
        return np.minimum(patterns, 1) if self.terms == "any" else patterns

    def subsets(self, skills: int) -> list[tuple[int, ...]]:
        """The skills in each effect, the intercept first."""
        if self.terms in ("all", "any"):
            return [(), tuple(range(skills))]
        orders = range(skills + 1 if self.terms == "saturated" else 2)
        return [subset for order in orders for subset in combinations(range(skills), order)]

    def design(self, skills: int) -> Floats:
        """The design matrix, (cells, effects)."""
        if self.terms in ("all", "any"):
            return np.tri(2)
        masks = np.array([sum(1 << bit for bit in subset) for subset in self.subsets(skills)])
        return (np.arange(2**skills)[:, None] & masks == masks).astype(np.float64)

    def linked(self, success: Floats) -> Floats:
        if self.link == "identity":
            return success
        return np.log(success if self.link == "log" else success / (1 - success))

    def slope(self, success: Floats) -> Floats:
        """The derivative of the probability in its link."""
        if self.link == "identity":
            return np.ones_like(success)
        return success if self.link == "log" else success * (1 - success)


RULES = {
    "gdina": Rule("G-DINA", "identity", "saturated", "Each mix of skills has its own chance"),
    "lcdm": Rule("LCDM", "logit", "saturated", "G-DINA, with effects in logits"),
    "dina": Rule("DINA", "identity", "all", "An item needs all of its skills"),
    "dino": Rule("DINO", "identity", "any", "Any one of an item's skills is enough"),
    "acdm": Rule("A-CDM", "identity", "main", "Each skill adds to the chance"),
    "llm": Rule("LLM", "logit", "main", "Each skill adds to the logit"),
    "rrum": Rule("R-RUM", "log", "main", "Each missing skill multiplies the chance down"),
}


def profiles(skills: int) -> Integers:
    """All mastery patterns, (2^skills, skills). Bit k of a pattern's number is skill k."""
    return (np.arange(2**skills)[:, None] >> np.arange(skills) & 1).astype(np.int8)


def pattern_label(pattern: int, skills: int) -> str:
    """A pattern as digits in the order of the skills: "100" has the first skill only."""
    return format(pattern, f"0{skills}b")[::-1]
