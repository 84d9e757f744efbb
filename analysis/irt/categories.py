"""From points to the ordered categories of an item response model."""

import numpy as np

from analysis.types import Flags, Floats, Integers, listed

MOST_CATEGORIES = 11
_ROUNDING = 1e-4


def find_categories(points: Floats, counted: Flags) -> Floats:
    """The lowest score in each category, as (items, categories), padded with infinity.

    Each score that occurs is a category. Where there are too many, neighbours are merged.
    """
    floors = np.full((points.shape[1], MOST_CATEGORIES), np.inf)
    for row, column, seen in zip(floors, points.T, counted.T, strict=True):
        given = column[seen]
        values = np.unique(np.unique(given).astype(float).round(4))
        if len(values) > MOST_CATEGORIES:
            shares = np.arange(MOST_CATEGORIES) / MOST_CATEGORIES
            starts = np.quantile(given, shares, method="lower").astype(float).round(4)
            values = np.unique([*starts, values[-1]] if starts[0] == starts[-1] else starts)
        row[: len(values)] = values
    return floors[:, : max(2, int(sizes_of(floors).max()))]


def sizes_of(floors: Floats) -> Integers:
    return np.isfinite(floors).sum(axis=1)


def encode(points: Floats, counted: Flags, floors: Floats) -> Integers:
    """Categories from 0, and -1 for missing. A score without one joins the next lower, if any."""
    codes = np.zeros(points.shape, np.int8)
    for floor in floors.T[1:]:
        codes += points >= (floor - _ROUNDING).astype(points.dtype)
    codes[~counted] = -1
    return codes


def merges(given: Floats, floors: Floats, lowest: float, highest: float) -> str:
    """How one item's categories differ from its declared scale, if they do."""
    floors = floors[np.isfinite(floors)]
    if len(np.unique(given.round(4))) > len(floors):
        return f"its scores are merged into categories that begin at {_scores(floors)}"
    all_or_nothing = list(floors) == [lowest, highest]
    if all_or_nothing or (floors % 1).any() or highest - lowest > 2 * MOST_CATEGORIES:
        return ""
    unused = np.setdiff1d(np.arange(np.ceil(lowest), highest + _ROUNDING), floors)
    if not len(unused):
        return ""
    return f"nobody scored {_scores(unused)}, so its categories are {_scores(floors)}"


def _scores(values: Floats) -> str:
    return listed((f"{value:g}" for value in values), MOST_CATEGORIES)
