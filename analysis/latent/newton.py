"""A climb by BFGS from a known information matrix, for objectives that are dear to evaluate."""

from collections.abc import Callable

import numpy as np

from analysis.types import Flags, Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""From a position to the value and its gradient."""

_MOST_STEPS = 300


def climb(
    objective: Objective,
    start: Floats,
    free: Flags,
    information: Floats,
    tolerance: Callable[[float], float],
) -> tuple[Floats, float]:
    """The maximum over the `free` coordinates, and its value.

    It stops when the gain that the next step promises is under `tolerance` of the value so far,
    and takes that step unchecked. With good information, that is after one or two evaluations.
    """
    position, (value, gradient) = start, objective(start)
    inverse = np.linalg.inv(information[np.ix_(free, free)])
    for _ in range(_MOST_STEPS):
        step = np.zeros(len(start))
        step[free] = inverse @ gradient[free]
        promised = float(step @ gradient) / 2
        if promised < tolerance(value):
            return position + step, value + promised
        step /= max(1.0, np.abs(step).max())
        for _ in range(20):
            reached, slope = objective(position + step)
            if reached > value:
                break
            step /= 3
        else:
            break
        move, change = step[free], (gradient - slope)[free]
        if (curvature := move @ change) > 0:
            turn = np.eye(len(move)) - np.outer(move, change) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(move, move) / curvature
        position, value, gradient = position + step, reached, slope
    return position, value
