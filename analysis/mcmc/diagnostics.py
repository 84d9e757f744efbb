"""R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from analysis.types import Floats

LARGEST_RHAT, FEWEST_EFFECTIVE = 1.01, 400


@dataclass(frozen=True)
class Mixing:
    """One value per parameter."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats

    @property
    def max_rhat(self) -> float:
        return float(self.rhat.max())

    @property
    def min_ess(self) -> float:
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))


def autocovariance(series: Floats) -> Floats:
    """At every lag of the last axis, with divisor n."""
    length = series.shape[-1]
    transform = np.fft.rfft(series - series.mean(axis=-1, keepdims=True), 2 * length)
    return np.fft.irfft(transform.real**2 + transform.imag**2)[..., :length] / length


def _normal_scores(series: Floats) -> Floats:
    """Ranks over all chains of each parameter, ties averaged, as normal quantiles."""
    flat = series.reshape(len(series), -1)
    order, places = flat.argsort(axis=1), np.arange(flat.shape[1])
    rises = np.diff(np.take_along_axis(flat, order, axis=1), prepend=-np.inf, append=np.inf) > 0
    first = np.maximum.accumulate(places * rises[:, :-1], axis=1)
    last = np.minimum.accumulate(np.where(rises[:, 1:], places, len(places))[:, ::-1], axis=1)[
        :, ::-1
    ]
    quantiles = ndtri((np.arange(2 * len(places)) / 2 + 1 - 3 / 8) / (len(places) + 1 / 4))
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, quantiles[first + last], axis=1)
    return scores.reshape(series.shape)


def _variances(series: Floats) -> tuple[Floats, Floats]:
    """Within chains, and in all."""
    within, length = series.var(axis=2, ddof=1).mean(axis=1) + 1e-300, series.shape[2]
    return within, within * (length - 1) / length + series.mean(axis=2).var(axis=1, ddof=1)


def _rhat(series: Floats) -> Floats:
    within, total = _variances(series)
    return np.sqrt(total / np.maximum(within, 1e-12 * total))


def _ess(series: Floats) -> Floats:
    """Geyer's initial monotone sequence."""
    within, total = _variances(series)
    size, length = series[0].size, series.shape[2]
    rho = 1 - (within[:, None] - autocovariance(series).mean(axis=1)) / total[:, None]
    rho[:, 0] = 1
    pairs = rho[:, : (length - 1) // 2 * 2].reshape(len(rho), -1, 2).sum(axis=2)
    kept = np.logical_and.accumulate(pairs[:, :-1] > 0, axis=1)
    summed = (np.minimum.accumulate(pairs[:, :-1], axis=1) * kept).sum(axis=1)
    following = rho[np.arange(len(rho)), 2 * kept.sum(axis=1)].clip(0)
    return size / np.maximum(2 * summed - 1 + following, 1 / np.log10(size))


def mixing(draws: Floats) -> Mixing:
    """From (chains, draws, parameters). Each chain is split in two."""
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1).copy()
    low, middle, high = np.quantile(split, (0.05, 0.5, 0.95), axis=(1, 2))[:, :, None, None]
    scores = _normal_scores(split)
    return Mixing(
        np.maximum(_rhat(scores), _rhat(_normal_scores(np.abs(split - middle)))),
        _ess(scores),
        np.minimum(_ess((split <= low).astype(float)), _ess((split <= high).astype(float))),
    )
