"""A column of text, held as its distinct values and a code per row.

An item column has a handful of distinct values however long it is, so every rule about cells runs
on those, and only integer arrays are touched per row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.types import Flags, Integers

_INVISIBLE = " \t\r\n\u00a0\u200b\u200e\u200f\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Column:
    """`name` is unique in its table; `header` is as written.

    `value_labels` and `declared_missing` come from statistical packages. `untrimmed` keeps the
    spaces around the cells, where there were any.
    """

    codes: Integers
    values: pa.Array
    name: str = ""
    header: str = ""
    value_labels: dict[str, str] = field(default_factory=dict)
    declared_missing: frozenset[str] = frozenset()
    untrimmed: "Column | None" = None

    @classmethod
    def of(cls, cells: "Sequence[str] | pa.Array | pa.ChunkedArray", name: str = "") -> "Column":
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        array = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
        encoded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
        codes = encoded.indices.to_numpy()
        small = codes.astype(np.int16) if len(encoded.dictionary) < 2**15 else codes
        return cls(small, encoded.dictionary, name, name)

    @cached_property
    def labels(self) -> list[str]:
        """The distinct values. Not for ID columns of large files: see `sample`."""
        return list(self.values.to_pylist())

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def filled(self) -> Flags:
        return self.rows_with(pc.not_equal(self.values, ""))

    def sample(self, size: int = 200) -> list[str]:
        """The first distinct values that are not empty."""
        return [value for value in self.values[:size].to_pylist() if value]

    def cell(self, row: int) -> str:
        return str(self.values[int(self.codes[row])].as_py())

    def cells(self) -> pa.Array:
        return self.values.take(self.codes)

    def rows_with(self, marked_values: "pa.Array | Sequence[bool]") -> Flags:
        """The rows whose value is marked."""
        marks = np.asarray(marked_values, bool)
        return np.full(len(self.codes), True) if marks.all() else marks[self.codes]

    def named(self, name: str) -> "Column":
        return replace(self, name=name)

    def take(self, rows: Integers | Flags) -> "Column":
        """Some of the rows, without the values that only the others had."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        renumbered = (used.cumsum() - 1).astype(codes.dtype)
        untrimmed = self.untrimmed and self.untrimmed.take(rows)
        return replace(
            self, codes=renumbered[codes], values=self.values.filter(used), untrimmed=untrimmed
        )

    def with_values(self, values: "Sequence[str] | pa.Array") -> "Column":
        """Replace each distinct value, merging those that become equal."""
        merged = Column.of(values)
        codes = self.codes if len(merged.values) == len(self.values) else merged.codes[self.codes]
        return replace(self, codes=codes, values=merged.values)

    def map(self, change: Callable[[str], str]) -> "Column":
        return self.with_values([change(label) for label in self.labels])

    def where(self, rows: Flags, other: "Column | str") -> "Column":
        """This column, with `other` in the marked rows."""
        if not rows.any():
            return self
        cells = pc.if_else(rows, other if isinstance(other, str) else other.cells(), self.cells())
        changed = Column.of(cells)
        return replace(self, codes=changed.codes, values=changed.values, untrimmed=None)

    def trimmed(self) -> "Column":
        values = pc.utf8_trim(self.values, _INVISIBLE)
        if values.equals(self.values):
            return self
        return replace(self.with_values(values), untrimmed=self)
