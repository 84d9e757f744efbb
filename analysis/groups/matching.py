"""What examinees are matched on: a total score, and covariates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.names import fold, natural
from analysis.responses import Responses
from analysis.types import Flags, Floats, InputError

_MOST_LEVELS, _BANDS = 12, 5


class Totals:
    """Total scores over any set of items, comparable between examinees who met different ones.

    Someone who met only some of the set gets their distance from those items' mean, scaled to the
    whole set and added to its mean. With complete responses that is the plain total.
    """

    def __init__(self, responses: Responses) -> None:
        self._scores, self._tops = responses.scores, responses.max_scores.astype(np.float32)
        seen = responses.counted
        self._complete = bool(seen[responses.assessed].all())
        self._seen = np.empty(0) if self._complete else seen.astype(np.float32)
        self._means = responses.scores.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)

    def __call__(self, items: Flags) -> Floats:
        """NaN for someone who met none of the items."""
        chosen = items.astype(np.float32)
        points = (self._scores @ chosen).astype(np.float64).round(3)
        if self._complete:
            return points
        possible, expected = (self._seen @ (chosen * own) for own in (self._tops, self._means))
        whole = self._tops @ chosen
        scaled = (points - expected) * whole / np.where(possible > 0, possible, np.nan)
        return np.where(possible >= whole - 1e-3, points, (scaled + self._means @ chosen).round())


@dataclass(frozen=True)
class Covariates:
    """A column per term, NaN where unknown. `banded` has a number's mean in each fifth instead."""

    terms: list[str]
    columns: Floats
    banded: Floats

    @property
    def known(self) -> Flags:
        return np.asarray(~np.isnan(self.columns).any(axis=1))


def encode(variables: Mapping[str, "pd.Series[str] | Floats"], compared: Flags) -> Covariates:
    """Numbers enter as they are, and text as a contrast of each value with the first."""
    terms, columns, banded = [], [], []
    for name, values in variables.items():
        if isinstance(values, np.ndarray):
            known = pd.Series(np.where(compared, values, np.nan))
            bands = np.searchsorted(known.quantile(np.arange(1, _BANDS) / _BANDS), values)
            by = known if known.nunique() <= _BANDS else bands
            terms.append(name)
            columns.append(values)
            banded.append(known.groupby(by).transform("mean").to_numpy())
            levels = known.dropna().unique().tolist()
        else:
            place, found = pd.factorize(values)
            folded = np.array([fold(value) for value in found])
            spelling = dict(zip(folded[::-1].tolist(), found[::-1], strict=True))
            levels = sorted(set(folded[np.unique(place[compared])].tolist()) - {""}, key=natural)
            if len(levels) > _MOST_LEVELS:
                raise InputError(
                    f"The covariate {name} has {len(levels):,} values, and the limit is"
                    f" {_MOST_LEVELS}, unless they are numbers."
                )
            for level in levels[1:]:
                terms.append(f"{name}: {spelling[level]}")
                columns.append(np.where(folded == "", np.nan, folded == level)[place])
                banded.append(columns[-1])
        if len(levels) < 2:
            raise InputError(f"The covariate {name} does not vary among the examinees compared.")
    shape = (len(terms), len(compared))
    return Covariates(terms, np.reshape(columns, shape).T, np.reshape(banded, shape).T)
