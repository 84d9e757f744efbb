"""Results by group for a school or programme, from which no small group can be read."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.types import Flags, Floats, Integers
from webapp.reports.learners import score_text
from webapp.reports.source import NOT_ASSESSED, Source

_EXACT_FROM = 100  # learners
_LABELS = ("school_title", "group", "size")


def _profiles(source: Source) -> list[str]:
    return list(source.profiles.table("profiles")["profile"]) if source.profiles else []


def _columns(source: Source) -> list[tuple[str, dict[str, Any] | None]]:
    skills = [(skill, None) for skill in source.skills if skill not in source.vague]
    profiles = [(name, None) for name in _profiles(source)]
    return [
        *skills,
        *((each["measure"], each) for each in source.measures if each["reportable"]),
        *profiles,
    ]


def _values(source: Source, people: pd.DataFrame) -> Floats:
    """(learners, columns): 1 for mastered or placed there, or the score; NaN if not assessed."""
    statuses = source.statuses(people.index)[:, ~np.isin(source.skills, source.vague)]
    values = np.where(statuses == NOT_ASSESSED, np.nan, statuses == 0)
    if not source.scores:
        return values
    names = [name for name, measure in _columns(source) if measure]
    parts = [values, source.scores.table("reported").loc[people.index, names].to_numpy(float)]
    if source.profiles:
        members = source.profiles.table("membership").loc[people.index]
        placed = members[["profile"]].to_numpy() == np.array(_profiles(source), object)
        parts.append(np.where(members[["scores_used"]].to_numpy() > 0, placed, np.nan))
    return np.hstack(parts)


def suppressed(counts: Integers, fewest: int) -> Flags:
    """Which of one whole's parts to hide, (parts, columns).

    The hidden parts can be had together by subtraction, so the next smallest join them until they
    are enough.
    """
    order = counts.argsort(axis=0, kind="stable")
    ranked = np.take_along_axis(counts, order, axis=0)
    before = ranked.cumsum(axis=0) - ranked
    hidden = (ranked < fewest) | ((before > 0) & (before < fewest))
    return np.take_along_axis(hidden, order.argsort(axis=0), axis=0)


def _rows(
    source: Source, people: pd.DataFrame, values: pd.DataFrame, names: list[str], hidden: Flags
) -> Iterator[tuple[list[str], int, Floats]]:
    """A group with its size and means, then its parts. What is hidden of it is hidden of them."""
    yield names, len(people), np.where(hidden, np.nan, values.loc[people.index].mean())
    if len(names) == len(source.variables):
        return
    parts = list(source.groups(people, len(names) + 1))
    counts = np.array([values.loc[members.index].count() for _, members in parts])
    for (own, members), hide in zip(
        parts, suppressed(counts, source.options["min_group"]), strict=True
    ):
        yield from _rows(source, members, values, own, hidden | hide)


def rows(source: Source) -> list[tuple[list[str], int, Floats]]:
    """Every group at every level, under one pattern of suppression for all reports.

    A filter only picks whole groups, so that two reports differ by no small group either.
    """
    whole = source.everyone
    values = pd.DataFrame(_values(whole, whole.people), whole.people.index)
    hidden = values.count().to_numpy() < source.options["min_group"]
    found = list(_rows(whole, whole.people, values, [], hidden))
    if whole is source:
        return found
    complete = [
        names
        for depth in range(len(source.variables) + 1)
        for names, members in whole.groups(whole.people, depth)
        if members.index.isin(source.people.index).all()
    ]
    return [row for row in found if row[0] in complete]


def _coarse(share: float, size: int) -> tuple[str, int]:
    """A share in percent, and whether it is "under" or "over" that, or the "percent" itself.

    Nobody's status can be read from it, directly or by subtraction from a larger group's.
    """
    step = 1 if size >= _EXACT_FROM else 10
    bound = 5 if size >= _EXACT_FROM else min(10 * math.ceil(21 / size), 40)
    if not bound <= 100 * share <= 100 - bound:
        return ("under", bound) if share < 0.5 else ("over", 100 - bound)
    return "percent", step * round(100 * share / step)


def _text(source: Source, value: float, size: int, measure: dict[str, Any] | None) -> str:
    if value != value:
        return "\u2013"
    if measure:
        return score_text(value, measure)
    key, percent = _coarse(value, size)
    return source.words(key, percent=percent)


def _cell(value: float, size: int, measure: dict[str, Any] | None) -> tuple[float, str]:
    if measure or value != value:
        return value, "suppressed" * (value != value)
    key, percent = _coarse(value, size)
    return percent / 100, f"{key} this value" * (key != "percent")


def content(source: Source, groups: list[tuple[list[str], int, Floats]]) -> dict[str, Any]:
    words, columns, top = source.words, _columns(source), min(len(group[0]) for group in groups)
    lines = [
        {
            "name": source.label(names, max(len(names) - 1, 0)) or words("everyone"),
            "depth": len(names) - top,
            "size": f"{size:,}",
            "cells": (
                None
                if np.isnan(means).all()
                else [
                    _text(source, mean, size, measure)
                    for mean, (_, measure) in zip(means, columns, strict=True)
                ]
            ),
        }
        for names, size, means in groups
    ]
    vague = words.names(source.vague)
    parts = {"skills": source.skills, "scores": source.measures, "profiles": source.profiles}
    lead = [words(f"school_{name}") for name, given in parts.items() if given]
    return source.common | {
        "words": (
            words.some(*_LABELS, "suppressed")
            | {"school_note": " ".join([*lead, words("school_note")])}
        ),
        "notes": (
            [words("suppression_note", count=source.options["min_group"])]
            + [f"{words('not_reported')}: {', '.join(vague)}."] * bool(vague)
        ),
        "columns": words.names([name for name, _ in columns]),
        "rows": lines,
    }


def table(source: Source, groups: list[tuple[list[str], int, Floats]]) -> pd.DataFrame:
    """With shares as coarse as they are printed."""
    records = [
        (
            source.label(names) or source.words("everyone"),
            size,
            name,
            (
                "mean score"
                if measure
                else "share likely mastered"
                if name in source.skills
                else "share placed"
            ),
            *_cell(float(mean), size, measure),
        )
        for names, size, means in groups
        for (name, measure), mean in zip(_columns(source), means, strict=True)
    ]
    return pd.DataFrame(
        records, columns=["group", "learners", "measure", "statistic", "value", "note"]
    )
