"""Suggestions for a Q-matrix from the data."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.rules import pattern_label
from analysis.evaluation.fitted import Fitted
from analysis.qmatrices.searches import (
    Evidence,
    StepwiseWald,
    bits,
    by_likelihood,
    by_pvaf,
    predicted_cut,
)
from analysis.result import Result
from analysis.types import InputError, Progress, counted, listed, no_progress

MOST_SKILLS, _MOST_ROUNDS, _MOST_PVAF_ROWS = 12, 15, 100_000

Refit = Callable[[QMatrix], Fitted]
"""Calibrates the same responses on another Q-matrix."""


@dataclass(frozen=True)
class Options:
    """`method` is "likelihood", "pvaf" or "wald". `cut` is the PVAF to pass; None predicts it."""

    method: str = "likelihood"
    cut: float | None = 0.95
    iterate: bool = True


def _with_masks(fitted: Fitted, masks: list[int]) -> QMatrix:
    """The whole Q-matrix, with these skills for the calibrated items."""
    data = fitted.setup.data
    full, entries = data.full_qmatrix, data.full_qmatrix.entries.copy()
    measured = [full.skills.index(skill) for skill in data.qmatrix.skills]
    for column, mask in zip(data.columns, masks, strict=True):
        entries[full.items.index(data.responses.items[column]), measured] = (
            mask >> np.arange(len(measured)) & 1
        )
    return replace(full, entries=entries)


def _round(
    evidence: Evidence, options: Options, report: Callable[[], None]
) -> tuple[list[int], dict[tuple[int, int], float]]:
    """Each item's proposed skills, and the changes' p-values. No skill loses its last item."""
    cut, masks = options.cut or predicted_cut(evidence.fitted), list(evidence.masks)
    p_values: dict[tuple[int, int], float] = {}
    wald = StepwiseWald(evidence) if options.method == "wald" else None
    columns = evidence.fitted.setup.data.columns
    for item in np.flatnonzero(np.bincount(columns)[columns] == 1).tolist():
        report()
        if options.method == "likelihood":
            proposed, p_value = by_likelihood(evidence, item)
            p_values |= {(item, skill): p_value for skill in bits(proposed ^ masks[item])}
        else:
            proposed = wald(item, cut) if wald else by_pvaf(evidence, item, cut)
        elsewhere = int(np.bitwise_or.reduce(np.delete(masks, item)))
        masks[item] = proposed | (masks[item] & ~elsewhere)
    return masks, p_values


def validate(
    fitted: Fitted, options: Options, refit: Refit, progress: Progress = no_progress
) -> Result:
    """With `iterate`, the model is refitted on each round's proposal until one repeats."""
    began, q = time.perf_counter(), fitted.setup.data.qmatrix
    if not 1 < len(q.skills) <= MOST_SKILLS:
        raise InputError(
            f"Suggestions need from 2 to {MOST_SKILLS} skills, and the calibration has"
            f" {len(q.skills)}."
        )
    first = evidence = Evidence(fitted)
    visited = [first.masks]
    p_values: dict[tuple[int, int], float] = {}
    for number in range(_MOST_ROUNDS if options.iterate else 1):
        if number:
            evidence = Evidence(refit(_with_masks(fitted, visited[-1])))
        report = partial(progress, 1 - 0.7**number, f"Trying other skills, round {number + 1}")
        masks, found = _round(evidence, options, report)
        p_values |= found
        settled = masks in visited
        visited.append(masks)
        if settled:
            break
    suggested = _with_masks(fitted, visited[-1])
    tables = {
        "suggested_qmatrix": suggested.table(),
        "suggestions": _suggestions(first, visited[-1], p_values),
        **_pvaf_tables(first, visited[-1]),
    }
    changes = tables["suggestions"]
    summary = {
        "method": options.method,
        "cut": options.cut or predicted_cut(fitted),
        "rounds": len(visited) - 1,
        "suggestions": len(changes),
        "items_changed": changes["item"].nunique(),
        "compute_seconds": time.perf_counter() - began,
    }
    findings = ["The data suggest no change to the Q-matrix."]
    if len(changes):
        findings = [
            (
                f"The data suggest {counted(len(changes), 'change')} to the Q-matrix, on"
                f" {listed(changes['item'].unique())}."
            ),
            "Data cannot tell why. Accept a change only if it makes sense when you read the item.",
        ]
    return Result(summary, findings, _caveats(fitted, visited, options), tables)


