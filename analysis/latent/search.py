"""The search over starting values for the highest of several local maxima."""

from collections.abc import Callable

from analysis.latent.ascent import Ascent
from analysis.types import Progress

AGREEMENT = 0.5
"""Starts agree when their log-likelihoods are this close: one point of deviance."""

_FIRST_STARTS, _MOST_STARTS = 3, 8
_LOOSE_TOLERANCE = 0.05
_FIRST_STEPS, _LATER_STEPS = 130, 55


def search(
    begin: Callable[[int, Ascent | None], Ascent],
    starts: int | None,
    step_budget: int,
    progress: Progress,
) -> list[Ascent]:
    """Climb loosely from several starts, and return the climbs in the order they began.

    `begin` gets the number of the start and the best climb so far. Unless `starts` fixes their
    number there are three, and up to eight while they disagree and `step_budget` lasts.
    """
    climbs: list[Ascent] = []
    planned = starts or _FIRST_STARTS
    done = 0.0
    while len(climbs) < planned:
        number = len(climbs)
        portion = 1 / starts if starts else (1 - done) / 4

        def report(share: float, done: float = done, portion: float = portion) -> None:
            progress(done + portion * share, f"Trying start {len(climbs) + 1}")

        climb = begin(number, best(climbs) if climbs else None)
        steps = _FIRST_STEPS if starts or number < _FIRST_STARTS else _LATER_STEPS
        climb.climb(_LOOSE_TOLERANCE, steps, report)
        climbs.append(climb)
        done += portion
        if starts is None and len(climbs) == planned < _MOST_STARTS:
            worst = min(each.point.objective for each in climbs)
            disagree = best(climbs).point.objective - worst > AGREEMENT
            planned += disagree and sum(each.steps for each in climbs) < step_budget
    return climbs


def best(climbs: list[Ascent]) -> Ascent:
    return max(climbs, key=lambda climb: climb.point.objective)
