"""Simulated tests with a known truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from analysis.responses import Responses


@dataclass
class Simulated:
    answers: np.ndarray
    qmatrix: QMatrix
    skills: np.ndarray
    guess: np.ndarray
    slip: np.ndarray

    @property
    def responses(self):
        return Responses.from_scores(self.answers, self.qmatrix.items)

    @property
    def table(self):
        table = pd.DataFrame(self.answers, columns=self.qmatrix.items)
        table.insert(0, "id", [f"{number:05}" for number in range(len(table))])
        return table

    @property
    def q_table(self):
        table = pd.DataFrame(self.qmatrix.entries, columns=self.qmatrix.skills)
        table.insert(0, "item", self.qmatrix.items)
        return table


def simulate(examinees=200, items=12, skills=3, power=1.5, seed=0):
    rng = np.random.default_rng(seed)
    entries = random_qmatrix(items, skills, rng)
    truth = simulate_skills(rng.normal(size=examinees), np.linspace(-0.5, 0.5, skills), rng)
    guess, slip = rng.uniform(0.1, 0.25, (2, items))
    qmatrix = QMatrix(
        [f"Q{n + 1}" for n in range(items)], [f"s{n + 1}" for n in range(skills)], entries
    )
    return Simulated(
        simulate_responses(truth, entries, guess, slip, rng, power), qmatrix, truth, guess, slip
    )
