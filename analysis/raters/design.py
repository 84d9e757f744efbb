"""Ratings as whole numbers, in one order whatever the order of the file."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from analysis.names import natural
from analysis.result import EXAMINEE
from analysis.types import Flags, InputError, Integers

MOST_RATERS = 1000


@dataclass(frozen=True)
class Facets:
    """What the model has parameters for. `categories` holds the scores used on each subscale."""

    subscales: list[str]
    categories: list[list[float]]
    tasks: list[str]
    raters: list[str]
    anonymous: list[bool]
    dependent: bool


@dataclass(frozen=True)
class Design:
    """A value per rating, sorted by the fields in this order. `person` counts from 0."""

    subscale: Integers
    person: Integers
    attempt: Integers
    task: Integers
    rater: Integers
    category: Integers

    def take(self, rows: Flags) -> "Design":
        """Some of the ratings, with their persons numbered anew."""
        parts = {field.name: getattr(self, field.name)[rows] for field in fields(self)}
        return Design(**parts | {"person": np.unique(parts["person"], return_inverse=True)[1]})

    @property
    def persons(self) -> int:
        return int(self.person.max()) + 1


def run_starts(*keys: Integers) -> Integers:
    """Where each run of equal keys begins, and last where the final one ends."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[True], changes, [True]]))


def raters_of(frame: pd.DataFrame) -> dict[str, bool]:
    """Whether each rater is anonymous, in the order of their names."""
    anonymous = frame.groupby("rater", observed=True)["anonymous"].any()
    if len(anonymous) > MOST_RATERS:
        raise InputError(f"There are {len(anonymous):,} raters, and the limit is {MOST_RATERS:,}.")
    return {name: bool(anonymous[name]) for name in sorted(anonymous.index, key=natural)}


def find_facets(frame: pd.DataFrame) -> Facets:
    """A subscale on which all ratings are equal says nothing, and is left out.

    A performance has an effect of its own only where that can be told from the examinee and from
    a rater's error: someone gave two performances, and some performance was rated twice.
    """
    used = frame.groupby("subscale", observed=True)["score"].unique()
    subscales = sorted((str(name) for name, scores in used.items() if len(scores) > 1), key=natural)
    if not subscales:
        raise InputError("On every subscale all ratings are equal, so there is nothing to analyse.")
    frame = frame[frame["subscale"].isin(subscales)]
    panels = frame.groupby([EXAMINEE, "subscale", "attempt", "task"], observed=True).size()
    raters = raters_of(frame)
    return Facets(
        subscales,
        [sorted(map(float, used[name])) for name in subscales],
        sorted(frame["task"].unique(), key=natural),
        list(raters),
        list(raters.values()),
        bool(panels.max() > 1 and panels.groupby(level=[0, 1], observed=True).size().max() > 1),
    )


def encode(frame: pd.DataFrame, facets: Facets) -> tuple[Design, pd.DataFrame]:
    """The design, and the frame's rows in its order. A score takes the nearest used category."""
    frame = frame[frame["subscale"].isin(facets.subscales)]

    def places(column: str, names: list[str]) -> Integers:
        codes, seen = pd.factorize(frame[column])
        return pd.Index(names).get_indexer(pd.Index(list(seen))).astype(np.int32)[codes]

    subscale, scores = places("subscale", facets.subscales), frame["score"].to_numpy()
    category = np.zeros(len(frame), np.int32)
    for place, used in enumerate(map(np.array, facets.categories)):
        rows = subscale == place
        category[rows] = np.searchsorted((used[1:] + used[:-1]) / 2, scores[rows])
    columns = [
        subscale,
        np.unique(frame[EXAMINEE], return_inverse=True)[1],
        frame["attempt"].to_numpy(),
        places("task", facets.tasks),
        places("rater", facets.raters),
        category,
    ]
    order = np.lexsort(columns[::-1])
    return Design(*(column[order] for column in columns)), frame.iloc[order]
