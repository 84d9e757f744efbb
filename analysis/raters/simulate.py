"""Simulated ratings, for tests, benchmarks and demonstrations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.raters.ratings import Ratings
from analysis.raters.rubric import Rubric, Subscale
from analysis.result import EXAMINEE
from analysis.types import Floats, Integers

SLOPE, LOADING, DEPENDENCE = 1.8, 0.8, 0.4


@dataclass(frozen=True)
class Simulated:
    """`abilities` is (examinees, subscales)."""

    ratings: Ratings
    abilities: Floats
    thresholds: Floats
    severities: Floats
    discriminations: Floats


def simulate(
    rng: np.random.Generator,
    examinees: int,
    raters: int = 18,
    subscales: int = 4,
    tasks: int = 2,
    categories: int = 4,
    abilities: Floats | None = None,
) -> Simulated:
    """Two raters, drawn at random, rate all of an examinee's tasks, which are equally hard."""
    general, own = rng.normal(size=(examinees, 1)), rng.normal(size=(examinees, subscales))
    if abilities is None:
        abilities = LOADING * general + np.sqrt(1 - LOADING**2) * own
    performances = abilities[..., None] + rng.normal(0, DEPENDENCE, (examinees, subscales, tasks))
    effects = rng.normal(0, [[0.4], [0.2]], (2, raters))
    severities, log_discriminations = effects - effects.mean(axis=1, keepdims=True)
    first = rng.integers(raters, size=examinees)
    panels = np.column_stack([first, (first + rng.integers(1, raters, examinees)) % raters])
    person, subscale, task, seat = np.indices((*performances.shape, 2)).reshape(4, -1)
    rater, thresholds = panels[person, seat], np.linspace(-2.5, 2.5, categories + 1)[1:-1]
    errors = rng.normal(size=len(rater)) / (SLOPE * np.exp(log_discriminations[rater]))
    seen = performances[person, subscale, task] - severities[rater] + errors

    def named(stem: str, codes: Integers) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(
            codes, pd.Index([f"{stem}{n + 1}" for n in range(codes.max() + 1)])
        )

    frame = pd.DataFrame(
        {
            EXAMINEE: person,
            "rater": named("R", rater),
            "task": named("task", task),
            "attempt": 1,
            "subscale": named("s", subscale),
            "score": np.digitize(seen, thresholds) + 1.0,
            "anonymous": False,
        }
    )
    scale = tuple(map(float, range(1, categories + 1)))
    rubric = Rubric(tuple(Subscale(f"s{n + 1}", scale) for n in range(subscales)))
    ratings = Ratings(frame, np.arange(examinees), rubric)
    return Simulated(ratings, abilities, thresholds, severities, np.exp(log_discriminations))
