"""A fit's items as tables: parameters with standard errors, curves, information and fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.irt.estimation import Fit
from analysis.irt.item_fit import rmsd, s_x2
from analysis.irt.items import FEW_ANSWERS, STEEPEST, Items
from analysis.types import Floats, Progress

MISFIT = 0.05
_FLATTEST, _DRAWN, _FEWEST_AT_NODE = 0.05, 4.0, 5


def thresholds(items: Items) -> Floats:
    """Where each step's logit is zero, as (items, steps). NaN for an item that is nearly flat."""
    slopes = np.where(np.abs(items.slopes) > _FLATTEST, items.slopes, np.nan)
    return np.where(items.exists[:, 1:], -items.values[:, 1:] / slopes[:, None], np.nan)


def difficulties(items: Items) -> Floats:
    """The mean of each item's thresholds."""
    sums = thresholds(items).sum(axis=1, where=items.exists[:, 1:])
    return sums / np.where(items.sizes > 1, items.sizes - 1, np.nan)


def item_tables(
    fit: Fit, names: Sequence[str], floors: Floats, progress: Progress
) -> dict[str, pd.DataFrame]:
    """`floors` has the lowest real score of each category, which labels it."""
    items, covariances = fit.items, fit.covariances(progress)
    steps, at = items.exists[:, 1:], thresholds(items)
    # The delta method: a threshold is -c / a.
    changes = np.concatenate(
        [np.where(steps, at, 0)[:, :, None], steps[:, :, None] * np.eye(steps.shape[1])], axis=2
    )
    of_steps = (
        changes @ covariances @ changes.mT / np.maximum(items.slopes**2, 1e-12)[:, None, None]
    )
    examinees, gap = fit.counts.sum(axis=(1, 2)).round().astype(int), rmsd(fit)
    statistic, freedom, p_value = s_x2(fit)
    reasons = {
        "the slope grows without bound, and is held back": np.abs(items.slopes) > STEEPEST,
        "the curve is too flat to have a difficulty": np.isnan(at[:, 0]),
        "stronger examinees score lower: check the key": items.slopes < -_FLATTEST,
        "few answers: the slope has a prior": (examinees < FEW_ANSWERS) & (items.ties < 0),
        "no standard errors: the data do not settle every parameter": np.isnan(
            covariances[:, 0, 0]
        ),
        "no S-X2: too few items, or too few examinees with the same ones": np.isnan(statistic),
    }
    marks, (item, step) = pd.DataFrame(reasons), np.nonzero(steps)
    parameters = {
        "item": names,
        "examinees": examinees,
        "slope": items.slopes,
        "slope_se": np.sqrt(covariances[:, 0, 0]),
        "difficulty": difficulties(items),
        "difficulty_se": np.sqrt(of_steps.sum(axis=(1, 2))) / (items.sizes - 1),
        "rmsd": gap,
        # Chance alone gives a squared RMSD of up to about 1 / examinees.
        "misfit": gap**2 - 1 / examinees > MISFIT**2,
        "s_x2": statistic,
        "s_x2_df": freedom,
        "s_x2_p_value": p_value,
        "note": ["; ".join(marks.columns[row]) for row in marks.to_numpy()],
    }
    each_step = {
        "item": np.array(names)[item],
        "from_score": floors[item, step],
        "to_score": floors[item, step + 1],
        "threshold": at[item, step],
        "se": np.sqrt(of_steps[item, step, step]),
    }
    return {
        "items": pd.DataFrame(parameters),
        "thresholds": pd.DataFrame(each_step),
        **_curves(fit, names, floors),
    }


def _curves(fit: Fit, names: Sequence[str], floors: Floats) -> dict[str, pd.DataFrame]:
    drawn = np.abs(fit.likelihood.traits) <= _DRAWN
    traits, counts = fit.likelihood.traits[drawn], fit.counts[:, :, drawn]
    at_node = counts.sum(axis=1, keepdims=True)
    observed = counts / np.where(at_node >= _FEWEST_AT_NODE, at_node, np.nan)
    item, category = np.nonzero(fit.items.exists)
    curves = {
        "item": np.repeat(np.array(names)[item], len(traits)),
        "score": np.repeat(floors[item, category], len(traits)),
        "trait": np.tile(traits, len(item)),
        "probability": fit.items.curves(traits)[item, category].ravel(),
        "observed": observed[item, category].ravel(),
    }
    even = np.linspace(-_DRAWN, _DRAWN, 81)
    information = {
        "item": np.repeat(names, len(even)),
        "trait": np.tile(even.round(1), len(names)),
        "information": fit.items.information(even).ravel(),
    }
    return {"curves": pd.DataFrame(curves), "information": pd.DataFrame(information)}
