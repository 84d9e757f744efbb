"""The examinees, items and skills that can enter a diagnostic model."""

from dataclasses import dataclass

import numpy as np

from analysis.cdm.qmatrix import QMatrix
from analysis.names import natural
from analysis.responses import Responses
from analysis.types import Flags, InputError, Integers, listed

FEWEST_EXAMINEES = 5


@dataclass(frozen=True)
class Selection:
    """What enters the model, and where it lies in `responses`.

    `answers` is 0, 1 or -1 for the examinees in `rows` and the items in `columns`, which are sorted
    by name so that their order in a file changes nothing. `qmatrix` has those items and the skills
    that they measure; `full_qmatrix` has every scored item and skill. `left_out` gives the reason
    for each item that does not enter.
    """

    responses: Responses
    full_qmatrix: QMatrix
    qmatrix: QMatrix
    rows: Flags
    columns: Integers
    answers: Integers
    left_out: dict[str, str]


def select(responses: Responses, qmatrix: QMatrix) -> Selection:
    full = qmatrix.for_responses(responses)
    right = responses.scores > 0
    partial = (right & (responses.scores < responses.max_scores)).any(axis=0) & ~responses.pretest
    if partial.any():
        raise InputError(
            "Calibration needs right-or-wrong items, and"
            f" {listed(np.array(responses.items)[partial])} can earn partial credit. Give each a"
            " key that names the score that counts as right."
        )
    answered, rights = responses.answered.sum(axis=0), right.sum(axis=0)
    scored = np.flatnonzero(~responses.pretest)
    left_out, kept = {}, []
    for row, column in enumerate(scored):
        if answered[column] == 0:
            left_out[full.items[row]] = "nobody answered it"
        elif rights[column] in (0, answered[column]):
            left_out[full.items[row]] = f"every answer is {'right' if rights[column] else 'wrong'}"
        else:
            kept.append(row)
    kept.sort(key=lambda row: natural(full.items[row]))
    columns = scored[kept]
    rows = np.asarray(responses.answered.take(columns, axis=1).any(axis=1))
    if len(kept) < 2 or rows.sum() < FEWEST_EXAMINEES:
        raise InputError(
            f"Calibration needs at least {FEWEST_EXAMINEES} examinees with answers, and two items "
            f"that some get right and some wrong. These data have {responses.assessed.sum()} and "
            f"{len(kept)}. Check the key, or add examinees."
        )
    measured = np.flatnonzero(full.entries[kept].any(axis=0))
    used = QMatrix(
        [full.items[row] for row in kept],
        [full.skills[skill] for skill in measured],
        full.entries[kept][:, measured].astype(np.int64),
    )
    answers = (right.view(np.int8) - (~responses.counted).view(np.int8)).take(columns, axis=1)
    return Selection(responses, full, used, rows, columns, answers[rows], left_out)
