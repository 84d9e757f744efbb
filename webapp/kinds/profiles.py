"""Proficiency profiles: the search, the user's choices after it, and new examinees placed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.mixtures.choices import Choices
from analysis.mixtures.models import MODELS
from analysis.names import absent, fold
from analysis.result import Result
from analysis.types import InputError, Progress, listed
from webapp.kinds import decisions, profile_pages, profile_scores, raters
from webapp.kinds.base import Inputs, Kind
from webapp.kinds.profile_options import SEARCH, WHO, ProfileOptions, advice_key, with_texts
from webapp.kinds.profile_scores import PREFIX, Basis
from webapp.runs.stored import Stored

if TYPE_CHECKING:
    from analysis.mixtures.candidates import Candidates

_MOST_VALUES, _FEW_VALUES, _BANDS = 2000, 30, 5
_CLEARED = "The earlier names and advice were for another solution, so they are cleared."


def _restore(run: Stored) -> "tuple[Candidates, Choices]":
    from analysis.mixtures.candidates import Candidates

    own = {
        name.removeprefix(PREFIX): a for name, a in run.arrays.items() if name.startswith(PREFIX)
    }
    return Candidates.from_arrays(own), Choices.from_arrays(own)


def _by_variable(membership: pd.DataFrame, roster: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A variable with many numbers is cut into bands. One that all but names people is skipped."""
    from analysis.mixtures.membership import counts_by

    tables = []
    for name in names:
        values = roster[name].iloc[membership.index]
        numbers, count = pd.to_numeric(values, errors="coerce"), values.nunique()
        coded = any(word in fold(name) for word in ("school", "class", "id", "code"))
        if count > _FEW_VALUES and not coded and (numbers.notna() == (values != "")).all():
            band = numbers.groupby((numbers.rank(method="min", pct=True) * _BANDS - 1e-9) // 1)
            ends = [band.transform(end).dropna().map("{:g}".format) for end in ("min", "max")]
            values = ends[0] + " to " + ends[1]
        elif count > min(max(_FEW_VALUES, len(values) / 2), _MOST_VALUES):
            continue
        tables.append(counts_by(membership, values))
        tables[-1].insert(0, "variable", name)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _completed(result: Result, basis: Basis, inputs: Inputs) -> Result:
    """With the scores that the profiles rest on, and the model that gave those."""
    used, arrays = result.summary["scores"], result.arrays
    spelling = {fold(name): name for name in basis.scores.columns}
    order = [name for name in basis.scores.columns if not absent([name], used)]
    places = [[spelling[fold(name)] for name in used].index(name) for name in order]
    tables = result.tables | {"scores": basis.scores}
    tables |= basis.tables or profile_scores.plain_report(
        basis.scores[order], arrays["centres"][places], arrays["deviations"][places]
    )
    by_variable = _by_variable(tables["membership"], inputs.data.roster, inputs.data.variables)
    tables |= {"by_variable": by_variable} if len(by_variable) else {}
    summary = result.summary | {
        "scores": [used[place] for place in places],
        "atypical": int(tables["membership"]["atypical"].sum()),
        "scores_provisional": basis.provisional,
        "provisional": basis.provisional or result.summary["spurious"],
    }
    own = {PREFIX + name: array for name, array in arrays.items()}
    notes = basis.caveats(used) + result.caveats
    return Result(summary, result.findings, notes, tables, basis.arrays | own)


def _chosen(candidates: "Candidates", before: Choices, options: Mapping[str, Any]) -> Choices:
    """Names and advice go by group number, so another solution starts without them."""
    choices = replace(before, threshold=options.get("threshold", before.threshold))
    if "groups" in options or "model" in options:
        place = candidates.pick(options.get("groups"), options.get("model"))
        groups, model = int(candidates.groups[place]), str(candidates.models[place])
        if (groups, model) != (before.groups, before.model):
            general = [entry for entry in before.advice if not isinstance(entry.profile, int)]
            choices = Choices(groups, model, choices.threshold, advice=general)
    return with_texts(choices, options)


def _split(inputs: Inputs) -> tuple[Stored | None, Basis]:
    """The earlier solution, if any, and the scores."""
    earlier = [run for run in inputs.parents if run.kind == "profiles"]
    sources = [run for run in inputs.parents if run.kind != "profiles"]
    if len(earlier) > 1 or len(sources) > 1:
        raise InputError("Profiles start from one run with scores, one with profiles, or both.")
    if not inputs.parents:
        return None, profile_scores.of_table(inputs)
    basis = profile_scores.of_run(inputs, (sources or earlier)[0])
    if earlier and not (
        basis.scores.equals(earlier[0].table("scores"))
        and inputs.parents[-1].roster["id"].equals(inputs.parents[0].roster["id"])
    ):
        raise InputError(
            "Those profiles were found on other scores or examinees. Search anew, or place new"
            " examinees on them by scoring."
        )
    return next(iter(earlier), None), basis


def _columns(scores: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    wanted = options.get("columns", list(scores.columns))
    if unknown := absent(wanted, scores.columns):
        raise InputError(f"There is no score {listed(unknown)}, only {listed(scores.columns, 30)}.")
    return scores[[name for name in scores if not absent([str(name)], wanted)]]


def check(inputs: Inputs, options: dict[str, Any]) -> tuple[Stored | None, Basis]:
    from analysis.mixtures.membership import choose
    from analysis.mixtures.sample import prepare

    earlier, basis = _split(inputs)
    if not earlier:
        prepare(_columns(basis.scores, options))
        with_texts(Choices(), options)
    elif fixed := [name for name in ("columns", *SEARCH) if name in options]:
        raise InputError(f"Changing {listed(fixed)} needs a new search. Start from the scores.")
    else:
        candidates, before = _restore(earlier)
        choose(candidates, _chosen(candidates, before, options))
    return earlier, basis


def compute(
    inputs: Inputs, options: dict[str, Any], rng: np.random.Generator, progress: Progress
) -> Result:
    from analysis.mixtures.search import Options, search, warm_up
    from analysis.mixtures.tables import describe

    earlier, basis = check(inputs, options)
    if earlier:
        candidates, before = _restore(earlier)
        candidates = replace(candidates, seconds=0.0)
    else:
        progress(0, "Loading the engine")
        warm_up()
        given = {name: options[name] for name in SEARCH if name in options}
        given["models"] = tuple(m for m in MODELS if m.lower() in options.get("models", m.lower()))
        scores = _columns(basis.scores, options)
        candidates, before = search(scores, Options(**given), rng, progress), Choices()
    choices = _chosen(candidates, before, options)
    result = describe(candidates, basis.scores, choices, basis.decisions)
    moved = (choices.groups, choices.model) != (before.groups, before.model)
    if moved and (before.names or any(isinstance(e.profile, int) for e in before.advice)):
        result.caveats.insert(0, _CLEARED)
    return _completed(result, basis, inputs)


def score(inputs: Inputs, fitted: Stored, progress: Progress) -> Result:
    """Ratings or responses are first scored on the model that the solution rests on."""
    from analysis.mixtures.tables import classify

    scored = Result({}, [], [], {})
    if raters.fitted_rubric(fitted) and inputs.data.ratings is not None:
        scored = raters.score(inputs, fitted, progress)
    elif "choices" in fitted.arrays and inputs.data.items:
        scored = decisions.score(inputs, fitted, progress)
    basis = profile_scores.of_result(scored) if scored.tables else profile_scores.of_table(inputs)
    candidates, choices = _restore(fitted)
    if scored.tables:
        names = [*basis.scores.columns, *absent(candidates.names.tolist(), basis.scores.columns)]
        basis = replace(basis, scores=basis.scores.reindex(columns=names))
    placed = _completed(classify(candidates, basis.scores, choices, basis.decisions), basis, inputs)
    seconds = scored.summary.get("compute_seconds", 0) + placed.summary["compute_seconds"]
    return Result(
        scored.summary | placed.summary | {"compute_seconds": seconds},
        scored.findings + placed.findings,
        scored.caveats + placed.caveats,
        placed.tables | scored.tables,
        placed.arrays,
    )


def _editor(run: Stored, values: Mapping[str, Any]) -> dict[str, Any]:
    """A card per profile with its advice by decision: the run's, or what the user last sent."""
    choices, found = _restore(run)[1], profile_pages.decisions_of(run)
    entries = {advice_key(entry): entry for entry in choices.advice}
    outcomes = dict.fromkeys(["", *found[:_FEW_VALUES], *(e.decision for e in choices.advice)])
    sent: dict[str, dict[str, str]] = {
        n: values[n] if isinstance(values[n], dict) else {} for n in ("labels", "advice", "courses")
    }

    def rows(who: object) -> list[dict[str, str]]:
        keys = {f"{who}/{outcome}" if outcome else str(who): outcome for outcome in outcomes}
        return [
            {
                "key": key,
                "decision": outcome,
                "advice": sent["advice"].get(key, entries[key].text if key in entries else ""),
                "courses": sent["courses"].get(key, entries[key].courses if key in entries else ""),
            }
            for key, outcome in keys.items()
        ]

    cards = [
        row
        | {
            "label": sent["labels"].get(str(row["group"]), choices.names.get(row["group"], "")),
            "rows": rows(row["group"]),
        }
        for row in profile_pages.profile_rows(run)
    ]
    titles = ("Everyone", "Between profiles", "Not assessed")
    others = [{"title": title, "rows": rows(who)} for title, who in zip(titles, WHO, strict=True)]
    others[-1]["rows"] = rows("not assessed")[:1]
    return {"cards": cards + others, "figure": profile_pages.profile_plot(run)}


def _start(inputs: Inputs, values: Mapping[str, Any]) -> dict[str, Any]:
    earlier, basis = _split(inputs)
    return _editor(earlier, values) if earlier else {"columns": list(basis.scores.columns)}


KIND = Kind(
    title=lambda _options: "Proficiency profiles",
    options=ProfileOptions,
    compute=compute,
    roles=("scores",),
    parents=("raters", "subscores", "decisions", "scoring", "profiles"),
    either=True,
    several_parents=True,
    lasting=("threshold",),
    check=check,
    score=score,
    start_context=_start,
    choices={"models": MODELS},
    is_long=lambda _snapshot, examinees, _options: examinees > 5000,
    sections={
        "profiles": profile_pages.SECTIONS["profiles"],
        "solutions": profile_pages.SOLUTIONS,
        **profile_pages.SECTIONS,
        "examinees": profile_pages.EXAMINEES,
    },
    tables=profile_pages.TABLES,
)
