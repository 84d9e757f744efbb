"""Do stated mastery probabilities hold? Simulated tests of 20 items and 4 skills."""

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np

from analysis.cdm.calibration import Options, calibrate
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from analysis.responses import Responses
from analysis.types import Flags, Floats
from benchmarks.common import header, row

ITEMS, SKILLS = 20, 4
DATA_SETS = {30: 150, 50: 120, 200: 50, 2000: 20}
BANDS = ((0.5, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1.0))


def replicate(examinees: int, prior: str, rng: np.random.Generator) -> tuple[Floats, Flags]:
    """The stated confidence in each decision, and whether it is right."""
    entries, items = random_qmatrix(ITEMS, SKILLS, rng), [f"Q{n}" for n in range(ITEMS)]
    truth = simulate_skills(rng.normal(size=examinees), rng.uniform(-1, 1, SKILLS), rng)
    guess, slip = rng.uniform(0.05, 0.35, (2, ITEMS))
    answers = simulate_responses(truth, entries, guess, slip, rng, rng.choice([1, 2, 99]))
    qmatrix = QMatrix(items, list("abcd"), entries)
    mastery = calibrate(
        Responses.from_scores(answers, items), qmatrix, Options(prior=prior), rng
    ).diagnoses.mastery
    return np.maximum(mastery, 1 - mastery).ravel(), ((mastery > 0.5) == truth).ravel()


def main() -> None:
    header(
        "Examinees",
        "Estimation",
        *(f"Stated {low} to {high}: mean, right" for low, high in BANDS),
        "All",
    )
    for examinees, count in DATA_SETS.items():
        for prior in ("auto", "none")[: 1 + (examinees < 500)]:
            runs = [
                replicate(examinees, prior, rng)
                for rng in np.random.default_rng(examinees).spawn(count)
            ]
            stated, right = (np.concatenate(each) for each in zip(*runs, strict=True))
            bands = [(stated > low) & (stated <= high) for low, high in (*BANDS, (0, 1))]
            cells = [f"{stated[band].mean():.3f}, {right[band].mean():.3f}" for band in bands]
            row(f"{examinees:,}", "default" if prior == "auto" else "no prior", *cells)


if __name__ == "__main__":
    main()
