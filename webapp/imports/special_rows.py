"""Rows of a teacher's sheet that pass for examinees: the key, the maximum points, averages."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from analysis.types import Flags, InputError
from webapp.imports.choices import Receipt
from webapp.imports.columns import Column
from webapp.imports.keys import ItemKey
from webapp.imports.layout import Layout
from webapp.imports.roles import id_by_header, is_name_header
from webapp.imports.table import Table
from webapp.imports.values import answer, number
from webapp.imports.vocabulary import SPECIAL_ROWS

_LABEL_COLUMNS, _LAST_ROWS, _END_ROWS = 3, 3, 2000


def _labelled(table: Table) -> dict[int, str]:
    """Rows whose label is one of the words, and that have no other ID or name."""
    named = [c for c in table.columns if is_name_header(c.header) or c is id_by_header([c])]
    front = table.columns[:_LABEL_COLUMNS]
    personal = named or [c for c in front if c.header and len(c.values) > 0.6 * len(c.codes) > 3]
    found: dict[int, str] = {}
    for column in {c.name: c for c in (table.columns[0], *personal)}.values():
        if not _hits(column, "|".join(SPECIAL_ROWS.values())).any():
            continue
        others = [other for other in personal if other is not column]
        for kind, pattern in SPECIAL_ROWS.items():
            rows = _hits(column, pattern)
            if rows.sum() > max(3, len(table.rows) / 5):
                continue
            for other in others:
                rows &= ~other.filled | _hits(other, pattern)
            if is_name_header(column.header) and not others:
                rows &= ~_hits(column, "max")  # a pupil
            found |= dict.fromkeys(np.flatnonzero(rows).tolist(), kind)
    return found


def _hits(column: Column, pattern: str) -> Flags:
    """Among the IDs of a large file, only those near its ends and those that repeat are tried."""
    marks, tried = np.zeros(len(column.values), bool), column.counts > 1
    tried[column.codes[:_END_ROWS]] = tried[column.codes[-_END_ROWS:]] = True
    values = column.values.filter(tried)
    marks[tried] = pc.match_substring_regex(values, f"^({pattern}) ?:?$", ignore_case=True)
    return column.rows_with(marks)


def _unlabelled_summaries(table: Table) -> list[int]:
    """Last rows, in any language, whose numbers no examinee has: means or sums of the columns."""
    size = len(table.rows)
    if size < 2 * _LAST_ROWS + 2:
        return []
    narrow = [
        c
        for c in table.columns
        if len(c.values) <= 7 + _LAST_ROWS
        and 1 < len(np.unique(c.codes[:-_LAST_ROWS][:500])) <= size / 3
    ]

    def strange(column: Column, row: int) -> bool:
        value = number(column.cell(row).rstrip("% "))
        if (
            value is None
            or column.counts[column.codes[row]]
            > (column.codes[-_LAST_ROWS:] == column.codes[row]).sum()
        ):
            return False
        return (
            value % 1 != 0
            or "%" in column.cell(row)
            or value == sum(number(column.labels[code]) or 0 for code in column.codes[:row]) > 1
        )

    return [
        row
        for row in range(size - _LAST_ROWS, size)
        if sum(strange(c, row) for c in narrow) > max(1, len(narrow) / 2)
    ]


def take_special_rows(layout: Layout, receipt: Receipt) -> Layout:
    """The layout without those rows, and with the keys that they give."""
    table = layout.table
    found = dict.fromkeys(_unlabelled_summaries(table), "a summary") | _labelled(table)
    if not found:
        return layout
    rows_of = {kind: [row for row in sorted(found) if found[row] == kind] for kind in SPECIAL_ROWS}
    key_rows, max_rows = rows_of["the key"], rows_of["the maximum points"]
    answers = (
        [c for c in table.columns if not _hits(c, SPECIAL_ROWS["the key"])[key_rows].any()]
        if key_rows
        else []
    )
    if any(len({answer(column.cell(row)) for row in key_rows}) > 1 for column in answers):
        raise InputError(
            f"Rows {table.rows[key_rows[0]]} and {table.rows[key_rows[1]]} hold different keys. Put"
            " each version of the test in a file of its own, or write several right options as"
            " A|C."
        )
    keys = {
        column.name: ItemKey(
            column.name,
            column.cell(key_rows[0]) if key_rows and answer(column.cell(key_rows[0])) else "",
            (number(column.cell(max_rows[0])) or None) if max_rows else None,
        )
        for column in table.columns
    }
    for kind, rows in rows_of.items():
        receipt.skip_rows(table.rows[rows].tolist(), kind)
    rest = table.take(np.delete(np.arange(len(table.rows)), list(found)))
    return replace(layout, table=rest, keys=keys | layout.keys)
