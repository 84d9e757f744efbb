"""Which method mends a Q-matrix best? 30 simulated items, 4 skills, 10% of entries wrong."""

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import sys
import time
from functools import partial

import numpy as np

from analysis.cdm import calibration
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from analysis.evaluation.fitted import Fitted
from analysis.qmatrices.validation import Options, validate
from analysis.responses import Responses
from analysis.types import Floats, Integers
from benchmarks.common import header, in_r, load, reference, responses_file, row, timed

ITEMS, SKILLS, WRONG = 30, 4, 12
QUALITIES = {"strong": (0.05, 0.15), "medium": (0.10, 0.25), "weak": (0.20, 0.35)}
METHODS = {
    "Likelihood-ratio search": Options(),
    "PVAF .95": Options("pvaf", 0.95, False),
    "PVAF, predicted cut": Options("pvaf", None, False),
    "The same, iterated": Options("pvaf", None, True),
    "Stepwise Wald": Options("wald", 0.95, False),
}


def spoil(truth: Integers, rng: np.random.Generator) -> Integers:
    """Flip entries at random, leaving every item a skill."""
    entries = truth.copy()
    for cell in rng.permutation(entries.size):
        item, skill = divmod(int(cell), SKILLS)
        if entries[item].sum() > entries[item, skill] and (entries != truth).sum() < WRONG:
            entries[item, skill] ^= 1
    return entries


def _fit(responses: Responses, rng: np.random.Generator, qmatrix: QMatrix) -> Fitted:
    return Fitted.of(calibration.calibrate(responses, qmatrix, calibration.Options(), rng))


def replicate(examinees: int, quality: str, rng: np.random.Generator) -> Floats:
    """Per method: the share of wrong entries mended, of right ones spoiled, and seconds."""
    truth, items = random_qmatrix(ITEMS, SKILLS, rng), [f"Q{n}" for n in range(ITEMS)]
    skills = simulate_skills(rng.normal(size=examinees), rng.uniform(-0.5, 0.5, SKILLS), rng)
    guess, slip = rng.uniform(*QUALITIES[quality], (2, ITEMS))
    responses = Responses.from_scores(simulate_responses(skills, truth, guess, slip, rng), items)
    given = QMatrix(items, list("abcd"), spoil(truth, rng))

    fit = partial(_fit, responses, rng)
    fitted, wrong, found = fit(given), given.entries != truth, []
    for options in METHODS.values():
        began = time.perf_counter()
        table = validate(fitted, options, fit).tables["suggested_qmatrix"]
        right = table[given.skills].to_numpy() == truth
        found.append((right[wrong].mean(), 1 - right[~wrong].mean(), time.perf_counter() - began))
    return np.array(found)


def beside_r() -> None:
    header("Data", "Method", "Subskill, s", "GDINA, s")
    for name in ("ecpe", "sim_booklet"):
        responses, given = load(name)
        fit = partial(_fit, responses, np.random.default_rng(0))
        fitted = fit(given)
        peer = in_r("q_validation.R", responses_file(name), reference(name) / "qmatrix.csv") or {}
        for method in ("pvaf", "wald", "likelihood"):
            options = Options(method, iterate=method == "likelihood")
            seconds = timed(partial(validate, fitted, options, fit))[0]
            row(name, method, f"{seconds:.3f}", peer.get(method, "none"))


def main(seed: int = 0, count: int = 20) -> None:
    header("Examinees", "Items", *METHODS)
    means = []
    for examinees in (500, 2000, 10_000):
        for place, quality in enumerate(QUALITIES):
            times = count * (5 if (examinees, quality) == (2000, "medium") else 1)
            streams = np.random.default_rng([seed, examinees, place]).spawn(times)
            means.append(np.mean([replicate(examinees, quality, rng) for rng in streams], axis=0))
            row(f"{examinees:,}", quality, *(f"{a:.1%}, {b:.2%}" for a, b, _ in means[-1]))
    overall = np.mean(means, axis=0)
    row("Mean", "", *(f"{a:.1%}, {b:.2%}" for a, b, _ in overall))
    row("Seconds", "", *(f"{seconds:.2f}" for seconds in overall[:, 2]))
    beside_r()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
