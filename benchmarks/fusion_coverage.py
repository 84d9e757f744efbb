"""Do the Fusion model's intervals and mastery probabilities hold, over simulated data sets?

Arguments: the number of data sets for the reduced model, and for the full one.
"""

import sys
from contextlib import suppress

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np

from analysis.fusion.calibration import Options, calibrate
from analysis.fusion.model import Model, Parameters, Priors
from analysis.fusion.parameters import INTERVAL
from analysis.fusion.simulate import draw_answers, draw_examinees
from analysis.responses import Responses
from analysis.types import Flags, InputError
from benchmarks.common import header, load, row

EXAMINEES = 1000
SECONDS_FROM_PRIORS = 10


def replicate(
    residual: bool, from_priors: bool, rng: np.random.Generator
) -> tuple[Flags, Flags, bool]:
    """Which intervals cover the truth, which PPMs near .8 are masters, and whether it converged.

    The truth comes from the priors, or from ranges usual in practice, which are narrower.
    """
    qmatrix = load("sim_fusion")[1]
    model = Model(qmatrix.entries, np.full(len(qmatrix.items), residual), False, Priors(), 1.7)
    ranges = ((0.7, 0.98), (0.15, 0.85), (0.5, 3), (0.3, 0.7), (0.45, 0.9))
    truth = Parameters(
        *(
            rng.uniform(*ends, span.stop - span.start)
            for ends, span in zip(ranges, model.spans, strict=True)
        )
    )
    if from_priors:
        truth = model.split(model.constrain(rng.standard_normal(len(model.low))))
    skills, chances = draw_examinees(model, truth, EXAMINEES, rng)
    responses = Responses.from_scores(draw_answers(chances, rng), qmatrix.items)
    options = (
        Options(residual, time_limit=SECONDS_FROM_PRIORS) if from_priors else Options(residual)
    )
    fit = None
    with suppress(InputError):  # time ran out in the warm-up
        fit = calibrate(responses, qmatrix, options, rng)
    if not fit or fit.data.left_out:
        return np.empty(0, bool), np.empty(0, bool), False
    low, high = np.quantile(fit.sample.values, INTERVAL, axis=(0, 1))
    values = np.concatenate(truth)
    return (
        (low <= values) & (values <= high),
        skills[np.abs(fit.diagnoses.mastery - 0.8) < 0.05] > 0,
        fit.sample.converged,
    )


def main() -> None:
    counts = [int(count) for count in sys.argv[1:]] or [40, 20]
    header(
        "Model",
        "Truth from",
        "Data sets",
        "Converged, with every item",
        "90% intervals that cover",
        "Masters among PPM .75 to .85 (SE)",
    )
    for residual, from_priors in ((False, True), (False, False), (True, False)):
        generators = np.random.default_rng(int(residual)).spawn(counts[residual])
        runs = [replicate(residual, from_priors, rng) for rng in generators]
        covered, masters, _ = zip(*(run for run in runs if run[2]), strict=True)
        pooled = np.concatenate(masters)
        # Examinees of one data set share its errors, so the data sets are the units.
        error = np.sqrt(sum((each - pooled.mean()).sum() ** 2 for each in masters)) / len(pooled)
        names = "full" if residual else "reduced", "the priors" if from_priors else "usual ranges"
        shares = f"{np.mean(covered):.1%}", f"{pooled.mean():.1%} ({error:.1%})"
        row(*names, len(runs), len(covered), *shares)


if __name__ == "__main__":
    main()
