"""A calibration as labelled tables and headline values."""

import math
from typing import Any

import numpy as np
import pandas as pd

from analysis.cdm.calibration import Calibration
from analysis.cdm.findings import caveats, findings, prior_dominates
from analysis.cdm.frozen import Steps
from analysis.cdm.items import PRIOR_GUESS, PRIOR_SLIP
from analysis.cdm.linking import own_scale
from analysis.cdm.mastery import (
    USUAL_CUTS,
    WEAK_GAP,
    Cuts,
    class_table,
    examinee_tables,
    item_table,
    skill_table,
)
from analysis.cdm.posterior import MOST_CELLS
from analysis.cdm.rules import RULES, pattern_label
from analysis.cdm.specification import PRIOR_EXAMINEES
from analysis.result import Result

_BOUNDARY = 1e-4


def describe(fit: Calibration, cuts: Cuts = USUAL_CUTS) -> Result:
    """A fit that did not converge has no tables, so that nothing can be read off it."""
    classes, found = fit.structure.classes, fit.estimate
    if not found.converged:
        advice = "Try a simpler model, fewer skills, or the weak prior."
        failure = f"The fit did not converge in {found.steps:,} steps, so there are no diagnoses."
        return Result(_summary(fit), [failure, advice], [failure], {})
    tables = examinee_tables(fit.data, classes, fit.diagnoses)
    tables["skills"] = skill_table(fit.data, tables["mastery"], fit.shares @ classes, cuts)
    tables["classes"] = class_table(
        fit.data.qmatrix.skills, classes, fit.shares, fit.diagnoses.best_class
    )
    edges = fit.items.edges
    tables["items"] = item_table(fit.data, found.success[edges[:-1]], found.success[edges[1:] - 1])
    rules = dict(zip(fit.data.qmatrix.items, (rule.label for rule in fit.items.rules), strict=True))
    tables["items"].insert(2, "rule", tables["items"]["item"].map(rules).fillna(""))
    tables["success_probabilities"], tables["parameters"] = _item_parameters(fit)
    tables["starts"] = pd.DataFrame(
        {
            "start": np.arange(len(found.start_deviances)) + 1,
            "deviance_above_best": np.array(found.start_deviances) - min(found.start_deviances),
        }
    )
    if fit.items.prior_answers:
        tables["priors"] = _priors(fit)
    if len(fit.setup.groups) > 1:
        rates = pd.DataFrame(
            found.proportions @ classes,
            pd.Index(fit.setup.groups, name="group"),
            fit.data.qmatrix.skills,
        )
        tables["group_rates"] = rates.reset_index().melt(
            "group", var_name="skill", value_name="mastery_rate"
        )
    arrays = {
        "success": found.success,
        "proportions": found.proportions,
        "classes": classes,
        "structure": found.structure_parameters,
        "shares": fit.shares,
        "draws": fit.draws,
        "rules": np.array([list(RULES)[list(RULES.values()).index(r)] for r in fit.items.rules]),
    } | Steps.to_arrays(fit.data)
    summary = _summary(fit) | {"cuts": list(cuts)} | own_scale(found.success, fit.data)
    sentences, notes = findings(fit, tables), caveats(fit, tables)
    if link := fit.options.link:
        summary |= link.scale_of(fit.data, fit.items)
        sentences.append(link.sentence(summary, fit.data))
    return Result(summary, sentences, notes, tables, arrays)


def _summary(fit: Calibration) -> dict[str, Any]:
    found, examinees = fit.estimate, len(fit.data.answers)
    return {
        "model": fit.options.model,
        "monotone": fit.options.monotone,
        "structure": fit.structure.name,
        "prior": "weak" if fit.items.prior_answers else "none",
        "examinees": len(fit.data.rows),
        "assessed": examinees,
        "groups": len(fit.setup.groups),
        "items": len(set(fit.data.columns)),
        "skills": len(fit.data.full_qmatrix.skills),
        "deviance": found.deviance,
        "parameters": fit.parameters,
        "aic": found.deviance + 2 * fit.parameters,
        "bic": found.deviance + math.log(examinees) * fit.parameters,
        "converged": found.converged,
        "em_steps": found.steps,
        "starts": len(found.start_deviances),
        "starts_agreeing": fit.starts_agreeing,
        "starts_agreed": fit.starts_agreeing == len(found.start_deviances),
        "weak_gap": WEAK_GAP,
        "provisional": prior_dominates(fit),
        "compute_seconds": fit.seconds,
    }


