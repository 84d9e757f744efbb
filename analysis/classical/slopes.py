"""The 2PL slope of each item, for screening. A partial credit item has its GPCM slope."""

import numpy as np

from analysis.irt.categories import encode, find_categories, sizes_of
from analysis.irt.estimation import FEWEST_FOR_SLOPES, fit_trait
from analysis.irt.items import FEW_ANSWERS, STEEPEST
from analysis.responses import Responses
from analysis.types import Floats, Progress

_MOST_STEPS = 200


def slopes(responses: Responses, progress: Progress) -> tuple[Floats, list[str]]:
    """The slopes on one trait, and for each item that has none, why.

    Pretest items are fitted with the rest. An item with few answers gets no slope, because its
    prior would decide whether it is flagged.
    """
    floors = find_categories(responses.scores, responses.counted)
    sizes, found = sizes_of(floors), np.full(len(floors), np.nan)
    varies, few = sizes > 1, responses.counted.sum(axis=0) < FEW_ANSWERS
    otherwise = f"it takes {FEWEST_FOR_SLOPES} items whose scores vary"
    if varies.sum() >= FEWEST_FOR_SLOPES and not few[varies].all():
        codes = encode(responses.scores, responses.counted, floors)[:, varies]
        fit = fit_trait(codes, sizes[varies], progress=progress, most_steps=_MOST_STEPS)
        otherwise = "the 2PL did not converge"
        if fit.converged:
            found[varies], otherwise = fit.items.slopes, "it grows without bound"
    found[few | (np.abs(found) > STEEPEST)] = np.nan
    reasons = np.select(
        [few, ~varies], [f"it takes {FEW_ANSWERS} examinees", "the scores do not vary"], otherwise
    )
    return found, [
        f"no slope: {why}" * none
        for why, none in zip(reasons, np.isnan(found).tolist(), strict=True)
    ]
