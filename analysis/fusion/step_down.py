"""Which r* and c contribute nothing (Hartz, 2002), and whether the residual ability takes over."""

import numpy as np
import pandas as pd

from analysis.fusion.calibration import Fusion, state_weights
from analysis.fusion.masters import class_chances
from analysis.fusion.model import LARGEST_C
from analysis.types import Floats

CLOSE, WEAK_R = 0.01, 0.9
_COLUMNS = ["item", "parameter", "skill", "mean", "sd", "change", "reason"]


def step_down(fit: Fusion) -> pd.DataFrame:
    """The parameters to drop. No item loses its last skill, and no skill its last item.

    `change` is how much the mean chance of success rises when the parameter goes from one SD
    above its mean to its null value: among non-masters of the skill for r*, among all for c.
    """
    model, means, q = fit.model, fit.means, fit.data.qmatrix
    spreads, weights = model.split(fit.sample.values.std(axis=(0, 1))), state_weights(model, means)
    lacking = model.lacks * weights.sum(axis=0)
    among_non_masters = (class_chances(fit) @ lacking.T / lacking.sum(axis=1))[
        model.item_of, model.skill_of
    ]
    changes = among_non_masters / means.r * (1 - means.r - spreads.r).clip(0)

    rows, entries = [], model.entries.copy()
    for entry in np.argsort(-means.r):
        item, skill, mean = model.item_of[entry], model.skill_of[entry], means.r[entry]
        if (
            (changes[entry] < CLOSE or mean > WEAK_R)
            and entries[item].sum() > 1
            and entries[:, skill].sum() > 1
        ):
            entries[item, skill] = 0
            reason = f"lacking {q.skills[skill]} hardly lowers the chance of success"
            rows.append(
                (
                    q.items[item],
                    "r",
                    q.skills[skill],
                    mean,
                    spreads.r[entry],
                    changes[entry],
                    reason,
                )
            )

    by_node = model.skill_part(means) @ weights.T
    raised = model.residual_part(np.minimum(means.c + spreads.c, LARGEST_C), model.nodes)
    changes = (by_node * (1 - raised)).sum(axis=1)[model.incomplete]
    for place in np.flatnonzero(changes < CLOSE):
        reason = "the residual ability hardly affects this item"
        rows.append(
            (
                q.items[model.incomplete[place]],
                "c",
                "",
                means.c[place],
                spreads.c[place],
                changes[place],
                reason,
            )
        )
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(
        dict.fromkeys(["mean", "sd", "change"], float)
    )
    table.insert(0, "number", np.arange(len(table)) + 1)
    return table


def _relative_variance(values: Floats, weights: Floats) -> Floats:
    return values**2 @ weights / (values @ weights) ** 2 - 1


def absorbed_items(fit: Fusion) -> list[str]:
    """The items whose chance varies more with the residual ability than with the skills."""
    model, means = fit.model, fit.means
    weights = state_weights(model, means)
    by_skills = _relative_variance(model.skill_part(means), weights.sum(axis=0))
    by_residual = _relative_variance(model.residual_part(means.c, model.nodes), weights.sum(axis=1))
    return [fit.data.qmatrix.items[item] for item in np.flatnonzero(by_residual > by_skills + 1e-9)]
