"""What every analysis returns."""

from dataclasses import dataclass, field
from typing import IO, Any

import pandas as pd
from numpy.typing import NDArray

EXAMINEE = "examinee"
"""The name of the index of a per-person table. It holds `Responses.examinees`, never an ID."""


@dataclass(frozen=True)
class Result:
    """Headline values, sentences, labelled tables, and the arrays that later analyses need.

    A missing value in a table is a statistic that does not exist; the table's `note` says why.
    `files` are open temporary files, which storing the result closes.
    """

    summary: dict[str, Any]
    findings: list[str]
    caveats: list[str]
    tables: dict[str, pd.DataFrame]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    files: dict[str, IO[bytes]] = field(default_factory=dict)
