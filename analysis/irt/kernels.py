"""Compiled loops over examinees. `correlated.py` and `summed.py` explain the methods.

Callers own every buffer, and the number of nodes is a multiple of the vector width.
"""

import numpy as np

from analysis.latent.kernels import kernel
from analysis.latent.lanes import WIDTH, lane_sum, load, splat, store
from analysis.types import Floats, Integers

_RESCALE_EVERY, _MOST_SWEEPS = 16, 50
_NEGLIGIBLE = 1e-100


@kernel
def _multiply(
    codes: Integers, first: int, last: int, curves: Floats, row: Floats
) -> tuple[float, int]:
    """Fill `row` with the likelihood of some items. Returns its log scale, and their count."""
    categories, nodes = curves.shape[1], curves.shape[2]
    for lane in range(0, nodes, WIDTH):
        store(row, lane, splat(1.0))
    shift, seen = 0.0, 0
    for item in range(first, last):
        if codes[item] < 0:
            continue
        at, summed = (item * categories + codes[item]) * nodes, splat(0.0)
        for lane in range(0, nodes, WIDTH):
            value = load(row, lane) * load(curves, at + lane)
            store(row, lane, value)
            summed = summed + value
        seen += 1
        if seen % _RESCALE_EVERY == 0:
            total = lane_sum(summed)
            shift += np.log(total)
            for lane in range(0, nodes, WIDTH):
                store(row, lane, load(row, lane) * splat(1 / total) + splat(_NEGLIGIBLE))
    return shift, seen


@kernel
def _tilt(
    likelihood: Floats, traits: Floats, mean: float, variance: float, tilted: Floats
) -> tuple[float, float, float]:
    """Fill `tilted` with the likelihood times a normal kernel. Returns its sum, mean and variance.

    On equidistant nodes the kernel follows from its value at the nearest by two products a node.
    """
    nodes, gap = len(traits), traits[1] - traits[0]
    nearest = int((mean - traits[0]) / gap + 0.5)
    nearest = 0 if nearest < 0 else nodes - 1 if nearest >= nodes else nearest
    off, decay = traits[nearest] - mean, np.exp(-gap * gap / variance)
    peak, ratio = np.exp(-0.5 * off * off / variance), np.exp(-gap * (off + gap / 2) / variance)
    for lane in range(0, nodes, WIDTH):
        store(tilted, lane, splat(0.0))
    for direction in (1, -1):
        node, height, factor = nearest, peak, ratio if direction > 0 else decay / ratio
        while 0 <= node < nodes and height > _NEGLIGIBLE:
            tilted[node] = height
            node, height, factor = node + direction, height * factor, factor * decay
    zeroth, first, second = splat(0.0), splat(0.0), splat(0.0)
    for lane in range(0, nodes, WIDTH):
        mass, trait = load(tilted, lane) * load(likelihood, lane), load(traits, lane)
        store(tilted, lane, mass)
        zeroth, first, second = zeroth + mass, first + mass * trait, second + mass * trait * trait
    total = lane_sum(zeroth)
    centre = lane_sum(first) / total
    return total, centre, lane_sum(second) / total - centre * centre


@kernel
def _absorb(
    mean: Floats, covariance: Floats, domain: int, precision: float, pull: float, column: Floats
) -> float:
    """Multiply a normal by exp(pull x - precision x^2 / 2), x being one of its variables.

    Returns the factor by which the determinant of the covariance falls.
    """
    factor = 1 + precision * covariance[domain, domain]
    move = (pull - precision * mean[domain]) / factor
    for one in range(len(mean)):
        column[one] = covariance[domain, one]
    for one in range(len(mean)):
        mean[one] += move * column[one]
        for other in range(len(mean)):
            covariance[one, other] -= precision / factor * column[one] * column[other]
    return factor


