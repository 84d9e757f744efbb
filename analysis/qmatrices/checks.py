"""What a Q-matrix alone says about a test (Gu and Xu, 2019 and 2021)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.rules import MAX_SKILLS_PER_ITEM
from analysis.responses import distinct_rows
from analysis.types import Flags, Integers, listed

_TRIES = 50


@dataclass(frozen=True)
class Check:
    """An error stops a calibration; a warning does not."""

    name: str
    level: Literal["error", "warning", "passed"]
    text: str


def _names(names: list[str], marked: Flags) -> str:
    return listed(np.array(names)[marked])


def _look_alikes(q: QMatrix) -> Check:
    """Profiles that have all the skills of exactly the same items."""
    needs = np.unique(q.entries @ (1 << np.arange(len(q.skills)))).astype(np.uint16)
    profiles = np.arange(2 ** len(q.skills), dtype=np.uint16)
    _, kind, counts = distinct_rows(profiles[:, None] & needs == needs)
    if len(counts) == len(profiles):
        return Check(
            "profiles", "passed", "The items can tell every skill profile from every other."
        )
    pair = np.flatnonzero(kind == kind[(counts[kind] > 1).argmax()])[:2]
    one, other = (
        listed(skill for bit, skill in enumerate(q.skills) if profile >> bit & 1) or "no skill"
        for profile in pair
    )
    return Check(
        "profiles",
        "warning",
        f"If an item needs all of its skills, the {len(profiles):,} profiles give only"
        f" {len(counts):,} patterns of answers: having {other} looks like having {one}.",
    )


def _dina(q: QMatrix) -> Check:
    """Exactly when it has an identity block, three items a skill, and otherwise no twins."""
    alone = (q.entries == 1) & (q.entries.sum(axis=1) == 1)[:, None]
    rest = QMatrix(
        [f"{n}" for n in range(len(q.items) - alone.any(axis=0).sum())],
        q.skills,
        np.delete(q.entries, alone.argmax(axis=0)[alone.any(axis=0)], axis=0),
    )
    if not alone.any(axis=0).all():
        reason = f"no item needs only {_names(q.skills, ~alone.any(axis=0))}"
    elif (thin := q.entries.sum(axis=0) < 3).any():
        reason = f"fewer than three items need {_names(q.skills, thin)}"
    elif twins := rest.twins():
        reason = f"beyond one item each, the same items need {listed(twins[0])}"
    else:
        return Check("dina", "passed", "DINA and DINO are identified.")
    return Check("dina", "warning", f"DINA and DINO are not identified: {reason}.")


def _matching(entries: Integers, copies: int, costs: np.ndarray) -> Integers | None:
    """Distinct items, `copies` for each skill, each of which needs that skill."""
    allowed = np.tile(entries, copies) > 0
    if len(entries) < allowed.shape[1]:
        return None
    items, slots = linear_sum_assignment(np.where(allowed, costs[:, None], 1e9))
    return items if allowed[items, slots].all() else None


def _general(q: QMatrix) -> Check:
    """Generic identifiability. Sufficient: two disjoint matchings, and every skill in the rest."""
    entries, sizes = q.entries, q.entries.sum(axis=1)
    failing = "G-DINA and the other general models are not identified"
    if (thin := entries.sum(axis=0) < 3).any():
        return Check(
            "general",
            "warning",
            f"{failing}: fewer than three items need {_names(q.skills, thin)}.",
        )
    if _matching(entries, 1, sizes) is None:
        return Check(
            "general",
            "warning",
            f"{failing}: the skills cannot each be given an item of their own.",
        )
    rng = np.random.default_rng(0)
    for attempt in range(_TRIES):
        # Items with many skills are best left over, so they cost the most.
        used = _matching(entries, 2, sizes * rng.random(len(sizes)) ** min(attempt, 1))
        if used is None:
            break
        if np.delete(entries, used, axis=0).any(axis=0).all():
            return Check(
                "general",
                "passed",
                "G-DINA and the other general models are identified for almost all parameter"
                " values.",
            )
    return Check(
        "general",
        "warning",
        "G-DINA and the other general models may not be identified: each skill should have two"
        " items of its own and a third among the rest. Add items.",
    )


def check(q: QMatrix) -> list[Check]:
    """Identifiability is judged once there is no error."""
    if not q.skills:
        return [Check("skills", "error", "Add the skills that the test measures.")]
    sizes, counts = q.entries.sum(axis=1), q.entries.sum(axis=0)
    errors = (
        ("items", q.items, sizes == 0, "No skill yet"),
        ("items", q.items, sizes > MAX_SKILLS_PER_ITEM, f"More than {MAX_SKILLS_PER_ITEM} skills"),
        ("skills", q.skills, counts == 0, "No item yet"),
    )
    found = [
        Check(name, "error", f"{text}: {_names(names, marked)}.")
        for name, names, marked, text in errors
        if marked.any()
    ]
    complete = not found
    if (thin := (counts > 0) & (counts < 3)).any():
        found.append(
            Check("thin", "warning", f"Fewer than three items need {_names(q.skills, thin)}.")
        )
    found += [
        Check(
            "twins",
            "warning",
            f"The same items need {listed(twins)}, so they cannot be told apart.",
        )
        for twins in q.twins()
        if counts[q.skills.index(twins[0])]
    ]
    return found + ([_look_alikes(q), _dina(q), _general(q)] if complete else [])
