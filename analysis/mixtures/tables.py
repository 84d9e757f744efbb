"""A solution as labelled tables and headline values."""

import time
from typing import Any

import numpy as np
import pandas as pd

from analysis.mixtures import findings
from analysis.mixtures.candidates import Candidates
from analysis.mixtures.choices import BETWEEN, Choices
from analysis.mixtures.membership import Solution, choose, counts_by, membership_table, z_scores
from analysis.mixtures.spurious import REASONS
from analysis.result import Result
from analysis.types import InputError

USUAL_CHOICES = Choices()


def classify(
    candidates: Candidates,
    scores: pd.DataFrame,
    choices: Choices = USUAL_CHOICES,
    decisions: "pd.Series[Any] | None" = None,
) -> Result:
    """Place any examinees on a stored solution. Columns that it does not use are ignored."""
    return _place(choose(candidates, choices), scores, decisions)


def describe(
    candidates: Candidates,
    scores: pd.DataFrame,
    choices: Choices = USUAL_CHOICES,
    decisions: "pd.Series[Any] | None" = None,
) -> Result:
    """The search, and the default or a picked solution, for the scores that were searched."""
    solution = choose(candidates, choices)
    placed, table = _place(solution, scores, decisions), candidates.table(solution.place)
    summary = placed.summary | {
        "compute_seconds": candidates.seconds + placed.summary["compute_seconds"],
        "log_likelihood": float(candidates.log_likelihoods[solution.place]),
        "parameters": int(table["parameters"].iloc[solution.place]),
        "default_solution": solution.place == candidates.pick(),
        "timed_out": candidates.timed_out,
    }
    return Result(
        summary,
        findings.solution_findings(solution, table) + placed.findings,
        findings.search_caveats(solution, table) + placed.caveats,
        placed.tables | {"candidates": table},
        placed.arrays,
    )


def _place(solution: Solution, scores: pd.DataFrame, decisions: "pd.Series[Any] | None") -> Result:
    began, candidates, choices = time.perf_counter(), solution.candidates, solution.choices
    if not len(scores):
        raise InputError("The table of scores has no examinees. Add a row for each.")
    z = z_scores(solution, scores)
    membership = membership_table(solution, z, decisions)
    note = "note_on_scores" if "note" in z else "note"
    z[note] = np.where(z.isna().any(axis=1), "A blank is a missing score.", "")
    tables = {
        "membership": membership,
        "z_scores": z,
        "profiles": _profiles(solution, membership),
        "profile_means": _means(solution),
    }
    if decisions is not None:
        tables["by_decision"] = counts_by(membership, membership["decision"], "decision")
    summary = {
        "groups": choices.groups,
        "model": choices.model,
        "bic": float(candidates.bics[solution.place]),
        "spurious": bool(candidates.spurious[solution.place]),
        "threshold": choices.threshold,
        "scores": solution.scores,
        "examinees": len(membership),
        "assessed": int(membership["group"].count()),
        "fitted": candidates.examinees,
        "between": int((membership["profile"] == BETWEEN).sum()),
        "compute_seconds": time.perf_counter() - began,
    }
    return Result(
        summary,
        [findings.placement_finding(solution, membership)],
        findings.solution_caveats(solution, tables["profiles"])
        + findings.examinee_caveats(solution, tables),
        tables,
        candidates.to_arrays() | choices.to_arrays(),
    )


def _profiles(solution: Solution, membership: pd.DataFrame) -> pd.DataFrame:
    """`size` and `placed` count the examinees given. All else is the solution's own."""
    candidates, mixture, names = solution.candidates, solution.mixture, solution.names
    verdicts = candidates.verdicts[solution.place, : len(names)]
    means = mixture.means * candidates.deviations + candidates.centres
    return pd.DataFrame(
        {
            "group": np.arange(len(names)) + 1,
            "profile": names,
            "proposed_name": solution.proposed,
            "size": membership["nearest"].value_counts().reindex(names, fill_value=0).to_numpy(),
            "placed": membership["profile"].value_counts().reindex(names, fill_value=0).to_numpy(),
            "share": mixture.shares,
            "level": mixture.means.mean(axis=1),
            "level_sd": mixture.level_spreads,
            **{f"mean_{score}": means[:, n] for n, score in enumerate(solution.scores)},
            **{f"z_{score}": mixture.means[:, n] for n, score in enumerate(solution.scores)},
            "generalised_variance": candidates.generalised_variances(solution.place),
            "spurious": verdicts > 0,
            "note": [REASONS[verdict] for verdict in verdicts],
        }
    )


def _means(solution: Solution) -> pd.DataFrame:
    """A row per group and score, for the profile plot."""
    candidates, mixture = solution.candidates, solution.mixture
    groups, scores = mixture.means.shape
    spreads = np.sqrt(np.einsum("gii->gi", mixture.covariances))
    return pd.DataFrame(
        {
            "group": np.repeat(np.arange(groups) + 1, scores),
            "profile": np.repeat(solution.names, scores),
            "score": solution.scores * groups,
            "mean": (mixture.means * candidates.deviations + candidates.centres).ravel(),
            "sd": (spreads * candidates.deviations).ravel(),
            "z_mean": mixture.means.ravel(),
            "z_sd": spreads.ravel(),
        }
    )
