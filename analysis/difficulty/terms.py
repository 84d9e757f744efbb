"""From features to the columns of a regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.difficulty.bank import is_category
from analysis.types import Floats


@dataclass(frozen=True)
class Terms:
    """A number is one term. Each category but the first is a term that is 1 or 0.

    `table` has feature, category, reference, and the mean that stands in for a missing value.
    """

    table: pd.DataFrame

    @classmethod
    def of(cls, features: pd.DataFrame) -> "Terms":
        rows = []
        for name, values in features.items():
            if is_category(values):
                shares = values.value_counts(normalize=True, sort=False)
                shares = shares[shares > 0]
                rows += [(name, kind, shares.index[0], share) for kind, share in shares[1:].items()]
            elif values.nunique() > 1:
                rows.append((name, "", "", values.mean()))
        return cls(pd.DataFrame(rows, columns=["feature", "category", "reference", "mean"]))

    @property
    def names(self) -> list[str]:
        pairs = zip(self.table["feature"], self.table["category"], strict=True)
        return ["(intercept)", *(f"{name}: {kind}" if kind else name for name, kind in pairs)]

    def design(self, features: pd.DataFrame) -> Floats:
        """The intercept and the terms. A category not met before counts as missing."""
        columns = [np.ones(len(features))]
        for name, own in self.table.groupby("feature", sort=False):
            values, kinds = features[str(name)].to_numpy()[:, None], own["category"].to_numpy()
            if kinds[0]:
                ones = values == kinds
                known = ones.any(axis=1, keepdims=True) | (values == own["reference"].iloc[0])
                columns.append(np.where(known, ones, own["mean"].to_numpy(float)))
            else:
                numbers = values.astype(float)
                columns.append(np.where(np.isnan(numbers), own["mean"].iloc[0], numbers))
        return np.column_stack(columns)


def standardized(columns: Floats) -> Floats:
    """With mean 0 and length 1."""
    centred = columns - columns.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)


def inflation(columns: Floats) -> Floats:
    """Variance inflation factors; huge for a column that the others determine."""
    unit = standardized(columns)
    return np.diag(np.linalg.inv(unit.T @ unit + 1e-12 * np.eye(unit.shape[1])))
