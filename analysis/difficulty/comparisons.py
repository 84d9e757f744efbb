"""One-way ANOVA, Bonferroni's comparisons and Pearson's chi-square, for any grouping."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, stdtr

Row = dict[str, Any]
DESCRIPTION = ["count", "mean", "sd", "minimum", "maximum"]
TEST = ["test", "statistic", "df", "residual_df", "p_value", "effect_size"]
PAIR = ["difference", "se", "t", "bonferroni_p_value"]


@dataclass(frozen=True)
class Comparison:
    """A row per `group`, the overall test, and a row per `group` and `other`."""

    groups: list[Row]
    test: Row
    pairs: list[Row]


def compare_means(values: "pd.Series[Any]", by: "pd.Series[Any]") -> Comparison:
    """The effect size is eta squared. Pairs use the ANOVA's pooled variance."""
    known = (values.notna() & by.notna()).to_numpy()
    codes, names = pd.factorize(by[known], sort=True)
    parts = [values.to_numpy(float)[known][codes == number] for number in range(len(names))]
    groups: list[Row] = [
        {
            "group": name,
            "count": len(own),
            "mean": own.mean(),
            "minimum": own.min(),
            "maximum": own.max(),
        }
        | ({"sd": own.std(ddof=1)} if len(own) > 1 else {"note": "one value has no SD"})
        for name, own in zip(names, parts, strict=True)
    ]
    freedom = len(codes) - len(parts)
    if len(parts) < 2:
        return Comparison(groups, {"note": "fewer than two groups have values"}, [])
    if not any(np.ptp(own) for own in parts):
        return Comparison(groups, {"note": "nothing varies within the groups"}, [])
    within = sum(own.var() * len(own) for own in parts)
    between = max(np.concatenate(parts).var() * len(codes) - within, 0)
    ratio = between / (len(parts) - 1) / (within / freedom)
    found = (
        "F",
        ratio,
        len(parts) - 1,
        freedom,
        fdtrc(len(parts) - 1, freedom, ratio),
        between / (between + within),
    )
    pairs = []
    for one, other in itertools.combinations(groups, 2):
        gap = one["mean"] - other["mean"]
        error = np.sqrt(within / freedom * (1 / one["count"] + 1 / other["count"]))
        p_value = min(len(parts) * (len(parts) - 1) * stdtr(freedom, -abs(gap) / error), 1)
        numbers = dict(zip(PAIR, (gap, error, gap / error, p_value), strict=True))
        pairs.append({"group": one["group"], "other": other["group"]} | numbers)
    return Comparison(groups, dict(zip(TEST, found, strict=True)), pairs)


def compare_shares(values: "pd.Series[Any]", by: "pd.Series[Any]") -> Comparison:
    """A row per group and `category`. The effect size is Cramer's V."""
    (kind, kinds), (group, names) = pd.factorize(values, sort=True), pd.factorize(by, sort=True)
    counts = np.zeros((len(names), len(kinds)), int)
    np.add.at(counts, (group, kind), 1)
    groups = [
        {"group": name, "category": category, "count": count, "share": count / row.sum()}
        for name, row in zip(names, counts, strict=True)
        for category, count in zip(kinds, row, strict=True)
    ]
    if min(counts.shape) < 2:
        return Comparison(groups, {"note": "fewer than two groups or categories"}, [])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    value, freedom = (
        ((counts - expected) ** 2 / expected).sum(),
        (len(names) - 1) * (len(kinds) - 1),
    )
    size = np.sqrt(value / counts.sum() / (min(counts.shape) - 1))
    test = dict(
        zip(TEST, ("chi-square", value, freedom, np.nan, chdtrc(freedom, value), size), strict=True)
    )
    note = "chi-square has no residual df" + "; small counts make p rough" * bool(
        expected.min() < 5
    )
    return Comparison(groups, test | {"note": note}, [])


def as_table(rows: list[Row], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*columns, "note"])
    texts = [name for name in ("test", "note") if name in table]
    return table.astype(dict.fromkeys(texts, object)).fillna(dict.fromkeys(texts, ""))
