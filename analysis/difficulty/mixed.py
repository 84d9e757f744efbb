"""Regression with a known error per item, an item residual and a passage residual.

y = X b + passage + item + error. Whitening has a closed form, because the covariance within a
passage is diagonal plus a constant.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import fdtrc

from analysis.types import Floats, Integers


@dataclass(frozen=True)
class Mixed:
    """`freedom` is per coefficient: that between passages for a column constant within them."""

    coefficients: Floats
    covariance: Floats
    item_variance: float
    passage_variance: float
    freedom: Integers

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def residual(self) -> float:
        return self.item_variance + self.passage_variance

    def p_value(self) -> float:
        """Of Wald's F for all but the intercept."""
        slopes = self.coefficients[1:]
        wald = slopes @ np.linalg.solve(self.covariance[1:, 1:], slopes)
        return float(fdtrc(len(slopes), self.freedom[1:].min(), wald / len(slopes)))


class Nesting:
    def __init__(self, passage: Integers, noise: Floats) -> None:
        _, self._first, self.passage = np.unique(passage, return_index=True, return_inverse=True)
        self.noise, self.count = noise, len(self._first)
        self._sums = sparse.csr_array((np.ones(len(noise)), (self.passage, np.arange(len(noise)))))

    def whiten(self, columns: Floats, item: float, passage: float) -> tuple[Floats, float]:
        """The columns with independent unit errors, and the covariance's log determinant."""
        weights = 1 / (self.noise + item)
        total = np.bincount(self.passage, weights)
        means = self._sums @ (weights[:, None] * columns) / total[:, None]
        shrunk = (1 - (1 + passage * total) ** -0.5)[:, None] * means
        determinant = np.log1p(passage * total).sum() - np.log(weights).sum()
        return np.sqrt(weights)[:, None] * (columns - shrunk[self.passage]), determinant

    def between(self, design: Floats) -> int:
        """How many of the design's dimensions are constant within passages."""
        return design.shape[1] - int(
            np.linalg.matrix_rank(design - design[self._first][self.passage])
        )

    def fit(self, design: Floats, outcome: Floats, restricted: bool = True) -> Mixed:
        """By REML, or else by maximum likelihood. `design` has full rank."""
        (count, width), scale = design.shape, float(np.var(outcome)) or 1.0
        columns, nested = np.column_stack([design, outcome]), self.count < count

        def factor(shares: Floats) -> tuple[Floats, float]:
            white, determinant = self.whiten(columns, scale * shares[0], scale * shares[1])
            return np.asarray(np.linalg.qr(white, mode="r")), determinant

        def deviance(shares: Floats) -> float:
            root, determinant = factor(shares)
            diagonal = np.abs(np.diag(root))
            return (
                determinant + diagonal[-1] ** 2 + 2 * restricted * np.log(diagonal[:-1]).sum()
            ) / count

        # On the scale of logs, a search cannot leap to a variance of zero and stall there.
        def as_shares(logs: Floats) -> Floats:
            return np.array([np.exp(logs[0]), nested * np.exp(logs[-1])])

        start = np.full(1 + nested, -1.0)
        found = minimize(
            lambda logs: deviance(as_shares(logs)), start, method="L-BFGS-B",
            bounds=[(-14, 6)] * len(start), options={"ftol": 1e-12, "gtol": 1e-6},
        )  # fmt: skip
        shares = as_shares(found.x)
        root = factor(shares)[0]
        inverse = np.linalg.inv(root[:width, :width])
        constant = (design == design[self._first][self.passage]).all(axis=0)
        between = self.between(design)
        freedom = np.where(constant, self.count - between, count - self.count - width + between)
        item, passage = map(float, scale * shares)
        return Mixed(
            inverse @ root[:width, -1], inverse @ inverse.T, item, passage, np.maximum(freedom, 1)
        )
