"""Simulated scores with known profiles."""

import numpy as np
import pandas as pd

from analysis.result import EXAMINEE
from analysis.types import Floats, Integers

SCORES = ("fluency", "grammar", "pronunciation", "vocabulary")
SHARES = np.array([0.3, 0.35, 0.25, 0.1])
MEANS: Floats = np.array(
    [[-1.2, -1.2, -1.2, -1.2], [0.2, -0.9, 0.2, 0.2], [0.8, 0.8, 1.9, 0.8], [1.8, 1.8, 1.8, 1.8]]
)
_DEVIATIONS = np.array(
    [[0.5, 0.5, 0.5, 0.5], [0.3, 0.5, 0.4, 0.6], [0.5, 0.3, 0.2, 0.4], [0.03, 0.03, 0.2, 0.2]]
)
_CORRELATIONS = np.array([0.6, 0.0, 0.3, 0.0])


def simulate(examinees: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Integers]:
    """Scores, and each examinee's group from 1 to 4. The highest group is small and very tight."""
    groups = rng.choice(len(SHARES), examinees, p=SHARES)
    common, own = rng.normal(size=(examinees, 1)), rng.normal(size=(examinees, len(SCORES)))
    shared = _CORRELATIONS[groups, None]
    noise = np.sqrt(shared) * common + np.sqrt(1 - shared) * own
    index = pd.RangeIndex(examinees, name=EXAMINEE)
    return pd.DataFrame(MEANS[groups] + _DEVIATIONS[groups] * noise, index, SCORES), groups + 1
