"""False alarms and power of the DSF tests, and the time that DSF takes beside a calibration.

Argument: the number of replications per cell.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np
import pandas as pd

from analysis.cdm.calibration import Options, calibrate
from analysis.cdm.frozen import freeze
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from analysis.cdm.tables import describe
from analysis.groups.dsf import Study, analyse_dsf
from analysis.groups.grouping import build_groups
from analysis.groups.matching import encode
from analysis.inference import LEVEL
from analysis.responses import Responses
from analysis.result import Result
from analysis.types import Flags
from benchmarks.common import header, load, row

SIZES = ((150, 150), (522, 147), (1000, 1000), (5000, 5000))
GAPS_AND_SPREADS = ((0.0, 1.0), (0.5, 1.3), (1.0, 1.0), (1.0, 0.7))
Cell = tuple[tuple[int, int], tuple[float, float], float]


def replicate(qmatrix: QMatrix, cell: Cell, skill: int, rng: np.random.Generator) -> list[Result]:
    """A fresh test, its default calibration, and its DSF. The focal group is the weaker."""
    sizes, (gap, spread), shift = cell
    focal, (items, skills) = np.repeat([0, 1], sizes), qmatrix.entries.shape
    ability = rng.normal(gap / 2 - gap * focal, np.where(focal, spread, 1))
    intercepts = rng.uniform(-0.8, 0.8, skills) + np.outer(focal, np.eye(skills)[skill] * shift)
    guess, slip = rng.uniform([0.1, 0.05], [0.3, 0.2], (items, 2)).T
    truth = simulate_skills(ability, intercepts, rng, rng.uniform(1.6, 2.8, skills))
    answers = simulate_responses(truth, qmatrix.entries, guess, slip, rng)
    fit = calibrate(Responses.from_scores(answers, qmatrix.items), qmatrix, Options(), rng)
    result, values = describe(fit), pd.Series(focal.astype(str))
    study = Study(build_groups(values, fit.data.rows, reference="0"), encode({}, fit.data.rows))
    return [result, analyse_dsf(freeze(result.arrays), fit.data, result.tables["mastery"], study)]


def rejections(task: tuple[int, Cell, int]) -> Flags:
    """(replications, tests, skills), with the shifted skill first. Skill and sign take turns."""
    seed, (sizes, ability, shift), count = task
    qmatrix, found = load("sim_fusion")[1], []
    for number, rng in enumerate(np.random.default_rng(seed).spawn(count)):
        skill, sign = number % 4, (-1) ** (number // 4)
        table = replicate(qmatrix, (sizes, ability, sign * shift), skill, rng)[1].tables["dsf"]
        found.append(np.roll(table[["p_value", "published_p_value"]].T < LEVEL, -skill, axis=1))
    return np.array(found)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    header("Examinees", "Skills", "Calibration, s", "DSF, s", "Ratio")
    rng = np.random.default_rng(0)
    large = QMatrix([f"Q{n}" for n in range(40)], list("abcdefgh"), random_qmatrix(40, 8, rng))
    runs = [replicate(large, ((60_000, 40_000), (0.5, 1.0), 0.5), 0, rng) for _ in range(4)][1:]
    seconds = np.median([[part.summary["compute_seconds"] for part in run] for run in runs], axis=0)
    row("100,000", 8, *seconds.round(2), f"{seconds[1] / seconds[0]:.1f}")

    header("Group sizes", "Gap", "Spread", "No DSF", "Beside DSF", "Power")
    cells = list(product(SIZES, GAPS_AND_SPREADS, (0.0, 1.0)))
    with ProcessPoolExecutor() as pool:
        found = pool.map(rejections, [(seed, cell, count) for seed, cell in enumerate(cells)])
        for (sizes, ability, _), none, one in zip(cells[::2], found, found, strict=False):
            rates = none.mean(axis=(0, 2)), one[:, :, 1:].mean(axis=(0, 2)), one[:, :, 0].mean(0)
            row(
                f"{sizes[0]:,} and {sizes[1]:,}",
                *ability,
                *(f"{a:.1%} ({b:.1%})" for a, b in rates),
            )


if __name__ == "__main__":
    main()