def _item_parameters(fit: Calibration) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The probability of success per pattern of an item's own skills, and the item's effects."""
    found, estimates, qmatrix = fit.estimate, fit.item_estimates, fit.data.qmatrix
    missing = "the data do not determine it"
    if estimates.covariance is None:
        missing = f"not computed for more than {MOST_CELLS:,} success probabilities"
    reasons = np.select(
        [
            np.isfinite(fit.items.held),
            (found.cell_examinees < 0.5) & (not fit.items.prior_answers),
            np.minimum(found.success, 1 - found.success) < _BOUNDARY,
            np.isnan(estimates.success_errors),
        ],
        [
            "it is fixed as an anchor",
            "hardly anyone has this mix of skills",
            "the estimate is at 0 or 1",
            missing,
        ],
        "",
    )
    notes = [reason and f"no standard error: {reason}" for reason in reasons.tolist()]
    errors = np.where(reasons == "", estimates.success_errors, np.nan)

    cells, effects = [], []
    for item in np.argsort(fit.data.columns, kind="stable"):
        name, rule, first = qmatrix.items[item], fit.items.rules[item], fit.items.edges[item]
        own = [qmatrix.skills[skill] for skill in fit.items.skills[item]]
        cell_of = first + rule.cells(len(own))
        for pattern in sorted(range(len(cell_of)), key=int.bit_count):
            cell = cell_of[pattern]
            if not fit.items.reachable[cell]:
                continue
            held = ", ".join(skill for bit, skill in enumerate(own) if pattern >> bit & 1)
            label = pattern_label(pattern, len(own))
            cells.append(
                (name, label, held or "none", found.success[cell], errors[cell], notes[cell])
            )
        joint = " or " if rule.terms == "any" else " and "
        for term, subset in enumerate(rule.subsets(len(own))):
            error = estimates.effect_errors[item][term]
            note = f"no standard error: {missing}" if np.isnan(error) else ""
            note = notes[first] if np.isfinite(fit.items.held[first]) else note
            value = estimates.effects[item][term]
            if not fit.items.main_effects_only(item):
                # Such an effect is a contrast of its own cell and those below it.
                mask = sum(1 << bit for bit in subset)
                below = [cell_of[each] for each in range(mask + 1) if each & mask == each]
                note = note or next(filter(None, (notes[cell] for cell in below)), "")
                if not fit.items.reachable[below].all():
                    value, note = np.nan, "the hierarchy rules out a mix of skills that it needs"
            effect = joint.join(own[bit] for bit in subset) or "intercept"
            effects.append((name, effect, rule.link, value, np.nan if note else error, note))
    return (
        pd.DataFrame(
            cells, columns=["item", "pattern", "skills_mastered", "probability", "se", "note"]
        ),
        pd.DataFrame(effects, columns=["item", "effect", "link", "estimate", "se", "note"]),
    )


def _priors(fit: Calibration) -> pd.DataFrame:
    weight = f"{fit.items.prior_answers:g} answers per parameter"
    rows = [
        ("Chance of success with none of an item's skills", f"{PRIOR_GUESS:.2f}", weight),
        ("Chance of success with all of an item's skills", f"{1 - PRIOR_SLIP:.2f}", weight),
        ("Chance of success with some of an item's skills", "evenly between those", weight),
        (
            "Number of skills mastered",
            "every number equally common",
            f"{PRIOR_EXAMINEES:g} examinees",
        ),
    ]
    return pd.DataFrame(rows, columns=["quantity", "prior_guess", "weighs_as_much_as"])