@kernel
def propagate(
    codes: Integers,
    edges: Integers,
    curves: Floats,
    traits: Floats,
    tolerance: float,
    sites: Floats,
    means: Floats,
    covariances: Floats,
    counts: Floats,
    rows: Floats,
    notes: Floats,
) -> float:
    """Turn each examinee's prior into their posterior. Returns the log-likelihood.

    Domain d has the items from edges[d] to edges[d + 1]. `sites` is (examinees, domains, 2): the
    precision and pull that stand for each domain's likelihood. `counts`, unless empty, receives
    the posteriors. `rows` (2, domains, nodes) and `notes` (5, domains) are scratch.
    """
    domains, categories, nodes = len(edges) - 1, curves.shape[1], len(traits)
    column, seen, totals, exponents, scales = notes[0], notes[1], notes[2], notes[3], notes[4]
    log_likelihood, spacing = 0.0, (traits[1] - traits[0]) / np.sqrt(2 * np.pi)
    for person in range(len(codes)):
        own, site, mean, covariance = (
            codes[person],
            sites[person],
            means[person],
            covariances[person],
        )
        determinant = 1.0
        for d in range(domains):
            shift, seen[d] = _multiply(own, edges[d], edges[d + 1], curves, rows[0, d])
            log_likelihood += shift
            determinant *= _absorb(mean, covariance, d, site[d, 0], site[d, 1], column)
        for _ in range(_MOST_SWEEPS):
            moved = 0.0
            for d in range(domains):
                if seen[d] == 0:
                    continue
                spread = 1 / (1 / covariance[d, d] - site[d, 0])
                cavity = spread * (mean[d] / covariance[d, d] - site[d, 1])
                totals[d], centre, variance = _tilt(rows[0, d], traits, cavity, spread, rows[1, d])
                variance = spread if variance > spread else 1e-4 if variance < 1e-4 else variance
                moved += abs(centre - mean[d]) + abs(variance - covariance[d, d])
                precision, pull = 1 / variance - 1 / spread, centre / variance - cavity / spread
                determinant *= _absorb(
                    mean, covariance, d, precision - site[d, 0], pull - site[d, 1], column
                )
                site[d, 0], site[d, 1] = precision, pull
                exponents[d] = cavity * cavity / spread - centre * centre / variance
                scales[d] = totals[d] * spacing / np.sqrt(variance)
            if moved < tolerance:
                break
        log_likelihood -= 0.5 * np.log(determinant)
        for d in range(domains):
            if seen[d] == 0:
                continue
            log_likelihood += np.log(scales[d]) + 0.5 * (exponents[d] + site[d, 1] * mean[d])
            tilted, share = rows[1, d], splat(1 / totals[d])
            for item in range(edges[d], edges[d + 1] if len(counts) else 0):
                if own[item] >= 0:
                    at = (item * categories + own[item]) * nodes
                    for lane in range(0, nodes, WIDTH):
                        store(
                            counts, at + lane, load(counts, at + lane) + load(tilted, lane) * share
                        )
    return log_likelihood


@kernel
def convolve(
    given: Integers, steps: Integers, curves: Floats, weights: Floats, table: Floats
) -> None:
    """Fill `table[s]`, which starts as zeros, with P(trait, the `given` items sum to s).

    `steps` is what each category of each item adds, from 0, and -1 where there is no category.
    """
    categories, nodes, reach = curves.shape[1], curves.shape[2], 0
    for lane in range(0, nodes, WIDTH):
        store(table, lane, load(weights, lane))
    for item in given:
        for category in range(categories):
            if steps[item, category] >= 0:
                top = steps[item, category]
        reach += top
        for total in range(reach, -1, -1):
            for lane in range(0, nodes, WIDTH):
                mass = splat(_NEGLIGIBLE)
                for category in range(categories):
                    if 0 <= steps[item, category] <= total:
                        mass = mass + load(
                            table, (total - steps[item, category]) * nodes + lane
                        ) * load(curves, (item * categories + category) * nodes + lane)
                store(table, total * nodes + lane, mass)
