"""Compiled loops of the rater model's likelihood, which `likelihood.py` explains.

Every matrix has a row per function and a column per node, and its width is a multiple of eight.
"""

import math

import numpy as np
from scipy.special import ndtr

from analysis.latent.kernels import kernel
from analysis.latent.lanes import WIDTH, lane_sum, load, splat, store
from analysis.types import Floats, Integers

# The floors keep quotients finite, and products clear of the slow subnormal numbers.
_LEAST_CHANCE, _FLOOR, _RESCALE_BELOW = 1e-12, 1e-200, 1e-30

# Three Taylor terms from the nearest entry give the normal distribution function to 1e-12.
_SATURATED, _PER_UNIT = 7.5, 256
_POINTS = np.arange(2 * _SATURATED * _PER_UNIT + 1) / _PER_UNIT - _SATURATED
_NORMAL = np.column_stack([ndtr(_POINTS), np.exp(-(_POINTS**2) / 2) / np.sqrt(2 * np.pi)])


@kernel
def fill_chances(
    starts: Integers, slopes: Floats, cuts: Floats, nodes: Floats, chances: Floats, rises: Floats
) -> None:
    """Each category's probability, and in `rises` the normal density at each cut.

    Cell c has the cuts from `starts[c]` to `starts[c + 1]`, and one more row of chances than that.
    """
    for cell in range(len(slopes)):
        for node in range(len(nodes)):
            above = 1.0
            for cut in range(starts[cell], starts[cell + 1]):
                z = slopes[cell] * (nodes[node] - cuts[cut])
                reached, rise = 1.0 if z > 0 else 0.0, 0.0
                if abs(z) < _SATURATED:
                    entry = np.uint32((z + _SATURATED) * _PER_UNIT + 0.5)
                    point, density = entry / _PER_UNIT - _SATURATED, _NORMAL[entry, 1]
                    step = z - point
                    linear, square = point * step, (point * point - 1) * step * step
                    reached = _NORMAL[entry, 0] + density * step * (
                        1 - linear / 2 + square * (1 / 6)
                    )
                    rise = density * (1 - linear + square / 2)
                chances[cut + cell, node] = max(above - reached, 0.0) + _LEAST_CHANCE
                rises[cut, node], above = rise, reached
            chances[starts[cell + 1] + cell, node] = above + _LEAST_CHANCE


@kernel
def multiply(
    starts: Integers, members: Integers, uses: Floats, factors: Floats, products: Floats
) -> float:
    """Each row of `products` from its members' rows of `factors`, rescaled where it gets small.

    Returns the logarithm of what was divided out, counting each row `uses` times.
    """
    width, taken_out, floor = products.shape[1], 0.0, splat(_FLOOR)
    for row in range(len(uses)):
        target = row * width
        for node in range(0, width, WIDTH):
            store(products, target + node, splat(1.0))
        for place in range(starts[row], starts[row + 1]):
            source, lanes = members[place] * width, splat(0.0)
            for node in range(0, width, WIDTH):
                value = load(products, target + node) * load(factors, source + node) + floor
                store(products, target + node, value)
                lanes = lanes + value
            total = lane_sum(lanes)
            if total < _RESCALE_BELOW:
                taken_out += uses[row] * math.log(total)
                for node in range(target, target + width, WIDTH):
                    store(products, node, load(products, node) * splat(1 / total))
    return taken_out


@kernel
def share_down(
    starts: Integers, members: Integers, products: Floats, weights: Floats, counts: Floats
) -> None:
    """Add each row's expected counts, `products * weights`, to its members' rows of `counts`."""
    width = products.shape[1]
    for row in range(len(products)):
        source = row * width
        for place in range(starts[row], starts[row + 1]):
            target = members[place] * width
            for node in range(width // WIDTH):
                at = node * WIDTH
                share = load(products, source + at) * load(weights, source + at)
                store(counts, target + at, load(counts, target + at) + share)
