"""Scales, levels and decisions on a fitted test; and new examinees scored on one."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from analysis.names import natural
from analysis.result import Result
from analysis.subscores.methods import METHODS
from analysis.subscores.standards import ForGroup, Standards, spelt
from analysis.types import InputError, Progress
from webapp.imports.dataset import variables_of
from webapp.kinds import decision_pages
from webapp.kinds.base import Inputs, Kind
from webapp.kinds.decision_options import DecisionOptions
from webapp.options import DEFAULT_SEED
from webapp.runs.snapshot import find_variable, groups
from webapp.runs.stored import Stored

if TYPE_CHECKING:
    from analysis.subscores.reporting import Reporter

WITH_SUBSCORES = ("subscores", "decisions", "scoring")
_MOST_VALUES_OFFERED = 100


def _choices(run: Stored) -> dict[str, Any]:
    """The method and standards by which a run reports."""
    if "mirt" not in run.table_names:
        raise InputError("That run has no subscores. Start from one that has.")
    return json.loads(str(run.arrays["choices"]))


def restore(run: Stored) -> "Reporter":
    from analysis.subscores.reporting import Reporter

    _choices(run)
    return Reporter.from_arrays(run.arrays)


def group_variables(inputs: Inputs, standards: Standards) -> dict[str, NDArray[Any]]:
    """The variables by which cuts and weights vary."""
    return {name: inputs.variable(name) for name in {row.variable for row in standards.grouped}}


def check_groups(inputs: Inputs, standards: Standards, earlier: Sequence[ForGroup] = ()) -> None:
    """A new row for a value that nobody has is most likely misspelt."""
    roster, known = inputs.data.roster, {row.group for row in earlier}
    for row in (row for row in standards.grouped if row.group not in known):
        values = sorted(groups(roster, find_variable(roster, row.variable)).unique(), key=natural)
        for value in row.values:
            spelt(value, values, f"value of {row.variable}")


def _report(
    inputs: Inputs, reporter: "Reporter", rng: np.random.Generator, progress: Progress
) -> Result:
    from analysis.subscores import reporting

    began, variables = time.perf_counter(), group_variables(inputs, reporter.standards)
    result = reporting.score(reporter, inputs.responses, variables, rng, progress)
    return replace(
        result, summary=result.summary | {"compute_seconds": time.perf_counter() - began}
    )


def score(inputs: Inputs, fitted: Stored, progress: Progress) -> Result:
    """New examinees on a stored fit, with its method, scales, cuts and rules."""
    return _report(inputs, restore(fitted), np.random.default_rng(DEFAULT_SEED), progress)


def compute(
    inputs: Inputs, options: dict[str, Any], rng: np.random.Generator, progress: Progress
) -> Result:
    earlier, before = restore(inputs.parents[0]), _choices(inputs.parents[0])
    chosen = before | options
    standards = Standards.read(earlier.standards.domains, chosen)
    check_groups(inputs, standards, earlier.standards.grouped)
    reporter = replace(
        earlier,
        standards=standards,
        method=earlier.recommended if chosen["method"] == "auto" else chosen["method"],
        least_reliability=chosen["min_reliability"],
    )
    return _report(inputs, reporter, rng, progress)


def _editor(inputs: Inputs, values: Mapping[str, Any]) -> dict[str, Any]:
    """The earlier run's standards, or what the user last sent."""
    run = inputs.parents[0]
    state = _choices(run)
    for name in state.keys() & values.keys():
        if name in ("method", "min_reliability", "levels"):
            state[name] = values[name]
        else:
            with suppress(TypeError, ValueError):
                state[name] = json.loads(values[name])
    offered = {
        name: sorted(own, key=natural)
        for name in variables_of(run.roster)
        if len(own := groups(run.roster, name).unique()) <= _MOST_VALUES_OFFERED
    }
    editor = state | {"domains": list(run.table("mirt").columns), "variables": offered}
    return {"editor": editor, "methods": METHODS}


KIND = Kind(
    title=lambda _options: "Levels and decisions",
    options=DecisionOptions,
    compute=compute,
    parents=WITH_SUBSCORES,
    start_context=_editor,
    score=score,
    sections={"decisions": decision_pages.STANDARDS, "examinees": decision_pages.EXAMINEES},
    tables=decision_pages.TABLES,
)
