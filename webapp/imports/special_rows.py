"""Rows of a teacher's sheet that pass for examinees: the key, the maximum points, averages."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from analysis.types import InputError
from webapp.imports.choices import Receipt
from webapp.imports.columns import Column
from webapp.imports.keys import ItemKey
from webapp.imports.layout import Layout
from webapp.imports.roles import is_name_header
from webapp.imports.table import Table
from webapp.imports.values import answer, number, words
from webapp.imports.vocabulary import SPECIAL_ROWS

_LABEL_COLUMNS, _LAST_ROWS = 3, 3


def _labelled(table: Table) -> dict[int, str]:
    """Rows whose label is one of the words, and that have no other ID or name."""
    front = table.columns[:_LABEL_COLUMNS]
    personal = [
        c
        for c in front
        if c.header and (len(c.values) > 0.6 * len(c.codes) > 3 or is_name_header(c.header))
    ]
    found: dict[int, str] = {}
    for column in front:
        for kind, pattern in SPECIAL_ROWS.items():
            hits = pc.match_substring_regex(column.values, f"^({pattern}) ?:?$", ignore_case=True)
            rows = np.flatnonzero(column.rows_with(hits))
            if len(rows) > max(3, len(table.rows) / 5):
                continue
            for row in map(int, rows):
                others = [c.cell(row) for c in personal if c is not column]
                alone = all(
                    not cell or re.fullmatch(pattern, cell, re.IGNORECASE) for cell in others
                )
                pupil = (
                    words(column.cell(row)) == "max"
                    and is_name_header(column.header)
                    and not others
                )
                leads = all(
                    not c.cell(row) or not c.header
                    for c in front[: next(n for n, c in enumerate(front) if c is column)]
                )
                if alone and leads and not pupil:
                    found.setdefault(row, kind)
    return found


def _unlabelled_summaries(table: Table) -> list[int]:
    """Last rows, in any language, whose numbers no examinee has: means or sums of the columns."""
    size = len(table.rows)
    if size < 2 * _LAST_ROWS + 2:
        return []
    narrow = [
        c
        for c in table.columns
        if len(c.values) <= 7 + _LAST_ROWS and 1 < len(np.unique(c.codes[:-_LAST_ROWS])) <= size / 3
    ]

    def strange(column: Column, row: int) -> bool:
        value = number(column.cell(row).rstrip("% "))
        if value is None or column.codes[row] in column.codes[:-_LAST_ROWS]:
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
    if len({tuple(map(answer, table.row(row)[_LABEL_COLUMNS:])) for row in key_rows}) > 1:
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
