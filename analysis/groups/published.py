"""The published test of DSF: logistic regression of the mastery decision on score and group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from analysis.groups.logistic import Comparison, Regression, cells, compare, effect_size, tally
from analysis.groups.matching import Covariates
from analysis.types import Floats, Integers

MATCHINGS = {
    "total": "the total score",
    "purified": "the score on the items that do not need the skill",
    "profile": "the profile of the other skills",
}
_FEWEST_IN_PROFILE, _MOST_PROFILES = 10, 64
_TESTS = [
    "skill", "matching", "stage", "test", "examinees", "deviance_without", "deviance_with",
    "chi_square", "df", "p_value", "r2_gain", "effect_size", "note",
]  # fmt: skip
_COEFFICIENTS = [
    "skill", "matching", "stage", "model", "term", "coefficient", "se", "wald", "p_value",
    "odds_ratio",
]  # fmt: skip


def _profile(decisions: Integers, skill: int) -> Floats:
    """Each examinee's profile on the other skills; NaN where it is rare or says nothing."""
    others = np.delete(decisions, skill, axis=1) + 1
    profile = pd.factorize(others @ 3 ** np.arange(others.shape[1]))[0]
    masters, rest = (np.bincount(profile, decisions[:, skill] == value) for value in (1, 0))
    sizes = (masters + rest) * ((masters > 0) & (rest > 0))
    kept = (sizes >= _FEWEST_IN_PROFILE) & ((-sizes).argsort().argsort() < _MOST_PROFILES)
    return np.where(kept[profile], profile, np.nan)


def _coefficients(fit: Regression, terms: list[str]) -> Iterator[tuple[Any, ...]]:
    for term, value, error in zip([*terms, "constant"], fit.coefficients, fit.errors, strict=True):
        if term and error > 0:
            wald = (value / error) ** 2
            yield term, value, error, wald, chdtrc(1, wald), np.exp(min(value, 700))


def _stage(
    outcome: Integers,
    score: Floats,
    by_profile: bool,
    groups: Integers,
    names: list[str],
    covariates: Covariates | None,
) -> Iterator[tuple[str, int, Comparison | str, list[str]]]:
    """The uniform and the non-uniform test, each with its examinees and the names of its terms."""
    extra = covariates.columns if covariates else np.empty((len(score), 0))
    rows = np.flatnonzero((outcome >= 0) & np.isfinite(score) & ~np.isnan(extra).any(axis=1))
    cell, example = cells(score[rows], groups[rows], *extra[rows].T)
    counts, example = tally(cell, outcome[rows], len(example)), rows[example]
    present = np.unique(groups[example])
    if len(present) < 2 or present[0] != 0:
        yield "uniform", len(rows), "too few examinees can be matched across the groups", []
        return
    own, members = score[example, None], 1.0 * (groups[example, None] == present[1:])
    matched = 1.0 * (own == np.unique(own)[1:]) if by_profile else own
    terms = [""] * matched.shape[1] if by_profile else ["score"]
    terms += [
        *(covariates.terms if covariates else []),
        *(f"group: {names[n]}" for n in present[1:]),
    ]
    base = np.hstack([matched, extra[example]])
    yield "uniform", len(rows), compare(base, members, counts), terms
    if not by_profile:
        crossed = [f"score by {names[n]}" for n in present[1:]]
        test = compare(np.hstack([base, members]), members * own, counts)
        yield "non-uniform", len(rows), test, terms + crossed


def published_tables(
    mastery: pd.DataFrame,
    total: Floats,
    purified: list[Floats],
    groups: Integers,
    names: list[str],
    covariates: Covariates,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tests and their coefficients. Stage 2 has the covariates in every model."""
    decisions = np.where(mastery.isna(), -1, mastery > 0.5)
    tests, coefficients = [], []
    for place, skill in enumerate(mastery.columns):
        scores = (total, purified[place], _profile(decisions, place))
        for matching, score in zip(MATCHINGS, scores, strict=True):
            for stage, extra in enumerate([None, covariates][: 1 + bool(covariates.terms)], 1):
                where = (skill, matching, stage)
                for name, count, test, terms in _stage(
                    decisions[:, place], score, matching == "profile", groups, names, extra
                ):
                    if isinstance(test, str):
                        tests.append((*where, name, count, *[np.nan] * 6, "", f"no test: {test}"))
                        continue
                    tests.append(
                        (
                            *where, name, count, test.simpler.deviance, test.fuller.deviance,
                            test.chi_square, test.df, test.p_value, test.r2_gain,
                            effect_size(test.r2_gain), "Firth's correction" * test.firth,
                        )
                    )  # fmt: skip
                    models = {"with group": test.fuller, "without group": test.simpler}
                    for model, fit in (
                        models if name == "uniform" else {name: test.fuller}
                    ).items():
                        coefficients += [(*where, model, *row) for row in _coefficients(fit, terms)]
    return pd.DataFrame(tests, columns=_TESTS), pd.DataFrame(coefficients, columns=_COEFFICIENTS)
