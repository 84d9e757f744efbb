"""Each feature by itself: by section, against difficulty and fit, and against bias."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from analysis.difficulty.bank import PASSAGE, Bank, is_category
from analysis.difficulty.comparisons import (
    DESCRIPTION,
    PAIR,
    TEST,
    Comparison,
    Row,
    as_table,
    compare_means,
    compare_shares,
)  # fmt: skip
from analysis.difficulty.mixed import Nesting
from analysis.difficulty.terms import Terms
from analysis.inference import holm
from analysis.types import Progress

OUTCOMES = ("difficulty", "infit", "outfit")
Tables = dict[str, pd.DataFrame]


def _by_group(bank: Bank, by: "pd.Series[Any]") -> list[tuple[Row, Comparison]]:
    found = []
    for name, level in bank.levels.items():
        units = bank.units(name, by)
        compare = compare_shares if is_category(units["value"]) else compare_means
        about = {"feature": name, "level": level, "unit": "passage" if level == PASSAGE else "item"}
        found.append((about, compare(units["value"], units["group"])))
    return found


def _group_tables(found: list[tuple[Row, Comparison]], prefix: str) -> Tables:
    about = ["feature", "level", "unit"]
    groups = [row | group for row, each in found for group in each.groups]
    return {
        f"{prefix}_means": as_table(
            [row for row in groups if "mean" in row], [*about, "group", *DESCRIPTION]
        ),
        f"{prefix}_counts": as_table(
            [row for row in groups if "share" in row],
            [*about, "group", "category", "count", "share"],
        ),
        f"{prefix}_tests": as_table([row | each.test for row, each in found], [*about, *TEST]),
    }


def by_section(bank: Bank) -> Tables:
    if "section" not in bank.items or bank.items["section"].isna().all():
        return {}
    sections = bank.items["section"]
    found = _by_group(bank, sections) + [
        (
            {"feature": name, "level": "outcome", "unit": "item"},
            compare_means(bank.items[name], sections),
        )
        for name in OUTCOMES
        if name in bank.items
    ]
    pairs = [row | pair for row, each in found for pair in each.pairs]
    tables = _group_tables(found, "section")
    return tables | {"section_pairs": as_table(pairs, ["feature", "group", "other", *PAIR])}


def by_bias(bank: Bank, progress: Progress) -> Tables:
    """Empty unless some items are biased and some are not."""
    if "biased" not in bank.items or bank.items["biased"].nunique() < 2:
        return {}
    biased = bank.items["biased"].astype(float)
    tables = _group_tables(_by_group(bank, biased.map({1: "biased", 0: "unbiased"})), "bias")
    nested = []
    for number, name in enumerate(bank.levels):
        progress(number / len(bank.levels), "Comparing biased and unbiased items")
        nested.append(_nested_p_value(bank, name, biased))
    tests = tables["bias_tests"].assign(
        nested_p_value=nested, adjusted_p_value=holm(np.array(nested))
    )
    return tables | {"bias_tests": _explained(tests)}


def with_outcomes(bank: Bank, progress: Progress) -> Tables:
    """Holm's adjustment is of the nested p-values, over all features of one outcome."""
    rows: dict[str, list[Row]] = {"correlations": [], "contrasts": [], "means": [], "pairs": []}
    outcomes = [name for name in OUTCOMES if name in bank.items]
    for turn, outcome in enumerate(outcomes):
        values, nested, own = bank.items[outcome].astype(float), [], []
        for number, (name, level) in enumerate(bank.levels.items()):
            progress(
                (turn + number / len(bank.levels)) / len(outcomes),
                f"Relating features to {outcome}",
            )
            feature, about = (
                bank.features[name],
                {"feature": name, "level": level, "outcome": outcome},
            )
            if is_category(feature):
                found = compare_means(values, feature)
                rows["means"] += [about | group for group in found.groups]
                rows["pairs"] += [about | pair for pair in found.pairs]
                rows["contrasts"].append(row := about | found.test)
            else:
                rows["correlations"].append(row := about | _correlate(feature, values))
            own.append(row)
            nested.append(_nested_p_value(bank, name, values))
        for row, plain, adjusted in zip(own, nested, holm(np.array(nested)), strict=True):
            row |= {"nested_p_value": plain, "adjusted_p_value": adjusted}
    keys, tested = ["feature", "level", "outcome"], ["nested_p_value", "adjusted_p_value"]
    linear = [*keys, "items", "pearson", "spearman", "p_value", *tested]
    return {
        "correlations": _explained(as_table(rows["correlations"], linear)),
        "contrasts": _explained(as_table(rows["contrasts"], [*keys, *TEST, *tested])),
        "contrast_means": as_table(rows["means"], [*keys, "group", *DESCRIPTION]),
        "contrast_pairs": as_table(rows["pairs"], [*keys, "group", "other", *PAIR]),
    }


def _explained(table: pd.DataFrame) -> pd.DataFrame:
    notes = table.pop("note")
    lacking = table["nested_p_value"].isna() & table["p_value"].notna()
    return table.assign(note=notes.mask(lacking, "too few passages for a nested test"))


def _correlate(feature: "pd.Series[Any]", outcome: "pd.Series[Any]") -> Row:
    pairs = pd.concat([feature, outcome], axis=1, ignore_index=True).dropna()
    if len(pairs) < 3 or pairs.nunique().min() < 2:
        return {"items": len(pairs), "note": "too few different values"}
    r, freedom = np.corrcoef(pairs.to_numpy().T)[0, 1], len(pairs) - 2
    return {
        "items": len(pairs),
        "pearson": r,
        "spearman": np.corrcoef(pairs.rank().to_numpy().T)[0, 1],
        "p_value": 2 * stdtr(freedom, -abs(r) * np.sqrt(freedom / max(1 - r * r, 1e-300))),
    }


def _nested_p_value(bank: Bank, name: str, outcome: "pd.Series[Any]") -> float:
    """Of the outcome's regression on this feature alone, with a passage residual."""
    known = (bank.features[name].notna() & outcome.notna()).to_numpy()
    feature, values = bank.features.loc[known, [name]], outcome.to_numpy(float)[known]
    if len(values) < 3 or not np.ptp(values):
        return np.nan
    design = Terms.of(feature).design(feature)
    nesting = Nesting(bank.passage[known], bank.noise[known] * (outcome.name == "difficulty"))
    if not 1 < design.shape[1] < len(values) or nesting.between(design) >= nesting.count:
        return np.nan
    return nesting.fit(design, values).p_value()
