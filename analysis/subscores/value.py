"""Is a subscore worth reporting beside the total? (Haberman, 2008)

PRMSE is the share of the true subscore's variance that a predictor explains. With s the subscore,
X the total and r their correlation, it is

    from s:     alpha
    from X:     (cov(s, X) - (1 - alpha) var s)^2 / (alpha var s var X)
    from both:  PRMSE_s + (sqrt(PRMSE_X) - r sqrt(PRMSE_s))^2 / (1 - r^2)
"""

import numpy as np
import pandas as pd

from analysis.classical.reliability import alpha, booklet_covariances
from analysis.responses import Responses
from analysis.subscores.domains import Domains
from analysis.types import Flags, Floats

WORTH, BARELY, AUGMENTED, NOTHING, UNKNOWN = (
    "worth reporting",
    "barely worth reporting",
    "worth reporting only if it borrows",
    "adds nothing to the total",
    "cannot be judged",
)
CLEAR_RATIO, USEFUL_GAIN = 1.1, 0.1


def prmse(covariance: Floats, inside: Flags) -> tuple[float, float, float]:
    """From the subscore, the total, and both, given the items' covariances. NaN where undefined."""
    block = covariance[np.ix_(inside, inside)]
    variance, shared, total = block.sum(), covariance[inside].sum(), covariance.sum()
    own = float(alpha(len(block), np.trace(block), variance))
    if not (own > 0 and total > 0 and shared**2 < variance * total * (1 - 1e-9)):
        return own, np.nan, np.nan
    reach = (shared - (1 - own) * variance) / np.sqrt(own * variance * total)
    correlation = shared / np.sqrt(variance * total)
    both = own + (reach - correlation * np.sqrt(own)) ** 2 / (1 - correlation**2)
    return own, min(reach**2, 1.0), min(both, 1.0)


def added_value(responses: Responses, domains: Domains) -> pd.DataFrame:
    """A row per domain. With booklets, the values are their means, weighted by examinees."""
    sums, weights = np.zeros((2, len(domains.names), 3))
    for size, columns, covariance in booklet_covariances(responses):
        for domain in np.unique(domains.of_item[columns]):
            found = np.array(prmse(covariance, domains.of_item[columns] == domain))
            sums[domain] += size * np.nan_to_num(found)
            weights[domain] += size * np.isfinite(found)
    own, total, both = (sums / np.where(weights > 0, weights, np.nan)).T
    best = np.maximum(own, total)
    ratio, gain = own / np.maximum(total, 0.01), (both - best).clip(0) / np.maximum(1 - best, 1e-9)
    return pd.DataFrame(
        {
            "domain": domains.names,
            "prmse_subscore": own,
            "prmse_total": total,
            "prmse_both": both,
            "ratio": ratio,
            "gain": gain,
            "verdict": np.select(
                [np.isnan(ratio), ratio >= CLEAR_RATIO, ratio > 1, gain > USEFUL_GAIN],
                [UNKNOWN, WORTH, BARELY, AUGMENTED],
                NOTHING,
            ),
            "note": np.where(
                np.isnan(ratio),
                "it takes an alpha above zero, and another domain in the same booklet",
                "",
            ),
        }
    )
