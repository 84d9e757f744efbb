"""How well each item's curves fit."""

import numpy as np
from scipy.special import chdtrc

from analysis.irt.estimation import Fit
from analysis.irt.summed import by_sum
from analysis.responses import distinct_rows
from analysis.types import Floats, Integers

_FEWEST_IN_BOOKLET, _MOST_ITEMS, _LEAST_EXPECTED = 100, 200, 1.0


def rmsd(fit: Fit) -> Floats:
    """The root mean square gap between observed and fitted curves, over traits and categories.

    The observed curve is each category's share of the expected counts at a node.
    """
    at_node = fit.counts.sum(axis=1, keepdims=True) + 1e-300
    gaps = fit.counts / at_node - fit.items.curves(fit.likelihood.traits)
    return np.sqrt(
        (gaps**2 * at_node).sum(axis=(1, 2)) / at_node.sum(axis=(1, 2)) / fit.items.sizes
    )


def s_x2(fit: Fit) -> tuple[Floats, Floats, Floats]:
    """S-X2, its degrees of freedom and its p-value; NaN without any degree of freedom.

    It compares observed and expected categories at each sum score (Orlando and Thissen, 2000; Kang
    and Chen, 2008), and is added up over the large sets of examinees who took the same items.
    """
    items, codes = fit.items, fit.likelihood.codes
    curves, (statistic, cells) = (
        items.curves(fit.likelihood.traits),
        np.zeros((2, len(items.sizes))),
    )
    steps = np.where(items.exists, np.arange(items.values.shape[1]), -1)
    booklets, booklet_of, sizes = distinct_rows(codes >= 0)
    for booklet in np.flatnonzero(sizes >= _FEWEST_IN_BOOKLET):
        given, own = np.flatnonzero(booklets[booklet]), codes[booklet_of == booklet]
        sums = own[:, given].sum(axis=1)
        for item in given if 1 < len(given) <= _MOST_ITEMS else ():
            size = items.sizes[item]
            rest = by_sum(given[given != item], steps, curves, fit.likelihood.weights)
            joint = np.zeros((len(rest) + size - 1, size))
            for category in range(size):
                joint[category : category + len(rest), category] = rest @ curves[item, category]
            observed = np.bincount(sums * size + own[:, item], minlength=joint.size).reshape(
                joint.shape
            )
            expected = joint * (observed.sum(axis=1) / joint.sum(axis=1))[:, None]
            found = _pooled_chi_square(observed[1:-1], expected[1:-1])
            statistic[item] += found[0]
            cells[item] += found[1]
    freedom = cells - items.sizes + (items.ties >= 0)
    statistic[freedom < 1] = freedom[freedom < 1] = np.nan
    return statistic, freedom, chdtrc(freedom, statistic)


def _pooled_chi_square(observed: Integers, expected: Floats) -> tuple[float, int]:
    """Pearson's statistic and its free cells, from (sums, categories).

    Sums are pooled upwards until at least two categories expect enough examinees, and a category
    that does not is pooled with the least expected of those that do.
    """
    pools, pending = [], np.zeros((2, observed.shape[1]))
    for row in zip(observed, expected, strict=True):
        pending = pending + row
        if (pending[1] >= _LEAST_EXPECTED).sum() > 1:
            pools.append(pending)
            pending = np.zeros_like(pending)
    statistic, cells = 0.0, 0
    for pool in pools:
        pool = pool + pending * (pool is pools[-1])
        enough = pool[1] >= _LEAST_EXPECTED
        kept = pool[:, enough]
        kept[:, kept[1].argmin()] += pool[:, ~enough].sum(axis=1)
        statistic += ((kept[0] - kept[1]) ** 2 / kept[1]).sum()
        cells += int(enough.sum()) - 1
    return statistic, cells
