"""The kinds of run. The pages, the API, the worker and the command line all go through KINDS."""

from analysis.types import InputError, listed
from webapp.kinds import (
    agreement,
    calibration,
    comparison,
    design,
    fit,
    fusion,
    item_analysis,
    q_validation,
    reports,
)
from webapp.kinds.base import Kind

KINDS: dict[str, Kind] = {
    "item-analysis": item_analysis.KIND,
    "calibration": calibration.KIND,
    "fusion": fusion.KIND,
    "fit": fit.KIND,
    "comparison": comparison.KIND,
    "q-validation": q_validation.KIND,
    "agreement": agreement.KIND,
    "design": design.KIND,
    "reports": reports.KIND,
}


def find_kind(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(
            f"There is no kind of run called {name}. The kinds are {listed(KINDS, 30)}."
        )
    return KINDS[name]