def _caveats(fitted: Fitted, visited: list[list[int]], options: Options) -> list[str]:
    data, notes = fitted.setup.data, []
    if options.iterate and visited[-1] != visited[-2]:
        notes.append(
            "The search did not settle on one Q-matrix, so some suggestions are close calls."
        )
    if len(data.answers) < 500:
        notes.append(
            f"With {counted(len(data.answers), 'examinee')}, a skill that an item needs often fails"
            " to show. Doubt each removal."
        )
    if any(rule.terms != "saturated" for rule in fitted.setup.model.items.rules):
        notes.append(
            "The suggestions assume G-DINA. Under this calibration's simpler rule, an added skill"
            " may fit worse."
        )
    if len(fitted.shares) < 2 ** len(data.qmatrix.skills):
        notes.append(
            "Under a hierarchy, a skill adds nothing beside one that requires it, and so its"
            " removal is suggested."
        )
    if untested := [*data.partial_credit(), *data.left_out]:
        notes.append(
            "There is no suggestion for items with partial credit or outside the calibration:"
            f" {listed(untested)}."
        )
    return notes


def _suggestions(
    evidence: Evidence, masks: list[int], p_values: dict[tuple[int, int], float]
) -> pd.DataFrame:
    data = evidence.fitted.setup.data
    rows: list[tuple[object, ...]] = []
    for item in np.argsort(data.columns, kind="stable").tolist():
        now, proposed = evidence.masks[item], masks[item]
        before, after = (evidence.pvaf[mask][item] for mask in (now, proposed))
        for skill in bits(now ^ proposed):
            adding, text = proposed >> skill & 1, ""
            if (p := p_values.get((item, skill))) is not None:
                shown = "p < 0.0001" if p < 1e-4 else f"p = {p:.3f}"
                text = (
                    f"The answers {'depend' if adding else 'do not clearly depend'} on this skill"
                    f" ({shown}). "
                )
            text += f"The item's PVAF is {before:.2f} now, and {after:.2f} as suggested."
            rows.append(
                (
                    len(rows) + 1,
                    data.qmatrix.items[item],
                    data.qmatrix.skills[skill],
                    adding,
                    before,
                    after,
                    text,
                )
            )
    return pd.DataFrame(
        rows,
        columns=["number", "item", "skill", "suggested", "pvaf_now", "pvaf_suggested", "evidence"],
    )


def _pvaf_tables(evidence: Evidence, suggested: list[int]) -> dict[str, pd.DataFrame]:
    """`mesa` has each item's best set of every size, and its present and suggested sets."""
    q, pvaf = evidence.fitted.setup.data.qmatrix, evidence.pvaf
    masks, values = np.array(list(pvaf)), np.array(list(pvaf.values()))
    order = np.argsort(evidence.fitted.setup.data.columns, kind="stable")
    sizes, rows = np.bitwise_count(masks), []
    for item in order:
        best = [
            int(masks[sizes == size][values[sizes == size, item].argmax()])
            for size in np.unique(sizes)
        ]
        for mask in sorted(
            {*best, evidence.masks[item], suggested[item]},
            key=lambda each: (each.bit_count(), pvaf[each][item]),
        ):
            skills = ", ".join(q.skills[skill] for skill in bits(mask))
            marks = (mask in best, mask == evidence.masks[item], mask == suggested[item])
            rows.append(
                (
                    q.items[item],
                    pattern_label(mask, len(q.skills)),
                    skills,
                    pvaf[mask][item],
                    *marks,
                )
            )
    tables = {
        "mesa": pd.DataFrame(
            rows,
            columns=[
                "item",
                "pattern",
                "skills",
                "pvaf",
                "best_of_its_size",
                "current",
                "suggested",
            ],
        )
    }
    if values.size <= _MOST_PVAF_ROWS:
        labels = [pattern_label(mask, len(q.skills)) for mask in pvaf]
        columns = {
            "item": np.repeat(np.array(q.items)[order], len(masks)),
            "pattern": labels * len(order),
            "pvaf": values.T[order].ravel(),
        }
        tables["pvaf"] = pd.DataFrame(columns)
    return tables
