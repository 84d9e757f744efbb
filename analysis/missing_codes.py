"""Numbers that stand for "unknown" among measurements."""

import re
from collections.abc import Iterable


def likely_codes(numbers: Iterable[float]) -> list[float]:
    """Values such as 9, 99, 998 and -1 that lie far from all the others."""
    values = sorted(set(numbers))
    usual = [each for each in values if re.fullmatch(r"-1|-?9|-?9+[7-9]", f"{each:g}")]
    rest = [each for each in values if each not in usual]
    if len(rest) < 2:
        return []
    reach = (rest[-1] - rest[0]) / 2
    return [each for each in usual if each > rest[-1] + max(reach, 2) or each < 0 <= rest[0]]
