"""The one rule that tells omitted, not reached and not administered apart."""

import numpy as np
import pandas as pd

from analysis.responses import ANSWERED, NOT_ADMINISTERED, NOT_REACHED, OMITTED, distinct_rows
from analysis.types import Flags, Integers
from webapp.imports.dataset import variables_of

BLANK = 4
"""The status of an empty cell until `classify_blanks` has settled it."""

_FEWEST_IN_BOOKLET, _SMALLEST_BOOKLET_SHARE = 5, 0.004
_MOST_GROUPS = 500


def classify_blanks(
    status: Integers, roster: pd.DataFrame, rule: str, booklets: list[Flags] | None = None
) -> None:
    """Replace BLANK in `status`, (examinees, items in the form's order).

    Blanks that a booklet or a group shares are not administered. Of a run of blanks at the end,
    the first is omitted and the rest are not reached. All others are omitted. `booklets`, when
    given, are the only sets of items that count as not administered.
    """
    blank = status == BLANK
    if not blank.any():
        return
    present = (status == ANSWERED).any(axis=1)
    status[blank & ~present[:, None]] = NOT_ADMINISTERED
    blank &= present[:, None]
    if rule == "wrong":
        status[blank] = OMITTED
        return
    rows = np.flatnonzero(present)
    unseen = np.zeros(status.shape, bool)
    empty = blank[rows] | (status[rows] == NOT_ADMINISTERED)
    if booklets is None:
        unseen[rows] = _booklet_blanks(empty) | _group_blanks(empty, roster.iloc[rows])
    for booklet in sorted(booklets or [], key=np.count_nonzero):
        unseen[rows[empty[:, booklet].all(axis=1)]] = booklet
    status[blank & unseen] = NOT_ADMINISTERED
    blank &= ~unseen

    worked_on = (status == ANSWERED) | (status == OMITTED)
    trailing = blank & ~np.logical_or.accumulate(worked_on[:, ::-1], axis=1)[:, ::-1]
    trailing[np.arange(len(status)), trailing.argmax(axis=1)] = False
    status[blank] = OMITTED
    status[trailing] = NOT_REACHED


def _booklet_blanks(empty: Flags) -> Flags:
    """The blanks of each examinee's booklet.

    A booklet is a set of blanks that several examinees share exactly, while next to nobody has
    most of that set and not all. Skipping and running out of time leave such in-between cases.
    """
    if not len(empty):
        return empty
    patterns, pattern_of, counts = distinct_rows(empty)
    sizes = patterns.sum(axis=1)
    common = np.flatnonzero(
        (counts >= max(_FEWEST_IN_BOOKLET, _SMALLEST_BOOKLET_SHARE * len(empty))) & (sizes > 0)
    )
    booklet = np.tile(patterns.all(axis=0), (len(patterns), 1))
    if not len(common):
        return np.asarray(booklet[pattern_of])
    overlap = patterns.astype(np.float32) @ patterns[common].T.astype(np.float32)
    for place in np.argsort(sizes[common], kind="stable"):
        candidate, lacking = common[place], sizes[common[place]] - overlap[:, place]
        nearly = (lacking > 0) & (lacking <= max(1, sizes[candidate] // 10))
        # Counted among examinees with no more blanks than this: other booklets overlap it too.
        nearly &= sizes - overlap[:, place] <= 1
        # A few who stop at the same item, or skip the same passage, are not a booklet.
        complete = counts[(lacking > 0) & (sizes - overlap[:, place] == 0)].sum()
        # At the end of the test even a good many may just have missed the last page.
        at_the_end = patterns[candidate, -sizes[candidate] :].all()
        if (
            counts[nearly].sum() <= 0.05 * counts[candidate]
            and counts[candidate] >= (0.7 if at_the_end else 0.2) * complete
        ):
            booklet[lacking == 0] = patterns[candidate] | patterns.all(axis=0)
    return np.asarray(booklet[pattern_of])


def _group_blanks(empty: Flags, roster: pd.DataFrame) -> Flags:
    """Items that everyone with some value of a variable left blank, beyond chance."""
    unseen = np.zeros(empty.shape, bool)
    overall = empty.sum(axis=0)
    for variable in variables_of(roster):
        group_of, values = pd.factorize(roster[variable])
        if not 1 < len(values) <= _MOST_GROUPS:
            continue
        sizes = np.bincount(group_of)[:, None]
        order = np.argsort(group_of, kind="stable")
        everyone = np.logical_and.reduceat(empty[order], sizes.cumsum() - sizes.ravel(), axis=0)
        # The chance is judged by how often examinees outside such groups leave the item blank.
        inside = (everyone * sizes).sum(axis=0)
        rate = (overall - inside + 1) / (len(empty) - inside + 2)
        unseen |= (everyone & (sizes >= 3) & (sizes * np.log(rate) < np.log(1e-3 / everyone.size)))[
            group_of
        ]
    return unseen
