"""The rater model's parameters and priors, named."""

from itertools import pairwise

import numpy as np
import pandas as pd

from analysis.raters.design import Facets
from analysis.raters.model import INTERVAL, LARGEST_LOADING, Priors
from analysis.types import Flags, Floats

_MEANINGS = {
    "threshold": "The performance at which an average rater gives the higher score half the time",
    "slope": "How sharply an average rater tells performances apart",
    "loading": "The subscale's correlation with the overall ability",
    "dependence": "The SD of one examinee's performances around their ability",
    "difficulty": "How much harder the task is than the average one",
    "severity": "How much more this rater demands than the average one",
    "discrimination": "How sharply this rater tells performances apart; 1 is average",
}


def parameter_table(facets: Facets, free: Flags, draws: Floats) -> pd.DataFrame:
    """The free parameters in the layout's order, from (draws, free), with 90% intervals."""
    subscales = facets.subscales
    rows = [
        ("threshold", name, f"{lower:g} | {upper:g}", "", "")
        for name, used in zip(subscales, facets.categories, strict=True)
        for lower, upper in pairwise(used)
    ]
    rows += [
        (kind, s, "", "", "") for kind in ("slope", "loading", "dependence") for s in subscales
    ]
    rows += [("difficulty", name, "", task, "") for name in subscales for task in facets.tasks]
    rows += [
        (kind, "", "", "", r) for kind in ("severity", "discrimination") for r in facets.raters
    ]
    rows = [row for row, kept in zip(rows, free, strict=True) if kept]
    table = pd.DataFrame(rows, columns=["parameter", "subscale", "between", "task", "rater"])
    low, high = np.quantile(draws, INTERVAL, axis=0)
    return table.assign(
        mean=draws.mean(axis=0),
        sd=draws.std(axis=0),
        low=low,
        high=high,
        meaning=table["parameter"].map(_MEANINGS),
        name=[f"{kind}: {', '.join(filter(None, names))}" for kind, *names in rows],
    )


def prior_table(priors: Priors, parameters: pd.DataFrame) -> pd.DataFrame:
    texts = {
        "threshold": f"normal with SD {priors.threshold:g}, in rising order",
        "slope": f"its logarithm normal with SD {priors.log_slope:g}",
        "loading": f"uniform from 0 to {LARGEST_LOADING}",
        "dependence": f"half-normal with scale {priors.dependence:g}",
        "difficulty": f"normal with SD {priors.difficulty:g}, summing to 0 over the tasks",
        "severity": f"normal with SD {priors.severity:g}, summing to 0 over the raters",
        "discrimination": (
            f"its logarithm normal with SD {priors.log_discrimination:g}, summing to 0 over the"
            " raters"
        ),
    }
    rows = [(kind, texts[kind]) for kind in parameters["parameter"].unique()]
    return pd.DataFrame(rows, columns=["quantity", "prior"])
