"""What a kind of run consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from analysis.cdm.qmatrix import QMatrix
from analysis.responses import Responses
from analysis.result import Result
from analysis.types import InputError, Progress
from webapp.imports.dataset import Dataset
from webapp.options import RunOptions
from webapp.runs.snapshot import Snapshot
from webapp.runs.stored import Stored


@dataclass(frozen=True)
class Inputs:
    """What `compute` may read. The responses are loaded and scored when first used."""

    snapshot: Snapshot
    load: Callable[[], Dataset]
    parents: Sequence[Stored] = ()

    @cached_property
    def responses(self) -> Responses:
        return self.snapshot.responses(self.load())

    @property
    def qmatrix(self) -> QMatrix:
        assert self.snapshot.qmatrix is not None
        return self.snapshot.qmatrix


@dataclass(frozen=True)
class Section:
    """One page of a result. `context` gets the run and the page's query parameters.

    The page exists only when the result has the table that it `needs`.
    """

    label: str
    template: str
    context: Callable[[Stored, Mapping[str, Any]], dict[str, Any]]
    needs: str = ""


Revision = Callable[[Stored, Sequence[int] | None], tuple[QMatrix, dict[str, Any]]]
"""From a run and the numbers of its accepted suggestions (None for all) to what a refit takes:
the new Q-matrix and options."""


@dataclass(frozen=True)
class Kind:
    """`roles` are the inputs that it needs, and `parents` the kinds of run that it can start from.

    `tables` has a caption for each table that it can give, and `choices` what its page of
    options lists.
    """

    title: Callable[[Mapping[str, Any]], str]
    options: type[RunOptions]
    compute: Callable[[Inputs, dict[str, Any], np.random.Generator, Progress], Result]
    sections: dict[str, Section]
    tables: dict[str, str] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)
    revise: Revision | None = None
    files: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    is_long: Callable[[Snapshot, int, Mapping[str, Any]], bool] = lambda _s, count, _o: (
        count > 200_000
    )

    def check_parents(self, kinds: Sequence[str]) -> None:
        if kinds and not self.parents:
            raise InputError("This kind of run starts from responses, not from an earlier run.")
        if self.parents and (len(kinds) != 1 or kinds[0] not in self.parents):
            raise InputError(
                f"This kind of run starts from one run of the kind {' or '.join(self.parents)}."
            )
