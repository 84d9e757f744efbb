"""What builds on a stored diagnosis of any model."""

from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.result import Result
from analysis.types import InputError, Progress
from webapp.kinds.base import Inputs
from webapp.runs.stored import Stored

if TYPE_CHECKING:
    from analysis.cdm.frozen import Frozen

DIAGNOSES = ("calibration", "fusion", "scoring")


def usable(run: Stored) -> Stored:
    if "mastery" not in run.table_names:
        why = "did not converge" if run.kind != "scoring" else "has no skills"
        raise InputError(f"The earlier run {why}, so there are no diagnoses to build on.")
    return run


def frozen_of(run: Stored) -> "Frozen":
    from analysis.cdm import frozen as gdina
    from analysis.cdm.calibration import Options, warm_up
    from analysis.fusion import frozen as fusion

    arrays = usable(run).arrays
    warm_up(Options(monotone=False))
    return (fusion if "thinned" in arrays else gdina).freeze(arrays)


def score(inputs: Inputs, run: Stored, progress: Progress) -> Result:
    """The result carries the model, so that it can be built on in turn."""
    from analysis.cdm.scoring import score_examinees

    frozen = frozen_of(run)
    data = frozen.steps.select(inputs.responses, inputs.qmatrix)
    result = score_examinees(frozen, data, run.summary, run.table("skills"), progress)
    chains = ("draws", "names") if "thinned" in run.arrays else ()
    return replace(result, arrays={n: a for n, a in run.arrays.items() if n not in chains})
