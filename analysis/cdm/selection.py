"""The examinees, items and skills that can enter a diagnostic model."""

from dataclasses import dataclass

import numpy as np

from analysis.cdm.qmatrix import QMatrix
from analysis.names import natural
from analysis.responses import Responses
from analysis.types import Flags, Floats, InputError, Integers

FEWEST_EXAMINEES = 5
MOST_STEPS = 10


@dataclass(frozen=True)
class Selection:
    """What enters the model, and where it lies in `responses`.

    `answers` is 0, 1 or -1 for the examinees in `rows`. It has a column per item, sorted by name so
    that their order in a file changes nothing. A partial-credit item has a column per step, which
    only those who passed the step before have answered (Ma and de la Torre, 2016). `columns` gives
    the item of each, and `bounds` the scores that it leads from and to. `qmatrix` has a row for
    each, and the skills that they measure; `full_qmatrix` has every scored item and skill.
    `left_out` gives the reason for each item that does not enter.
    """

    responses: Responses
    full_qmatrix: QMatrix
    qmatrix: QMatrix
    rows: Flags
    columns: Integers
    bounds: Floats
    answers: Integers
    left_out: dict[str, str]

    def partial_credit(self) -> list[str]:
        return [
            self.responses.items[column] for column in np.flatnonzero(np.bincount(self.columns) > 1)
        ]

    def needs(self) -> dict[str, list[str]]:
        """The skills of every scored item or step, in the form's order."""
        full, steps = self.full_qmatrix, np.array(self.qmatrix.items)
        scored = np.flatnonzero(~self.responses.pretest)
        return {
            name: np.array(full.skills)[row > 0].tolist()
            for item, column, row in zip(full.items, scored, full.entries, strict=True)
            for name in steps[self.columns == column].tolist() or [item]
        }


def _thresholds(responses: Responses, column: int) -> Floats:
    """The scores that a partial-credit item's steps lead to: all that occur but the lowest."""
    scores = np.unique(responses.scores[responses.counted[:, column], column])
    if len(scores) > MOST_STEPS + 1:
        raise InputError(
            f"{responses.items[column]} has {len(scores)} different scores, and a model takes "
            f"{MOST_STEPS + 1}. Give it a key that merges some, such as 1=1|2=1|3=2."
        )
    return scores[1:]


def select(responses: Responses, qmatrix: QMatrix) -> Selection:
    full, scores = qmatrix.for_responses(responses), responses.scores
    highest = scores.max(axis=0)
    answered, best = responses.answered.sum(axis=0), (scores == highest).sum(axis=0)
    partial = ((scores > 0) & (scores < highest)).any(axis=0)
    scored, left_out = np.flatnonzero(~responses.pretest), {}
    steps: list[tuple[str, int, float, float]] = []  # name, row of the Q-matrix, from and to score
    for row in sorted(range(len(scored)), key=lambda row: natural(full.items[row])):
        item, column = full.items[row], scored[row]
        if answered[column] == 0:
            left_out[item] = "nobody answered it"
        elif highest[column] == 0 or best[column] == answered[column]:
            alike = {0: "is wrong", responses.max_scores[column]: "is right"}
            left_out[item] = f"every answer {alike.get(highest[column], 'has the same score')}"
        else:
            goals = _thresholds(responses, column) if partial[column] else highest[[column]]
            names = [f"{item} (score {goal:g})" for goal in goals] if len(goals) > 1 else [item]
            steps += zip(names, [row] * len(goals), [0, *goals[:-1]], goals, strict=True)
    kept = [row for _, row, _, _ in steps]
    columns = scored[kept]
    rows = np.asarray(responses.answered.take(columns, axis=1).any(axis=1))
    if len(set(kept)) < 2 or rows.sum() < FEWEST_EXAMINEES:
        raise InputError(
            f"Calibration needs at least {FEWEST_EXAMINEES} examinees with answers, and two items "
            f"that some get right and some wrong. These data have {responses.assessed.sum()} and "
            f"{len(set(kept))}. Check the key, or add examinees."
        )
    measured = np.flatnonzero(full.entries[kept].any(axis=0))
    skills = [full.skills[skill] for skill in measured]
    used = QMatrix(
        [step[0] for step in steps], skills, full.entries[kept][:, measured].astype(np.int64)
    )
    bounds = np.array([step[2:] for step in steps], np.float32)
    answers = step_answers(responses, columns, bounds)[rows]
    return Selection(responses, full, used, rows, columns, bounds, answers, left_out)


def step_answers(responses: Responses, columns: Integers, bounds: Floats) -> Integers:
    """1 for a step passed, 0 for one failed, and -1 for one not tried."""
    own = responses.scores.take(columns, axis=1)
    tried = responses.counted.take(columns, axis=1) & (own >= bounds[:, 0])
    return (own >= bounds[:, 1]).view(np.int8) - (~tried).view(np.int8)
