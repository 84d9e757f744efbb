"""Six models with all fit statistics beside R, and the memory that 15 skills take."""

import tempfile
from functools import partial
from pathlib import Path

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np
import pandas as pd

from analysis.cdm.calibration import Options, calibrate
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.simulate import random_qmatrix, simulate_responses, simulate_skills
from analysis.cdm.tables import describe
from analysis.evaluation.comparison import Candidate, compare
from analysis.evaluation.evidence import evaluate
from analysis.evaluation.fitted import Fitted
from analysis.responses import Responses
from benchmarks.common import header, in_r, load, measured, reference, responses_file, row, timed


def everything(responses: Responses, qmatrix: QMatrix) -> None:
    candidates = []
    for model in ("gdina", "dina", "dino", "acdm", "llm", "rrum"):
        fit = calibrate(
            responses, qmatrix, Options(model, False, "saturated"), np.random.default_rng(1)
        )
        fitted = Fitted.of(fit)
        evaluate(fitted)
        names = {"model": model, "label": model, "qmatrix": "", "data": ""}
        candidates.append(Candidate(names, describe(fit).summary, fitted))
    compare(candidates)


def many_skills() -> None:
    rng = np.random.default_rng(0)
    entries, items = random_qmatrix(60, 15, rng), [f"Q{n + 1}" for n in range(60)]
    skills = simulate_skills(rng.normal(size=700), np.zeros(15), rng)
    guess, slip = rng.uniform(0.1, 0.25, (2, 60))
    answers = simulate_responses(skills, entries, guess, slip, rng)
    header("15 skills, 60 items, 700 examinees", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as name:
        responses, qmatrix, fit, evidence = (
            Path(name, each) for each in ("r.csv", "q.csv", "fit", "evidence")
        )
        pd.DataFrame(answers, columns=items).to_csv(responses, index_label="id")
        pd.DataFrame(entries, pd.Index(items), [f"s{n}" for n in range(15)]).to_csv(
            qmatrix, index_label="item"
        )
        for kind, *arguments in (
            (
                "calibration",
                "--input",
                f"responses={responses}",
                "--input",
                f"qmatrix={qmatrix}",
                "--out",
                str(fit),
            ),
            ("fit", "--from", str(fit), "--out", str(evidence)),
        ):
            seconds, peak = measured("-m", "webapp", "run", kind, *arguments)
            row(f"`subskill run {kind}`", f"{seconds:.0f}", f"{peak:.0f}")


def main() -> None:
    header("Data", "Subskill, s", "GDINA, s", "Times as fast")
    for name in ("ecpe", "sim_booklet"):
        seconds = timed(partial(everything, *load(name)))[0]
        peer = in_r("comparison.R", responses_file(name), reference(name) / "qmatrix.csv")
        against = (
            [f"{peer['seconds']:.1f}", f"{peer['seconds'] / seconds:.0f}"]
            if peer
            else ["no R package", ""]
        )
        row(name, f"{seconds:.2f}", *against)
    many_skills()


if __name__ == "__main__":
    main()
