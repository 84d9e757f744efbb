"""The covariance models, and one mixture's parameters.

A covariance is volume x orientation x shape x orientation'. A model's letters say whether volume,
shape and orientation are Equal across groups, Variable, or the Identity, as in mclust.
"""

from dataclasses import dataclass

import numpy as np

from analysis.types import Floats

MOST_GROUPS = 12
MODELS = {
    "EII": "round groups of one spread",
    "VII": "round groups of different spreads",
    "EEI": "uncorrelated scores, with the same variances in every group",
    "VEI": "uncorrelated scores, in groups of one shape and different spreads",
    "EVI": "uncorrelated scores, in groups of one spread and different shapes",
    "VVI": "uncorrelated scores, with each group's own variances",
    "EEE": "the same variances and correlations in every group",
    "EEV": "groups of one spread and shape that lie in different directions",
    "VEV": "groups of one shape, with different spreads and directions",
    "VVV": "each group's own variances and correlations",
}


def parameter_count(model: str, groups: int, scores: int) -> int:
    """Shares, means, and each part of the covariance once, once per group, or not at all."""
    parts = (1, scores - 1, scores * (scores - 1) // 2)
    copies = {"I": 0, "E": 1, "V": groups}
    covariance = sum(part * copies[letter] for part, letter in zip(parts, model, strict=True))
    return groups - 1 + groups * scores + covariance


def bic(log_likelihood: float, model: str, groups: int, scores: int, examinees: int) -> float:
    """-2 log-likelihood + parameters x log(examinees). Smaller is better."""
    return float(parameter_count(model, groups, scores) * np.log(examinees) - 2 * log_likelihood)


@dataclass(frozen=True)
class Mixture:
    """`shares` per group, `means` as groups x scores, `covariances` as groups x scores x scores."""

    shares: Floats
    means: Floats
    covariances: Floats

    @property
    def level_spreads(self) -> Floats:
        """The standard deviation, within each group, of an examinee's mean score."""
        return np.sqrt(self.covariances.mean(axis=(1, 2)))

    def classify(self, scores: Floats) -> tuple[Floats, Floats]:
        """Membership probabilities and squared Mahalanobis distances, each as rows x groups.

        Missing scores are integrated out, and a row without any gets NaN. Rows meet only
        elementwise operations, so a result does not depend on the other rows even in its last bit.
        """
        probabilities, distances = np.full((2, len(scores), len(self.shares)), np.nan)
        present = ~np.isnan(scores)
        patterns = present @ (1 << np.arange(scores.shape[1]))
        for pattern in np.unique(patterns[patterns > 0]):
            rows = np.flatnonzero(patterns == pattern)
            has = np.flatnonzero(present[rows[0]])
            roots = np.linalg.cholesky(self.covariances[:, has][:, :, has])[..., None]
            heights = np.log(self.shares)[:, None]
            residuals: list[Floats] = []
            for i, column in enumerate(has):
                expected = self.means[:, [column]] + sum(
                    roots[:, i, j] * residuals[j] for j in range(i)
                )
                residuals.append((scores[rows, column] - expected) / roots[:, i, i])
                heights = heights - np.log(roots[:, i, i])
            squared = np.asarray(sum(residual * residual for residual in residuals))
            joint = heights - squared / 2
            joint = np.exp(joint - joint.max(axis=0))
            probabilities[rows], distances[rows] = (joint / sum(joint)).T, squared.T
        return probabilities, distances
