"""How those classified as masters and non-masters answered, by item and by examinee."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr, ndtri

from analysis.fusion.calibration import Fusion, state_weights
from analysis.result import EXAMINEE
from analysis.types import Flags, Floats, Integers

MISFIT_LEVEL = 0.01


def _share(part: Floats | Integers, whole: Floats | Integers) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


def _lacking(fit: Fusion) -> Floats:
    """The share of each item's skills that each examinee lacks, at the .5 cut."""
    entries = fit.model.entries.astype(np.float32)
    return (fit.diagnoses.mastery <= 0.5).astype(np.float32) @ entries.T / entries.sum(axis=1)


def item_masters(fit: Fusion) -> pd.DataFrame:
    """Observed proportions correct. High non-masters lack at most half of an item's skills."""
    lacking, answers = _lacking(fit), fit.data.answers
    groups = {
        "masters": lacking == 0,
        "high_non_masters": (lacking > 0) & (lacking <= 0.5),
        "low_non_masters": lacking > 0.5,
    }
    table = pd.DataFrame({"item": fit.data.qmatrix.items})
    for name, members in groups.items():
        count = (members & (answers >= 0)).sum(axis=0)
        table[name], table[f"{name}_count"] = (
            _share((members & (answers == 1)).sum(axis=0), count),
            count,
        )
    table["note"] = np.where(table.isna().any(axis=1), "an empty group has no proportion", "")
    return table.iloc[np.argsort(fit.data.columns)].reset_index(drop=True)


def class_chances(fit: Fusion) -> Floats:
    """Each class's chance of success, averaged over its residual ability: (items, classes)."""
    means = fit.means
    weights = state_weights(fit.model, means)
    return fit.model.skill_part(means) * (
        fit.model.residual_part(means.c, fit.model.nodes) @ (weights / weights.sum(axis=0))
    )


def person_fit(fit: Fusion) -> pd.DataFrame:
    """Too few right on the items whose skills one has, or too many on the others.

    The tail probabilities are binomial at the mean chance, which overstates them (Hoeffding, 1956).
    """
    mastered, answers = fit.diagnoses.mastery > 0.5, fit.data.answers
    chances = class_chances(fit).T.astype(np.float32)[
        mastered @ (1 << np.arange(mastered.shape[1]))
    ]
    has_skills = _lacking(fit) == 0

    def tally(cells: Flags) -> tuple[Integers, Integers, Floats]:
        count = cells.sum(axis=1)
        return (
            count,
            (cells & (answers == 1)).sum(axis=1),
            chances.sum(axis=1, where=cells) / np.maximum(count, 1),
        )

    count, right, chance = tally(has_skills & (answers >= 0))
    other_count, other_right, other_chance = tally(~has_skills & (answers >= 0))
    low = bdtr(right, count, chance) < MISFIT_LEVEL
    high = bdtr(other_count - other_right, other_count, 1 - other_chance) < MISFIT_LEVEL
    examinees = fit.data.responses.examinees
    table = pd.DataFrame(
        {
            "mastered_items": count,
            "right_on_mastered": right,
            "other_items": other_count,
            "right_on_others": other_right,
            "flagged": low | high,
            "note": np.select(
                [low, high],
                ["too few right on mastered items", "too many right on the other items"],
                "",
            ),
        },
        index=pd.Index(examinees[fit.data.rows], name=EXAMINEE),
    )
    everyone = table.reindex(pd.Index(examinees, name=EXAMINEE))
    return everyone.fillna({"note": "not assessed"}).assign(flagged=everyone["flagged"].eq(True))


def polyserial(continuous: Floats, ordinal: Integers) -> float:
    """The two-step maximum-likelihood estimate (Olsson, Drasgow and Dorans, 1982), to .001."""
    levels, counts = np.unique(ordinal, return_counts=True)
    if len(levels) < 2 or continuous.std() == 0:
        return np.nan
    cuts = np.concatenate([[-np.inf], ndtri(counts.cumsum()[:-1] / len(ordinal)), [np.inf]])
    cells = (
        pd.DataFrame({"x": continuous, "y": np.searchsorted(levels, ordinal)})
        .value_counts()
        .reset_index()
    )
    z, level = (
        ((cells["x"] - continuous.mean()) / continuous.std()).to_numpy(),
        cells["y"].to_numpy(),
    )
    rho = np.linspace(-0.999, 0.999, 1999)[:, None]
    below, above = (ndtr((cuts[level + side] - rho * z) / np.sqrt(1 - rho**2)) for side in (0, 1))
    return float(
        rho[(np.log(above - below + 1e-15) @ cells["count"].to_numpy()).argmax(), 0].round(3)
    )
