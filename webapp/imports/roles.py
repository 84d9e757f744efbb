"""What each column of a response file is for: the proposal that the preview shows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from analysis.names import absent, fold
from analysis.types import InputError, listed
from webapp.imports import vocabulary
from webapp.imports.columns import Column
from webapp.imports.layout import Layout, numbers
from webapp.imports.values import answer, is_answer, item_name, number, squeezed

_MOMENT = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d|\d+ \w+ \d{4}|\w+ \d+, \d{4}")
_MOST_OPTIONS = 40


def is_name_header(header: str) -> bool:
    return bool(re.fullmatch(vocabulary.NAME, squeezed(header)))


def is_first_name(header: str) -> bool:
    return bool(re.fullmatch(vocabulary.FIRST_NAME, squeezed(header)))


def id_by_header(columns: Sequence[Column]) -> Column | None:
    for pattern in (vocabulary.ID, vocabulary.PERSON):
        for column in columns:
            if re.fullmatch(pattern, squeezed(column.header)) and column.filled.any():
                return column
    return None


def _family(name: str) -> str:
    """Q1 and Q12b are of one family."""
    return re.sub(r"[0-9].*", "#", fold(item_name(name)))


def _holds_answers(column: Column) -> bool:
    """Nearly all cells are small numbers or single letters, so one slip does not hide an item."""
    if len(column.values) > _MOST_OPTIONS:
        return False
    labels = [answer(label) for label in column.labels]
    given = np.array([is_answer(label) for label in labels])
    short = [
        len(label) <= 2
        or label in ("TRUE", "FALSE", "RIGHT", "WRONG", "CORRECT", "INCORRECT")
        or abs(number(label) or 100) < 100
        for label in labels
    ]
    head = column.codes[:2000]
    return bool((given & short)[head].sum() >= 0.8 * given[head].sum())


def _is_answer_string(column: Column) -> bool:
    sample = (column.untrimmed or column).sample()
    longest = max(map(len, sample), default=0)
    return (
        longest >= 4
        and bool(re.fullmatch(r"[0-9 .*-]+|[A-Ha-h .*-]+", "".join(sample)))
        and len(set("".join(sample).upper()) - set(" .*-9")) <= 6
    )


def _by_header(column: Column) -> str:
    header = squeezed(column.header)
    if is_name_header(column.header):
        return "name"
    if re.fullmatch(vocabulary.VARIABLE, header):
        return "variable"
    return (
        "ignore"
        if re.fullmatch(f"{vocabulary.TOTAL}|{vocabulary.PRIVATE}|{vocabulary.ID}", header)
        else ""
    )


def _items(columns: list[Column], known: Sequence[str], has_header: bool) -> list[Column]:
    """Among the columns that no header word explains, those that are items."""
    sizes = Counter(_family(column.name) for column in columns)
    known_names, known_families = {fold(name) for name in known}, {_family(name) for name in known}
    complete = bool(known) and not absent(known, (item_name(column.name) for column in columns))
    answers = {column.name for column in columns if _holds_answers(column)}
    numbered = [name for name in answers if "#" in _family(name)]
    items = []
    for column in columns:
        family = _family(column.name)
        if not has_header:
            is_item = column.name in answers
        elif not column.header:
            is_item = False
        elif fold(item_name(column.name)) in known_names:
            is_item = True
        elif "#" in family:
            is_item = family in known_families or sizes[family] >= 3 or column.name in answers
        else:
            is_item = (
                column.name in answers
                and bool(column.sample())
                and not complete
                and len(numbered) < 0.6 * len(answers)
            )
        items += [column] * bool(is_item)
    return items


def _is_row_sum(column: Column, others: list[Column]) -> bool:
    if len(others) < 3 or len(column.values) <= max(len(other.values) for other in others):
        return False
    head = np.arange(min(len(column.codes), 200))
    total = np.nansum([numbers(other.take(head)) for other in others], axis=0)
    return bool(np.allclose(np.nan_to_num(numbers(column.take(head))), total))


def propose(layout: Layout, known: Sequence[str], with_items: bool = True) -> dict[str, str]:
    """A role for every column. `known` holds the items that the form or the Q-matrix has."""
    table, roles = layout.table, dict(layout.roles)
    known_names = {fold(name) for name in known}
    free = [column for column in table.columns if column.name not in roles]
    if "id" not in roles.values() and (identifier := id_by_header(free)):
        roles[identifier.name] = "id"
    for column in free:
        if fold(column.name) not in known_names and (role := _by_header(column)):
            roles.setdefault(column.name, role)
    # L1 is a first language, unless L2 and L3 stand beside it.
    if table.find("l2") and table.find("l3") and (first := table.find("l1")):
        del roles[first.name]

    free = [column for column in free if column.name not in roles]
    distinct = [
        c
        for c in free[:2]
        if len(c.values) == len(c.codes) > 2
        and c.filled.all()
        and "#" not in _family(c.header or "x")
    ]
    if with_items and "item" not in roles.values():
        items = _items(
            [
                c
                for c in free
                if not any(c is d for d in distinct[:1]) or fold(c.name) in known_names
            ],
            known,
            table.has_header,
        )
        if items and fold(items[-1].name) not in known_names and _is_row_sum(items[-1], items[:-1]):
            roles[items.pop().name] = "ignore"
        roles |= {column.name: "item" for column in items}
        strings = [column for column in free if len(items) < 2 and _is_answer_string(column)]
        roles |= {column.name: "answers" for column in strings[-1:]}

    if "id" not in roles.values():
        emails = [
            c for c in table.columns if c.sample() and all("@" in value for value in c.sample())
        ]
        usable = [c for c in distinct if c.name not in roles and not _MOMENT.search(c.cell(0))]
        # R numbers its rows under an empty header; a named column beside that is the better ID.
        for column in sorted(usable, key=lambda column: not column.header)[:1] or emails[:1]:
            roles[column.name] = "id"
    return {column.name: roles.get(column.name) or _leftover(column) for column in table.columns}


def _leftover(column: Column) -> str:
    sample = column.sample()
    if (
        not sample
        or not column.header
        or any("@" in value or _MOMENT.search(value) for value in sample)
    ):
        return "ignore"
    measured = all(number(value) is not None for value in sample)
    return (
        "variable" if measured or len(column.values) <= max(12, len(column.codes) / 2) else "ignore"
    )


def settle(proposed: dict[str, str], chosen: dict[str, str]) -> dict[str, str]:
    """The proposal with the user's changes. A chosen ID column replaces the proposed one."""
    if unknown := absent(chosen, proposed):
        raise InputError(
            f"There is no column {listed(unknown)}. The columns are {listed(proposed, 30)}."
        )
    wanted = {fold(name): role for name, role in chosen.items()}
    replaced = "id" in wanted.values()
    roles = {
        name: wanted.get(fold(name), "ignore" if role == "id" and replaced else role)
        for name, role in proposed.items()
    }
    if len(ids := [name for name, role in roles.items() if role == "id"]) > 1:
        raise InputError(f"Only one column can be the ID, and {listed(ids)} are marked so.")
    return roles
