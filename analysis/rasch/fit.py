"""Infit and outfit (Wright and Masters, 1982), and separation."""

import numpy as np
import pandas as pd

from analysis.rasch.model import deviations
from analysis.types import Floats


def fit_sums(counts: Floats, chances: Floats) -> Floats:
    """Six terms to add up over answers, from `counts` beside the `chances` of the categories.

    With residual e, variance V and fourth moment F: 1, e^2/V, F/V^2, e^2, V and F - V^2.
    """
    _, gaps, variance = deviations(chances)
    squares, answers = gaps * gaps, counts.sum(axis=0)
    fourth, residual = (chances * squares * squares).sum(axis=0), (counts * squares).sum(axis=0)
    return np.array(
        [
            answers,
            residual / variance,
            answers * fourth / variance**2,
            residual,
            answers * variance,
            answers * (fourth - variance**2),
        ]
    )


def mean_squares(sums: Floats) -> pd.DataFrame:
    """Infit and outfit, each with Wilson and Hilferty's z = (MS^(1/3) - 1) * 3 / q + q / 3."""
    answers, standardized, kurtosis, residual, variance, excess = sums
    found = {
        "infit": (residual / variance, excess / variance**2),
        "outfit": (standardized / answers, kurtosis / answers**2 - 1 / answers),
    }
    columns: dict[str, Floats] = {}
    for name, (square, spread) in found.items():
        q = np.sqrt(np.maximum(spread, 1e-12))
        columns |= {name: square, f"{name}_z": (np.cbrt(square) - 1) * 3 / q + q / 3}
    return pd.DataFrame(columns)


def separation(measures: Floats, errors: Floats) -> dict[str, float]:
    """G = true SD / RMSE, reliability = G^2 / (1 + G^2), and strata = (4G + 1) / 3."""
    noise = float(np.mean(errors**2))
    true = max(float(np.var(measures, ddof=len(measures) > 1)) - noise, 0.0)
    ratio = (true / noise) ** 0.5
    return {
        "mean": float(measures.mean()),
        "true_sd": true**0.5,
        "rmse": noise**0.5,
        "separation": ratio,
        "reliability": true / (true + noise),
        "strata": (4 * ratio + 1) / 3,
    }
