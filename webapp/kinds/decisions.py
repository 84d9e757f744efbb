"""Scales, levels and decisions on a fitted test; and new examinees scored on one."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.names import absent, natural
from analysis.result import Result
from analysis.subscores.methods import METHODS
from analysis.subscores.standards import ForGroup, Standards, spelt
from analysis.types import InputError, Progress, listed
from webapp.imports.dataset import variables_of
from webapp.kinds import decision_pages
from webapp.kinds.base import Inputs, Kind
from webapp.kinds.decision_options import DecisionOptions
from webapp.options import DEFAULT_SEED
from webapp.runs.snapshot import NO_VALUE, find_variable, groups
from webapp.runs.stored import Stored

if TYPE_CHECKING:
    from analysis.subscores.reporting import Reporter

Unknown = dict[str, list[str]]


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


def _values(roster: pd.DataFrame, variable: str) -> list[str]:
    return sorted(groups(roster, find_variable(roster, variable)).unique(), key=natural)


def unknown_groups(inputs: Inputs, standards: Standards, known: pd.DataFrame) -> Unknown:
    """Values with no row of their own that are empty, or not in the `known` roster.

    The rows for everyone may be the wrong standard for these examinees.
    """
    unknown = {}
    for name in sorted({row.variable for row in standards.grouped}):
        try:
            own = _values(inputs.data.roster, name)
        except InputError as error:
            raise InputError(
                f"The cuts or weights vary by {name}. {error} Add a column for it to the"
                " responses, or to a table of examinees."
            ) from error
        named = [value for row in standards.grouped if row.variable == name for value in row.values]
        usual = [value for value in _values(known, name) if value != NO_VALUE]
        unknown[name] = absent(own, [*named, *usual])
    return unknown


def group_variables(inputs: Inputs, unknown: Unknown) -> dict[str, NDArray[Any]]:
    """The variables by which cuts and weights vary."""
    from analysis.subscores.judging import UNKNOWN_GROUP

    return {
        name: np.where(np.isin(own := inputs.variable(name), values), UNKNOWN_GROUP, own)
        for name, values in unknown.items()
    }


def note_unknown(result: Result, unknown: Unknown) -> Result:
    result.summary["unknown_groups"] = unknown
    result.caveats.extend(
        f"Cuts or weights vary by {name}, which is empty or new for some examinees:"
        f" {listed(values)}. They get nothing that depends on it. Correct their {name}, or set"
        " levels and rules on this result."
        for name, values in unknown.items()
        if values
    )
    return result


def check_groups(inputs: Inputs, standards: Standards, earlier: Sequence[ForGroup] = ()) -> None:
    """A new row for a value that nobody has is most likely misspelt."""
    roster, known = inputs.data.roster, {row.group for row in earlier}
    for row in (row for row in standards.grouped if row.group not in known):
        values = _values(roster, row.variable)
        for value in row.values:
            spelt(value, values, f"value of {row.variable}")


def _report(
    inputs: Inputs,
    reporter: "Reporter",
    known: pd.DataFrame,
    rng: np.random.Generator,
    progress: Progress,
) -> Result:
    from analysis.subscores import reporting

    began, unknown = time.perf_counter(), unknown_groups(inputs, reporter.standards, known)
    variables = group_variables(inputs, unknown)
    result = reporting.score(reporter, inputs.responses, variables, rng, progress)
    note_unknown(result, unknown)
    return replace(
        result, summary=result.summary | {"compute_seconds": time.perf_counter() - began}
    )


def score(inputs: Inputs, fitted: Stored, progress: Progress) -> Result:
    """New examinees on a stored fit, with its method, scales, cuts and rules.

    Profiles hold the fit's arrays without its tables, so only the arrays are read.
    """
    from analysis.subscores.reporting import Reporter

    reporter, rng = Reporter.from_arrays(fitted.arrays), np.random.default_rng(DEFAULT_SEED)
    return _report(inputs, reporter, fitted.roster, rng, progress)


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
    return _report(inputs, reporter, inputs.data.roster, rng, progress)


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
