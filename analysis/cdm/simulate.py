"""Simulated examinees and responses with a known truth."""

import numpy as np
from scipy.special import expit

from analysis.types import Floats, Integers


def random_qmatrix(items: int, skills: int, rng: np.random.Generator) -> Integers:
    """Two items for each skill alone, then items with one to three skills."""
    entries = np.zeros((items, skills), np.int8)
    for item, row in enumerate(entries):
        row[item % skills] = 1
        if item >= 2 * skills:
            row[rng.choice(skills, rng.integers(0, 3))] = 1
    return entries


def simulate_skills(
    ability: Floats, intercepts: Floats, rng: np.random.Generator, slope: float | Floats = 1.7
) -> Integers:
    """Mastery under a higher-order ability. `intercepts` is (skills,) or (examinees, skills)."""
    chance = expit(slope * ability[:, None] + intercepts)
    return (rng.random(chance.shape) < chance).astype(np.int8)


def simulate_responses(
    skills: Integers,
    entries: Integers,
    guess: Floats,
    slip: Floats,
    rng: np.random.Generator,
    power: float = 1.5,
) -> Integers:
    """P = guess + (1 - guess - slip) (share of the item's skills mastered) ^ power.

    A power of 1 is the A-CDM; a very large one is DINA and a very small one DINO.
    """
    answers = np.empty((len(skills), len(entries)), np.int8)
    for item, row in enumerate(entries):
        share = skills[:, row > 0].mean(axis=1)
        chance = guess[item] + (1 - guess[item] - slip[item]) * share**power
        answers[:, item] = rng.random(len(skills)) < chance
    return answers
