"""Wainer et al.'s (2001) augmentation of IRT scores.

With rho a domain's reliability, x = EAP / rho undoes the shrinkage. If S is the covariance of x,
and T the same with its diagonal times rho, the augmented score is T S^-1 x about the mean.
"""

from dataclasses import dataclass

import numpy as np

from analysis.classical.reliability import pairwise_covariance
from analysis.irt.correlated import Posterior, proper
from analysis.responses import distinct_rows
from analysis.types import Flags, Floats

_LEAST_RELIABILITY = 0.01


@dataclass(frozen=True)
class Augmentation:
    """`true` is T. `centre` and `noise` are the means of the EAPs and of their variances."""

    centre: Floats
    reliability: Floats
    true: Floats
    noise: Floats

    @classmethod
    def fit(cls, separate: Posterior, assessed: Flags) -> "Augmentation":
        covariance = pairwise_covariance(separate.means * assessed, assessed)
        variance, noise = np.diag(covariance), (separate.errors**2).mean(axis=0, where=assessed)
        reliability = np.maximum(variance / (variance + noise), _LEAST_RELIABILITY)
        spread = np.sqrt(variance + noise)
        correlations = covariance / np.outer(reliability * spread, reliability * spread)
        np.fill_diagonal(correlations, 1)
        true = proper(correlations.clip(-1, 1)) * np.outer(spread, spread)
        return cls(separate.means.mean(axis=0, where=assessed), reliability, true, noise)

    @property
    def correlations(self) -> Floats:
        """Disattenuated."""
        return proper(self.true)

    def apply(self, separate: Posterior, assessed: Flags) -> Posterior:
        """From the domains that each examinee took.

        With B = T S^-1, the error covariance is (I - B) T (I - B)' + B E B', where E has the error
        variances of x, each scaled by how precisely this examinee was measured.
        """
        patterns, pattern_of, _ = distinct_rows(assessed)
        error = np.diag(self.true) * (1 / self.reliability - 1)
        unshrunk = (separate.means - self.centre) / self.reliability
        own_error = error * separate.errors**2 / self.noise
        found = Posterior(np.empty_like(separate.means), np.empty_like(separate.covariances))
        for number, taken in enumerate(patterns):
            rows, weights = pattern_of == number, np.zeros_like(self.true)
            observed = (self.true + np.diag(error))[np.ix_(taken, taken)]
            weights[:, taken] = self.true[:, taken] @ np.linalg.inv(observed)
            rest = np.eye(len(taken)) - weights
            found.means[rows] = self.centre + unshrunk[rows] @ weights.T
            found.covariances[rows] = (
                rest @ self.true @ rest.T + (weights * own_error[rows, None]) @ weights.T
            )
        return found
