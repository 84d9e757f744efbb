"""Coefficient alpha, for complete tests and for booklets."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.responses import NOT_ADMINISTERED, Responses, distinct_rows
from analysis.types import Flags, Floats, Integers

_FEWEST_PER_BOOKLET = 10
_MOST_BOOKLETS = 200


@dataclass(frozen=True)
class Reliability:
    """Means over `booklets`, weighted by their examinees. NaN where no booklet gives a value."""

    alpha: float
    sem: float
    alpha_if_deleted: Floats
    booklets: pd.DataFrame


def pairwise_covariance(scores: Floats, counted: Flags) -> Floats:
    """Covariances over the examinees who count on both items; NaN with fewer than two."""
    items = scores.shape[1]
    products, sums, pairs = np.zeros((3, items, items))
    for first in range(0, len(scores), 2**14):
        block, seen = (
            scores[first : first + 2**14].astype(np.float64),
            counted[first : first + 2**14],
        )
        products += block.T @ block
        if seen.all():
            sums += block.sum(axis=0)[:, None]
            pairs += len(block)
        else:
            weights = seen.astype(np.float64)
            sums += block.T @ weights
            pairs += weights.T @ weights
    pairs[pairs < 2] = np.nan
    return np.asarray((products - sums * sums.T / pairs) / (pairs - 1))


def alpha(items: int, item_variance: Floats, total_variance: Floats) -> Floats:
    """k / (k - 1) (1 - sum of item variances / variance of the total) (Cronbach, 1951)."""
    usable = (total_variance > 1e-12) & (items > 1)
    return (
        items / max(items - 1, 1) * (1 - item_variance / np.where(usable, total_variance, np.nan))
    )


def booklet_covariances(responses: Responses) -> Iterator[tuple[int, Integers, Floats]]:
    """Each booklet's number of examinees, its items, and their covariances, the largest first."""
    given = (
        (responses.status != NOT_ADMINISTERED) & ~responses.pretest & responses.assessed[:, None]
    )
    if (given == given[0]).all():
        patterns, booklet_of, sizes = given[:1], np.zeros(len(given), int), np.array([len(given)])
    else:
        patterns, booklet_of, sizes = distinct_rows(given)
    fewest = min(_FEWEST_PER_BOOKLET, int(responses.assessed.sum()))
    for booklet in np.argsort(-sizes, kind="stable")[:_MOST_BOOKLETS]:
        if sizes[booklet] < fewest or not patterns[booklet].any():
            continue
        members = np.flatnonzero(booklet_of == booklet)
        counted = responses.counted[members]
        columns = np.flatnonzero(patterns[booklet] & (counted.sum(axis=0) > 1))
        covariance = pairwise_covariance(
            responses.scores[members].take(columns, axis=1), counted.take(columns, axis=1)
        )
        yield int(sizes[booklet]), columns, covariance


def reliability(responses: Responses) -> Reliability:
    rows = []
    deleted, weights = np.zeros((2, len(responses.items)))
    for size, columns, covariance in booklet_covariances(responses):
        own, total = np.diag(covariance), covariance.sum()
        value = float(alpha(len(columns), own.sum(), total))
        rows.append((size, len(columns), value, np.sqrt(total * (1 - min(value, 1)))))
        without = alpha(len(columns) - 1, own.sum() - own, total - 2 * covariance.sum(axis=1) + own)
        deleted[columns] += size * np.nan_to_num(without)
        weights[columns] += size * np.isfinite(without)
    table = pd.DataFrame(rows, columns=["examinees", "items", "alpha", "sem"])
    known = table.dropna()
    table.insert(0, "booklet", np.arange(len(table)) + 1)
    table["note"] = np.where(table["alpha"].isna(), "too few items, or totals do not vary", "")
    means = [
        float(np.average(known[name], weights=known["examinees"])) if len(known) else np.nan
        for name in ("alpha", "sem")
    ]
    return Reliability(means[0], means[1], deleted / np.where(weights > 0, weights, np.nan), table)
