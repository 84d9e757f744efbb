"""EM on one set of rows: the buffers and bookkeeping around `kernels.climb`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.latent.lanes import WIDTH
from analysis.mixtures import kernels
from analysis.mixtures.kernels import BLOCK
from analysis.mixtures.models import MODELS, MOST_GROUPS, Mixture
from analysis.mixtures.sample import Sample
from analysis.mixtures.spurious import POINT, judge
from analysis.types import Floats, Integers

_CODES = {"E": kernels.EQUAL, "V": kernels.VARIABLE, "I": kernels.IDENTITY}
_LETTERS = {model: tuple(_CODES[letter] for letter in model) for model in MODELS}
_WORK_BETWEEN_TICKS = 5e8


def _aligned(*shape: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    spare = np.zeros(math.prod(shape) + 8)
    first = -spare.ctypes.data % 64 // 8
    return spare[first : first + math.prod(shape)].reshape(shape)


@dataclass(frozen=True)
class Climb:
    """Where EM stopped. `moments` start another climb, under any model and on any rows."""

    model: str
    log_likelihood: float
    state: int
    moments: Floats
    fit: Floats
    axes: Floats
    rows: "Rows"

    @cached_property
    def mixture(self) -> Mixture:
        covariances = np.einsum("gai,ga,gaj->gij", self.axes, self.fit[2], self.axes)
        return Mixture(self.fit[0, :, 0], self.fit[1], covariances)

    @cached_property
    def verdicts(self) -> Integers:
        return judge(self.mixture, self.model, len(self.rows.values), self.rows.sample)

    @cached_property
    def standing(self) -> int:
        """2 if every group is sound, 1 if some are spurious, 0 if the fit failed."""
        if self.state == kernels.EMPTIED or (worst := self.verdicts.max()) == POINT:
            return 0
        return 1 if worst else 2

    def beats(self, other: "Climb | None") -> bool:
        """A sound solution beats a spurious one, however much likelier that is."""
        if other is None:
            return True
        if self.log_likelihood > other.log_likelihood:
            return self.standing >= other.standing
        return other.standing < 2 and self.standing > other.standing


class Rows:
    """Some or all rows of a sample. `tick` is called before every stretch of work."""

    def __init__(self, sample: Sample, values: Floats, tick: Callable[[], None]) -> None:
        self.sample, self.values, self._tick = sample, values, tick
        rows, scores = values.shape
        self.pairs = left, right = np.triu_indices(scores, 1)
        self.terms = np.column_stack(
            [np.ones(rows), values, values**2, values[:, left] * values[:, right]]
        )
        count = self.terms.shape[1]
        padded = np.pad(self.terms, ((0, -rows % BLOCK), (0, 0))).reshape(-1, BLOCK, count)
        self._blocks = _aligned(len(padded), count, BLOCK)
        self._blocks[:] = padded.transpose(0, 2, 1)
        shared = (
            _aligned(MOST_GROUPS * BLOCK),
            _aligned(MOST_GROUPS * count * WIDTH),
            np.zeros((2, scores, scores)),
            np.zeros(scores),
        )
        self._buffers = {
            groups: (*np.zeros((3, groups, count)), *shared) for groups in range(1, MOST_GROUPS + 1)
        }

    def climb(self, model: str, start: Floats, tolerance: float, steps: int) -> Climb:
        """EM until a step gains less than `tolerance` per row, or for about `steps` steps."""
        (rows, scores), groups = self.values.shape, len(start)
        moments, fit = start.copy(), np.empty((4, groups, scores))
        axes = np.empty((groups, scores, scores))
        stretch = max(10, int(_WORK_BETWEEN_TICKS / (groups * (self.terms.size + 200 * scores**3))))
        while True:
            self._tick()
            value, state = kernels.climb(
                self._blocks, rows, self.sample.floor, _LETTERS[model], tolerance * rows,
                min(steps, stretch), moments, fit, axes, *self._buffers[groups],
            )  # fmt: skip
            steps -= stretch
            if state != kernels.CLIMBING or steps <= 0:
                return Climb(model, value, state, moments, fit, axes, self)
