"""Difficulty regressed on features, with items nested in passages."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from analysis.difficulty.bank import LEVELS, Bank
from analysis.difficulty.mixed import Mixed, Nesting
from analysis.difficulty.selection import COLLINEAR, NO_GAIN, choose
from analysis.difficulty.terms import Terms, inflation
from analysis.inference import LEVEL, holm
from analysis.names import absent
from analysis.types import Flags, Floats, Progress

FOLDS = 10


@dataclass(frozen=True)
class Regression:
    features: list[str]
    reasons: dict[str, str]
    terms: Terms
    design: Floats
    fit: Mixed


def regress(bank: Bank, named: list[str], rows: Flags | None = None) -> Regression:
    """Chooses the features, from `named` if any, and fits them to the items in `rows`."""
    rows = np.ones(len(bank.items), bool) if rows is None else rows
    features, outcome = (
        bank.features.loc[rows, named or absent(bank.levels, bank.spare)],
        bank.difficulty[rows],
    )
    nesting = Nesting(bank.passage[rows], bank.noise[rows])
    kept, reasons = choose(features, outcome, nesting, bool(named))
    reasons |= {name: "not chosen" for name in bank.levels if name not in features}
    terms = Terms.of(features[kept])
    design = terms.design(features)
    return Regression(kept, reasons, terms, design, nesting.fit(design, outcome))


def term_table(bank: Bank, terms: Terms) -> pd.DataFrame:
    features = list(terms.table["feature"])
    return pd.DataFrame(
        {
            "term": terms.names,
            "feature": ["", *features],
            "level": ["", *(bank.levels[name] for name in features)],
            "reference": ["", *terms.table["reference"]],
        }
    )


def regression_table(bank: Bank, model: Regression) -> pd.DataFrame:
    """A coefficient is in logits of difficulty per unit of its term.

    Holm's adjustment also counts the features that were tried and not selected.
    """
    fit, slopes = model.fit, model.design[:, 1:]
    half, t = stdtrit(fit.freedom, 1 - LEVEL / 2) * fit.errors, fit.coefficients / fit.errors
    p_values = 2 * stdtr(fit.freedom, -np.abs(t))
    tried = np.ones(list(model.reasons.values()).count(NO_GAIN))
    return term_table(bank, model.terms).assign(
        coefficient=fit.coefficients,
        se=fit.errors,
        low=fit.coefficients - half,
        high=fit.coefficients + half,
        t=t,
        df=fit.freedom,
        p_value=p_values,
        adjusted_p_value=np.r_[np.nan, holm(np.r_[p_values[1:], tried])[: slopes.shape[1]]],
        per_sd=np.r_[np.nan, fit.coefficients[1:] * slopes.std(axis=0, ddof=1)],
        vif=np.r_[np.nan, inflation(slopes)],
        note=["the intercept is not a feature", *[""] * slopes.shape[1]],
    )


def variance_table(bank: Bank, model: Regression) -> pd.DataFrame:
    """Each level's share of the variance of true difficulty, alone, uniquely and overall.

    What a set of levels explains is the fall in the two residual variances. `share` averages a
    level's gain over the orders in which the levels can enter (Shapley's value).
    """
    nesting, level_of = Nesting(bank.passage, bank.noise), term_table(bank, model.terms)["level"]
    subsets = [
        frozenset(each) for size in range(4) for each in itertools.combinations(LEVELS, size)
    ]
    left = {
        subset: nesting.fit(model.design[:, level_of.isin(["", *subset])], bank.difficulty).residual
        for subset in subsets
    }
    explained = {subset: max(1 - value / left[subsets[0]], 0) for subset, value in left.items()}
    rows = []
    for level in LEVELS:
        gains = {
            each: explained[each | {level}] - explained[each]
            for each in subsets
            if level not in each
        }
        share = sum(gain / (3 * math.comb(2, len(each))) for each, gain in gains.items())
        offered = sum(own == level for own in bank.levels.values())
        used = sum(bank.levels[name] == level for name in model.features)
        shares = (share, gains[subsets[0]], gains[subsets[-1] - {level}])
        weighed = used or any(
            bank.levels[name] == level and reason in (NO_GAIN, COLLINEAR)
            for name, reason in model.reasons.items()
        )
        note = "none was tried in the regression" if offered else "no feature of this level"
        found = np.maximum(shares, 0) if weighed else [np.nan] * 3
        rows.append((level, offered, used, *found, "" if weighed else note))
    table = pd.DataFrame(
        rows, columns=["level", "features", "used", "share", "alone", "unique", "note"]
    )
    if (total := table["share"].sum()) > 0:
        table["share"] *= explained[subsets[-1]] / total
    return table


def cross_validate(bank: Bank, named: list[str], progress: Progress) -> pd.DataFrame:
    """Each item's prediction by a model that was chosen and fitted without its passage.

    `baseline` is the mean difficulty of the items that the model saw.
    """
    fold = bank.passage % FOLDS
    predicted, baseline = np.zeros((2, len(fold)))
    for number in range(fold.max() + 1):
        progress(number / (fold.max() + 1), "Predicting passages that were left out")
        out = fold == number
        baseline[out] = predicted[out] = bank.difficulty[~out].mean()
        if len(np.unique(bank.passage[~out])) > 1:
            model = regress(bank, named, ~out)
            predicted[out] = model.terms.design(bank.features[out]) @ model.fit.coefficients
    columns = {
        "fold": fold + 1,
        "difficulty": bank.difficulty,
        "predicted": predicted,
        "baseline": baseline,
    }
    return pd.DataFrame({"item": bank.items.index, **columns})
