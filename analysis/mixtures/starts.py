"""Starting points for EM, each as the moments of its groups."""

import numpy as np

from analysis.mixtures.em import Rows
from analysis.types import Floats

_NEIGHBOURHOODS = 96


class Starts:
    def __init__(self, rows: Rows, rng: np.random.Generator) -> None:
        self._rows, self._rng = rows, rng
        self._z = rows.values / (rows.sample.deviations / rows.sample.unit)
        self._neighbourhoods = self._find_neighbourhoods()

    def _find_neighbourhoods(self) -> Floats:
        """The rows nearest to random rows, each time on a random few of the scores.

        A group that is tight on some scores and wide on the rest lies inside wider groups, where
        no partition by distance on all scores finds it.
        """
        (rows, scores), rng, z = self._z.shape, self._rng, self._z
        ranks = rng.random((_NEIGHBOURHOODS, scores)).argsort(axis=1)
        used = (ranks <= rng.integers(scores, size=(_NEIGHBOURHOODS, 1))).astype(float)
        centres = z[rng.integers(rows, size=_NEIGHBOURHOODS)]
        distances = used @ (z * z).T - 2 * (used * centres) @ z.T
        size = max(rows // 20, 2 * scores)
        near = distances <= np.partition(distances, size, axis=1)[:, [size]]
        return near @ self._rows.terms / rows

    def levels(self, groups: int) -> Floats:
        """Equal parts, from the lowest mean z-score to the highest."""
        parts = np.array_split(self._rows.terms[self._z.sum(axis=1).argsort(kind="stable")], groups)
        return np.array([part.sum(axis=0) for part in parts]) / len(self._z)

    def scattered(self, groups: int) -> Floats:
        """Each row with the nearest of some centres, drawn far apart as in k-means++."""
        z = self._z
        distances = [((z - z[self._rng.integers(len(z))]) ** 2).sum(axis=1)]
        for _ in range(groups - 1):
            reach = np.min(distances, axis=0).cumsum()
            centre = z[reach.searchsorted(self._rng.random() * reach[-1])]
            distances.append(((z - centre) ** 2).sum(axis=1))
        nearest = np.argmin(distances, axis=0) == np.arange(groups)[:, None]
        return nearest @ self._rows.terms / len(z)

    def added(self, moments: Floats) -> Floats:
        """With a neighbourhood as one more group."""
        pick = int(self._rng.random() * _NEIGHBOURHOODS)
        return np.concatenate([moments, self._neighbourhoods[pick : pick + 1]])

    def split(self, moments: Floats) -> Floats:
        """With one group, more likely a large one, cut in two across a random direction."""
        (left, right), scores = self._rows.pairs, self._z.shape[1]
        sizes = moments[:, 0].cumsum()
        group = sizes.searchsorted(self._rng.random() * sizes[-1])
        own = moments[group] / moments[group, 0]
        mean = own[1 : 1 + scores]
        square = np.diag(own[1 + scores : 1 + 2 * scores])
        square[left, right] = square[right, left] = own[1 + 2 * scores :]
        direction = self._rng.standard_normal(scores)
        shift = square @ direction - mean * (mean @ direction)
        shift *= 0.8 / np.sqrt(max(shift @ direction, 1e-12))
        cross = mean[left] * shift[right] + mean[right] * shift[left]
        change = np.concatenate([[0], shift, 2 * mean * shift, cross])
        halves = np.concatenate([moments, moments[group : group + 1]])
        halves[group] = (own + change) * (moments[group, 0] / 2)
        halves[-1] = (own - change) * (moments[group, 0] / 2)
        return halves


def without_each(moments: Floats) -> list[Floats]:
    """With each group left out in turn."""
    return [
        np.concatenate([moments[:place], moments[place + 1 :]]) for place in range(len(moments))
    ]
