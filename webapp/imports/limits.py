"""The stated limits on what is read."""

from analysis.types import InputError

MOST_BYTES = 200 * 10**6
MOST_EXAMINEES = 1_000_000
MOST_ITEMS = 2_000
MOST_CELLS = 200_000_000
MOST_COLUMNS = 4 * MOST_ITEMS + 200  # ZipGrade writes four columns an item
MOST_ANSWERS_PER_ITEM = 10_000


def check_bytes(size: int, unpacked: bool = False) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"The file is larger than {MOST_BYTES // 10**6} MB{' once unpacked' * unpacked}, which "
            "is the limit. Split it into several files."
        )


def check_columns(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"The file has {columns:,} columns, and the limit is {MOST_ITEMS:,} items. "
            "It needs a row per examinee and a column per item."
        )


def check_size(examinees: int, items: int) -> None:
    for count, most, noun in (
        (examinees, MOST_EXAMINEES, "examinees"),
        (items, MOST_ITEMS, "items"),
        (examinees * items, MOST_CELLS, "cells (examinees times items)"),
    ):
        if count > most:
            raise InputError(f"There are {count:,} {noun}, and the limit is {most:,}.")
