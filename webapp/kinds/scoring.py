"""New examinees scored on an earlier fit, without refitting it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.names import absent, fold, mismatch
from analysis.responses import NOT_ADMINISTERED, OMITTED, distinct_rows
from analysis.result import Result
from analysis.types import InputError, Progress, listed
from webapp.imports.choices import CONTENTS
from webapp.imports.keys import ItemKey
from webapp.kinds import charts, decision_pages, mastery_pages, profile_pages, rater_pages
from webapp.kinds.base import Inputs, Kind, Section
from webapp.options import RunOptions
from webapp.runs.snapshot import Snapshot
from webapp.runs.stored import Stored

_FEWEST_IN_BOOKLET, _FEWEST_TO_DOUBT = 3, 10


def roles_for(fit: Stored) -> list[str]:
    """What new examinees can bring to be scored on it, the usual first."""
    rated = fit.kind == "raters" or "rater_model" in fit.arrays
    modelled = fit.kind != "profiles" or "choices" in fit.arrays
    usual = "ratings" if rated else "responses" if modelled else "scores"
    return list(dict.fromkeys([usual, *["scores"] * (fit.kind == "profiles")]))


def _role(inputs: Inputs) -> str:
    takes, held = roles_for(inputs.parents[0]), list(inputs.data.judged)
    held += ["responses"] * bool(inputs.data.items)
    if not (roles := [role for role in takes if role in held]):
        raise InputError(f"That fit scores {takes[0]}, and these examinees have {listed(held)}.")
    return roles[0]


def _on_fitted_terms(inputs: Inputs) -> Snapshot:
    """The fit's key, maxima, Q-matrix and booklets, so that no result depends on the batch."""
    fitted, own = inputs.parents[0].snapshot, inputs.snapshot
    if _role(inputs) != "responses":
        return own
    theirs, names = Inputs.of(inputs.parents[0]).responses, [key.item for key in fitted.keys]
    scored = [key.item for key in fitted.keys if key.use == "scored"]
    unknown, lacking = absent(inputs.data.items, names), absent(scored, inputs.data.items)
    if unknown and lacking:
        raise mismatch(unknown, "the new responses", lacking, "the fit")
    now = {fold(key.item): key for key in own.keys}
    if changed := [
        k.item
        for k in fitted.keys
        if k.use == "scored"
        and (new := now.get(fold(k.item)))
        and new.key
        and new.points().keys() != k.points().keys()
    ]:
        raise InputError(
            f"The key of {listed(changed)} is not the one that the fit was made with. Fit again"
            " with the new key, and score on that."
        )
    tops = dict(zip(theirs.items, theirs.max_scores.tolist(), strict=True))
    keys = [key if key.key else replace(key, max_score=tops.get(key.item)) for key in fitted.keys]
    patterns, _, counts = distinct_rows((theirs.status == NOT_ADMINISTERED)[theirs.assessed])
    booklets = patterns[(counts >= _FEWEST_IN_BOOKLET) & patterns.any(axis=1)]
    return replace(
        own,
        keys=[ItemKey(item, use="dropped") for item in unknown] + keys,
        qmatrix=fitted.qmatrix,
        qmatrix_name=fitted.qmatrix_name,
        blank=fitted.blank if own.blank == "auto" else own.blank,
        booklets=[np.array(theirs.items)[booklet].tolist() for booklet in booklets],
        descriptions=fitted.descriptions | own.descriptions,
        advice=fitted.advice | own.advice,
    )


def _check_blanks(inputs: Inputs) -> None:
    responses = inputs.responses
    if inputs.snapshot.blank != "auto" or responses.assessed.sum() < _FEWEST_TO_DOUBT:
        return
    skipped = (responses.status == OMITTED).any(axis=0) & ~responses.answered.any(axis=0)
    if empty := np.array(responses.items)[skipped & ~responses.pretest].tolist():
        raise InputError(
            f"Everyone left {listed(empty)} blank, which would count as wrong. If it was not given,"
            " leave its column out of the import. Otherwise choose the rule for blanks yourself."
        )


def _drift(run: Stored, _query: Mapping[str, Any]) -> dict[str, Any]:
    table = run.table("drift")
    traces = [
        {
            "type": "scatter",
            "mode": "markers+text" if flagged else "markers",
            "name": "drifted" if flagged else "steady",
            "x": charts.numbers(rows["expected"]),
            "y": charts.numbers(rows["observed"]),
            "text": charts.texts(rows["item"]),
            "textposition": "top center",
            "marker": {"size": 10, "color": colour, "symbol": charts.SYMBOLS[2 * flagged]},
            "hovertemplate": "%{text}: %{y:.0%}, expected %{x:.0%}<extra></extra>",
        }
        for flagged, colour in ((False, charts.BLUE), (True, charts.RED))
        if len(rows := table[(table["flagged"] == flagged) & table["observed"].notna()])
    ]
    diagonal = charts.rule(0, "x") | {"x1": 1, "yref": "y"}
    axes = {"xaxis": charts.share_axis("Expected"), "yaxis": charts.share_axis("Observed")}
    return {
        "table": table,
        "figure": traces and charts.figure(traces, 400, shapes=[diagonal], **axes),
    }


def scoring_on(fitted: Mapping[str, Kind]) -> Kind:
    """The kind that scores on a run of any of these, with those of their pages that it can fill."""

    def compute(
        inputs: Inputs, _options: dict[str, Any], _rng: np.random.Generator, progress: Progress
    ) -> Result:
        run = inputs.parents[0]
        score = fitted[run.kind].score
        assert score is not None
        if _role(inputs) != "responses":
            return score(inputs, run, progress)
        _check_blanks(inputs)
        result = score(inputs, run, progress)
        extra = absent(inputs.data.items, (key.item for key in run.snapshot.keys))
        notes = [f"Left out, because the fit does not have them: {listed(extra)}."] * bool(extra)
        return replace(result, caveats=result.caveats + notes)

    return Kind(
        title=lambda _options: "Scoring",
        options=RunOptions,
        compute=compute,
        prepare=_on_fitted_terms,
        roles=tuple(CONTENTS),
        parents=tuple(fitted),
        sections={
            "skills": mastery_pages.SKILLS,
            "groups": mastery_pages.GROUPS,
            "examinees": mastery_pages.EXAMINEES,
            "reported": replace(decision_pages.EXAMINEES, needs="mirt"),
            "standards": decision_pages.STANDARDS,
            **rater_pages.SECTIONS,
            "rated": rater_pages.EXAMINEES,
            **profile_pages.SECTIONS,
            "membership": replace(profile_pages.EXAMINEES, label="Placements"),
            "drift": Section("Drift", "runs/scoring/drift.html", _drift, "drift"),
        },
        tables={
            name: text
            for kind in reversed(list(fitted.values()))
            for name, text in kind.tables.items()
        }
        | {"drift": "Each item's proportion right, beside what the calibration expects"},
    )
