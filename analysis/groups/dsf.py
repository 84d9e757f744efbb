"""Differential skill functioning: do groups of equal overall ability differ on a skill?"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.cdm.frozen import Frozen
from analysis.cdm.mastery import rates_by_group
from analysis.cdm.selection import Selection
from analysis.groups import dsf_findings
from analysis.groups.grouping import Grouping
from analysis.groups.matching import Covariates, Totals
from analysis.groups.published import published_tables
from analysis.groups.shifts import Shifts, find_shifts
from analysis.inference import LEVEL, holm
from analysis.names import absent, fold
from analysis.result import Result
from analysis.types import Floats, InputError, Progress, listed, no_progress


@dataclass(frozen=True)
class Study:
    """`hypotheses` names the group expected to be stronger on a skill. `advice` is by skill."""

    groups: Grouping
    covariates: Covariates
    hypotheses: Mapping[str, str] = field(default_factory=dict)
    advice: Mapping[str, str] = field(default_factory=dict)
    weights: Floats | None = None


def analyse_dsf(
    frozen: Frozen,
    data: Selection,
    mastery: pd.DataFrame,
    study: Study,
    progress: Progress = no_progress,
) -> Result:
    """`mastery` has the reported probabilities of every examinee in `data.responses`."""
    began, skills = time.perf_counter(), data.qmatrix.skills
    if len(skills) < 2:
        raise InputError(
            "DSF sets a skill against the other skills, and this calibration has only one. Its"
            " Groups page shows how the groups differ."
        )
    if unknown := absent(study.hypotheses, skills):
        raise InputError(
            f"A hypothesis names {listed(unknown)}. The skills are {listed(skills, 16)}."
        )
    expected = {fold(skill): study.groups.find(name) for skill, name in study.hypotheses.items()}
    names, compared = study.groups.names, study.groups.codes >= 0
    groups, own = study.groups.codes[compared], mastery[skills][compared]
    tables = {"examinees": study.groups.table}
    progress(0.05, "Running the published regressions")
    totals, scored = Totals(data.responses), ~data.responses.pretest
    total, purified = totals(scored)[compared], []
    for skill in skills:
        others = scored.copy()
        others[scored] = data.full_qmatrix.entries[:, data.full_qmatrix.skills.index(skill)] == 0
        purified.append(np.where(others.any(), totals(others)[compared], np.nan))
    terms, columns = study.covariates.terms, study.covariates.columns[compared]
    tables["published"], tables["coefficients"] = published_tables(
        own, total, purified, groups, names, Covariates(terms, columns, columns)
    )
    labels = pd.Series(pd.Categorical.from_codes(groups, pd.Index(names)), own.index)
    tables["mastery_by_group"] = rates_by_group(own, labels)
    tables["by_score"] = _by_score(own, labels, total)

    known = compared & study.covariates.known
    if len(lost := np.setdiff1d(groups, study.groups.codes[known])):
        raise InputError(f"Nobody in {names[lost[0]]} has a value of every covariate.")
    found = find_shifts(
        frozen,
        data.answers[known[data.rows]],
        study.groups.codes[known],
        study.covariates.banded[known],
        own[known[compared]].notna().groupby(study.groups.codes[known]).any().to_numpy(),
        (np.ones(len(known)) if study.weights is None else study.weights)[known],
        lambda: progress(0.5, "Testing each skill on latent mastery"),
    )
    tables["dsf"], tables["effects"] = _verdicts(
        found, skills, names, tables["published"], expected
    )
    scores = pd.Series(total).groupby(groups)
    tables["abilities"] = pd.DataFrame(
        {
            "group": names,
            "examinees": scores.size(),
            "mean_total": scores.mean(),
            "sd_total": scores.std(),
            "mean_ability": found.means,
            "sd_ability": found.spreads,
        }
    )
    summary = {
        "examinees": int(compared.sum()),
        "without_covariate": int((compared & ~known).sum()),
        "groups": len(names),
        "reference": names[0],
        "skills": len(skills),
        "flagged": int(tables["dsf"]["flagged"].sum()),
        "stages": 1 + bool(terms),
        "compute_seconds": time.perf_counter() - began,
    }
    return Result(
        summary,
        dsf_findings.findings(summary, tables, study.advice),
        study.groups.caveats() + dsf_findings.caveats(summary, tables),
        tables,
    )


def _by_score(mastery: pd.DataFrame, labels: pd.Series, total: Floats) -> pd.DataFrame:
    """Per group, total score and skill: examinees, and their mean probability of mastery."""
    grouped = mastery.groupby([labels.rename("group"), total.round()], observed=True)
    table = grouped.mean().rename_axis(["group", "total"]).rename_axis(columns="skill")
    long = pd.Series(table.stack(), name="mean_probability").reset_index()
    long.insert(2, "examinees", np.repeat(grouped.size().to_numpy(), mastery.shape[1]))
    return long.astype({"group": str})


def _verdicts(
    found: Shifts,
    skills: list[str],
    names: list[str],
    published: pd.DataFrame,
    expected: Mapping[str, int],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    adjusted = holm(found.p_value)
    flagged, z = adjusted < LEVEL, np.nan_to_num(found.shifts / found.errors)
    largest = np.abs(z).argmax(axis=0)
    differs = flagged & (
        (found.effects[1] * found.effects[2] > 0) | (np.arange(len(z))[:, None] == largest)
    )
    unmet = "no test: a group answered no item on this skill, or on any other"
    effects = pd.DataFrame(
        {
            "skill": np.repeat(skills, len(z)),
            "group": np.tile(names[1:], len(skills)),
            "shift": found.shifts.T.ravel(),
            "se": found.errors.T.ravel(),
            **{
                name: 100 * values.T.ravel()
                for name, values in zip(("points", "low", "high"), found.effects, strict=True)
            },
            "flagged": differs.T.ravel(),
            "note": np.where(np.isnan(found.shifts.T.ravel()), unmet, ""),
        }
    )
    last = published.query("matching == 'total' and test == 'uniform'").drop_duplicates(
        "skill", keep="last"
    )
    outcomes = []
    for place, skill in enumerate(skills):
        group, signs = expected.get(fold(skill)), np.sign(z[:, place]) * differs[:, place]
        if (
            group is None
            or np.isnan(found.shifts[group - 1 if group else slice(None), place]).all()
        ):
            outcomes.append(
                ("" if group is None else names[group], "not tested" * (group is not None))
            )
            continue
        agreeing = signs[group - 1] > 0 if group else (signs < 0).any() and not (signs > 0).any()
        outcomes.append((names[group], "supported" if agreeing else "not supported"))
    chosen = effects.iloc[np.arange(len(skills)) * len(z) + largest]
    table = pd.DataFrame(
        {
            "skill": skills,
            "chi_square": found.chi_square,
            "df": found.df,
            "p_value": found.p_value,
            "p_holm": adjusted,
            "flagged": flagged,
            **{name: chosen[name].to_numpy() for name in ("group", "points", "low", "high")},
            "anchor": found.anchors,
            "published_p_value": last["p_value"].to_numpy(),
            "published_flagged": last["p_value"].to_numpy() < LEVEL,
            "expected_stronger": [outcome[0] for outcome in outcomes],
            "hypothesis": [outcome[1] for outcome in outcomes],
            "note": np.where(found.df == 0, unmet, ""),
        }
    )
    return table.assign(disagreement=dsf_findings.disagreements(table)), effects
