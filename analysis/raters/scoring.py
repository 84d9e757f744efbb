"""New ratings on a stored calibration. Only raters that it does not know are estimated."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.names import absent, fold
from analysis.raters.abilities import estimate
from analysis.raters.decisions import Standard
from analysis.raters.design import encode, raters_of
from analysis.raters.examinees import examinee_tables
from analysis.raters.findings import data_caveats, findings, headline
from analysis.raters.frozen import Frozen
from analysis.raters.likelihood import Likelihood, Tree
from analysis.raters.mode import covariance_root, find_mode
from analysis.raters.model import INTERVAL, Layout
from analysis.raters.raters import rater_tables
from analysis.raters.ratings import Ratings, apply_filters, rater_subsets
from analysis.result import EXAMINEE, Result
from analysis.types import Floats, InputError, Progress, counted, listed, no_progress, within

_NEW_DRAWS = 2000


def _matched(ratings: Ratings, fit: Frozen) -> Ratings:
    """With names spelled as in the calibration, and checked against its rubric."""
    frame, facets = ratings.frame, fit.facets
    tasks = list(frame["task"].unique())
    if len(tasks) == len(facets.tasks) == 1 and "" in tasks + facets.tasks:
        frame = frame.assign(task=facets.tasks[0])
    for column, known in (
        ("rater", facets.raters),
        ("task", facets.tasks),
        ("subscale", fit.rubric.names),
    ):
        spelling = {fold(name): name for name in known}
        names = {name: spelling.get(fold(name), name) for name in frame[column].unique()}
        frame = frame.assign(**{column: frame[column].map(names)})
    modelled = frame[frame["subscale"].isin(facets.subscales)]
    if unknown := absent(modelled["task"].unique(), facets.tasks):
        raise InputError(
            f"The calibration does not know the task {listed(t or '(unnamed)' for t in unknown)}:"
            f" it has {listed(t or 'one unnamed task' for t in facets.tasks)}. Use those names, or"
            " calibrate again with the new task."
        )
    return Ratings(frame, ratings.examinees, fit.rubric)


def _with_raters(fit: Frozen, new: dict[str, bool]) -> Frozen:
    """New raters join the layout as average ones."""

    def widened(values: Floats, fill: float = 0.0) -> Floats:
        *rest, severity, discrimination = Layout(fit.facets).split(values)
        added = np.full((*values.shape[:-1], len(new)), fill)
        return np.concatenate([*rest, severity, added, discrimination, added + 1], axis=-1)

    raters, anonymous = [*fit.facets.raters, *new], [*fit.facets.anonymous, *new.values()]
    facets = replace(fit.facets, raters=raters, anonymous=anonymous)
    return replace(
        fit,
        facets=facets,
        means=widened(fit.means),
        thinned=widened(fit.thinned),
        bounds=widened(fit.bounds, np.nan),
    )


def _estimate_raters(
    fit: Frozen, frame: pd.DataFrame, new: list[str], rng: np.random.Generator, progress: Progress
) -> Frozen:
    """The normal approximation at the mode, with all other parameters at their means."""
    theirs = frame[frame[EXAMINEE].isin(frame[EXAMINEE][frame["rater"].isin(new)])]
    tree = Tree(fit.facets, encode(theirs, fit.facets)[0], merge=True)
    likelihood, free = Likelihood(tree, fit.grid), np.zeros(len(fit.means), bool)
    for part in tree.layout.parts[-2:]:
        free[part] = np.isin(fit.facets.raters, new)
    is_log = np.arange(2 * len(new)) >= len(new)
    spreads = np.where(is_log, fit.priors.log_discrimination, fit.priors.severity)

    def constrain(positions: Floats) -> Floats:
        return np.exp(positions, out=positions.copy(), where=is_log)

    def density(position: Floats) -> tuple[float, Floats]:
        progress(0.1, "Estimating new raters")
        values = fit.means.copy()
        values[free] = constrain(position)
        value, gradient = likelihood(values)
        pull = position / spreads**2
        return (
            value - pull @ position / 2,
            gradient[free] * np.where(is_log, values[free], 1) - pull,
        )

    mode = find_mode(density, np.zeros(len(spreads)), np.diag(spreads) / 4)
    steps = rng.standard_normal((_NEW_DRAWS // 2, len(mode))) @ covariance_root(density, mode)
    draws = constrain(mode + np.stack([steps, -steps], axis=1).reshape(_NEW_DRAWS, -1))
    means, thinned, bounds = fit.means.copy(), fit.thinned.copy(), fit.bounds.copy()
    means[free], thinned[:, free] = draws.mean(axis=0), draws[: len(thinned)]
    bounds[:, free] = np.quantile(draws, INTERVAL, axis=0)
    return replace(fit, means=means, thinned=thinned, bounds=bounds)


def _caveats(fit: Frozen, frame: pd.DataFrame, new: list[str]) -> list[str]:
    notes = ["The calibration was provisional, and so are these scores."] * fit.provisional
    if apart := [r for subset in rater_subsets(frame) if set(subset) <= set(new) for r in subset]:
        notes.append(
            f"No examinee links {listed(apart)} to a calibrated rater. Their severity assumes that"
            " their examinees are as able as those of the calibration."
        )
    unseen = [
        f"{score:g} on {name}"
        for name, used in zip(fit.facets.subscales, fit.facets.categories, strict=True)
        for score in sorted(set(frame["score"][frame["subscale"] == name].unique()) - set(used))
    ]
    if unseen:
        notes.append(
            f"The calibration never saw {listed(unseen)}. Such a rating is merged with the nearest"
            " score that it saw, the lower of two equally near."
        )
    return notes


def score(
    arrays: Mapping[str, NDArray[Any]],
    ratings: Ratings,
    standard: Standard,
    rng: np.random.Generator,
    progress: Progress = no_progress,
    first_attempts: bool = True,
) -> Result:
    """An examinee whose raters are all known gets the same result alone and in any batch."""
    began, stored = time.perf_counter(), Frozen.from_arrays(arrays)
    standard.check(stored.rubric)
    data = apply_filters(_matched(ratings, stored), first_attempts)
    modelled = data.frame[data.frame["subscale"].isin(stored.facets.subscales)]
    if modelled.empty:
        raise InputError(f"There is no rating of {listed(stored.facets.subscales)}.")
    added = {r: a for r, a in raters_of(modelled).items() if r not in stored.facets.raters}
    fit, new = _with_raters(stored, added), [r for r, anonymous in added.items() if not anonymous]
    if new:
        fit = _estimate_raters(fit, modelled, new, rng, progress)
    abilities = estimate(fit, data.frame, within(progress, 0.2, 1))
    tables = examinee_tables(fit, data, abilities, standard)
    tables |= rater_tables(fit, data.frame, abilities)
    tables["raters"]["new"] = tables["raters"]["rater"].isin(new)
    summary: dict[str, Any] = headline(tables) | {
        "new_raters": len(new),
        "provisional": fit.provisional,
        "compute_seconds": time.perf_counter() - began,
    }
    scored = f"The stored rater model scored {counted(summary['assessed'], 'examinee')}." + (
        f" It estimated {counted(len(new), 'new rater')}: {listed(new)}." if new else ""
    )
    caveats = _caveats(fit, modelled, new) + data_caveats(fit, data, tables)
    return Result(summary, [scored, *findings(summary, tables)], caveats, tables)
