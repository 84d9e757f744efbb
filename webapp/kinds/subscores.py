"""Domain subscores by four methods."""

from typing import Any

import numpy as np

from analysis.result import Result
from analysis.subscores.methods import MODELS
from analysis.subscores.standards import Standards
from analysis.types import InputError, Progress
from webapp.kinds import decision_pages, decisions, irt_pages, subscore_pages
from webapp.kinds.base import Inputs, Kind
from webapp.kinds.decision_options import StandardsOptions
from webapp.options import Choice, Names
from webapp.runs.snapshot import Snapshot, find_variable

_USUAL_GROUPS, _USUAL_VARIABLES, _MOST_GROUPS = 15, 10, 500


class SubscoreOptions(StandardsOptions):
    model = Choice(MODELS, default="gpcm")
    domains = Choice(("auto", "items", "qmatrix"), default="auto")
    by = Names(default=list)


def _domain_of(snapshot: Snapshot, source: str) -> dict[str, str]:
    """The items' own domains if they have any, and otherwise the Q-matrix's."""
    from analysis.subscores.domains import from_qmatrix

    own = {key.item: key.domain for key in snapshot.keys if key.domain}
    if source == "qmatrix" and not snapshot.qmatrix:
        raise InputError("There is no complete Q-matrix to take the domains from.")
    if snapshot.qmatrix and (source == "qmatrix" or (source == "auto" and not own)):
        return from_qmatrix(snapshot.qmatrix)
    return own


def _split_by(inputs: Inputs, named: list[str]) -> list[str]:
    """The named variables, and unasked those with few values."""
    roster = inputs.data.roster.iloc[inputs.responses.examinees]
    asked = [find_variable(roster, name) for name in named]
    if crowded := [name for name in asked if roster[name].nunique() > _MOST_GROUPS]:
        raise InputError(f"{crowded[0]} has over {_MOST_GROUPS} values, too many to be groups.")
    usual = [name for name in inputs.data.variables if 1 < roster[name].nunique() <= _USUAL_GROUPS]
    return list(dict.fromkeys(asked + usual[:_USUAL_VARIABLES]))


def compute(
    inputs: Inputs, options: dict[str, Any], rng: np.random.Generator, progress: Progress
) -> Result:
    from analysis.subscores.analysis import Options, analyse_subscores
    from analysis.subscores.domains import Domains

    snapshot = inputs.snapshot
    minimums = {key.item: key.min_score for key in snapshot.keys if key.min_score}
    domains = Domains.assign(inputs.responses, _domain_of(snapshot, options["domains"]), minimums)
    standards = Standards.read(domains.names, options)
    decisions.check_groups(inputs, standards)
    unknown = decisions.unknown_groups(inputs, standards, inputs.data.roster)
    chosen = Options(
        options["model"],
        options.get("method", "auto"),
        options.get("min_reliability", Options.least_reliability),
        {name: inputs.variable(name) for name in _split_by(inputs, options["by"])},
        decisions.group_variables(inputs, unknown),
    )
    result = analyse_subscores(inputs.responses, domains, standards, chosen, rng, progress)
    return decisions.note_unknown(result, unknown)


KIND = Kind(
    title=lambda _options: "Domain subscores",
    options=SubscoreOptions,
    compute=compute,
    roles=("responses",),
    optional_roles=("qmatrix",),
    choices={"models": MODELS},
    score=decisions.score,
    is_long=lambda _snapshot, examinees, _options: examinees > 50_000,
    sections={
        "value": subscore_pages.VALUE,
        "methods": subscore_pages.METHODS_PAGE,
        "groups": subscore_pages.GROUPS,
        "items": irt_pages.ITEMS,
        "decisions": decision_pages.STANDARDS,
        "examinees": decision_pages.EXAMINEES,
    },
    tables=decision_pages.TABLES | subscore_pages.TABLES | irt_pages.TABLES,
)
