"""The Wald test of DIF within the diagnostic model (Hou, de la Torre and Nandakumar, 2014)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from analysis.cdm.calibration import Options, calibrate
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.rules import pattern_label
from analysis.evaluation.items import pseudo_inverse
from analysis.groups.grouping import Grouping
from analysis.names import fold
from analysis.responses import NOT_ADMINISTERED, Responses
from analysis.types import InputError, Integers, Progress

_TESTS = ["item", "group", "wald_chi_square", "wald_df", "wald_p_value", "wald_note"]


def _split(
    responses: Responses, codes: Integers, sources: list[tuple[int, int]], names: list[str]
) -> Responses:
    """A column per item and group, which only that group answers. Group -1 is everyone."""
    columns, owners = np.array(sources).T
    foreign = (owners >= 0) & (codes[:, None] != owners)
    return replace(
        responses,
        items=names,
        scores=np.where(foreign, np.float32(0), responses.scores[:, columns]),
        status=np.where(foreign, np.int8(NOT_ADMINISTERED), responses.status[:, columns]),
        max_scores=responses.max_scores[columns],
        pretest=responses.pretest[columns],
        options={},
    )


def wald_tests(
    responses: Responses,
    qmatrix: QMatrix,
    groups: Grouping,
    anchors: Sequence[str],
    options: Options,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tests, and each group's success probabilities. `responses` holds only the groups.

    Each group has its own class shares, and its own parameters for every item but the anchors.
    """
    full, codes = qmatrix.for_responses(responses), groups.codes[groups.codes >= 0]
    shared, scored = set(map(fold, anchors)), np.flatnonzero(~responses.pretest).tolist()
    sources = [
        (column, group)
        for column in scored
        for group in ([-1] if fold(responses.items[column]) in shared else range(len(groups.names)))
    ]
    names = [f"{responses.items[column]} [{group}]" for column, group in sources]
    entries = full.entries[[scored.index(column) for column, _ in sources]]
    fit = calibrate(
        _split(responses, codes, sources, names),
        QMatrix(names, full.skills, entries),
        replace(options, groups=codes, joint_errors=True),
        rng,
        progress,
    )
    covariance, success = fit.item_estimates.covariance, fit.estimate.success
    if covariance is None or not fit.estimate.converged:
        raise InputError(
            "it has too many parameters" if covariance is None else "it did not converge"
        )
    steps = {source: np.flatnonzero(fit.data.columns == n) for n, source in enumerate(sources)}
    tests: list[tuple[object, ...]] = []
    curves = []
    for column in scored:
        item = responses.items[column]
        for group, name in enumerate(groups.names):
            own, theirs = (steps.get((column, each)) for each in (group, 0))
            if own is None or theirs is None:
                tests += [(item, name, np.nan, np.nan, np.nan, "an anchor")] * bool(group)
                continue
            for step in own[:1]:
                skills, chances = len(fit.items.skills[step]), success[fit.items.cells(step)]
                for pattern, cell in enumerate(fit.items.rules[step].cells(skills)):
                    curves.append((item, name, pattern_label(pattern, skills), chances[cell]))
            if not group:
                continue
            if not len(own) or not np.array_equal(fit.data.bounds[own], fit.data.bounds[theirs]):
                tests.append((item, name, *[np.nan] * 3, "the groups do not have the same scores"))
                continue
            one, other = (
                np.flatnonzero(np.isin(fit.items.item_of, each)) for each in (own, theirs)
            )
            contrast = np.hstack([np.eye(len(one)), -np.eye(len(one))])
            both, df = np.append(one, other), fit.items.parameter_counts[own].sum()
            variance = contrast @ covariance[np.ix_(both, both)] @ contrast.T
            # Main effects span fewer directions than there are cells.
            kept = np.linalg.eigh(variance)[1][:, -df:]
            difference = kept.T @ contrast @ success[both]
            statistic = difference @ pseudo_inverse(kept.T @ variance @ kept) @ difference
            tests.append((item, name, statistic, df, chdtrc(df, statistic), ""))
    return (
        pd.DataFrame(tests, columns=_TESTS),
        pd.DataFrame(curves, columns=["item", "group", "pattern", "probability"]),
    )
