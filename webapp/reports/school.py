"""Results by group for a school or programme, from which no small group can be read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.types import Flags, Floats, Integers
from webapp.reports.learners import score_text
from webapp.reports.source import NOT_ASSESSED, Source

_EXTREME = 5  # percent: beyond it, a share would tell everyone's status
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
    """Every group at every level, under one pattern of suppression for all reports."""
    values = pd.DataFrame(_values(source, source.people), source.people.index)
    hidden = values.count().to_numpy() < source.options["min_group"]
    return list(_rows(source, source.people, values, [], hidden))


def _text(source: Source, value: float, measure: dict[str, Any] | None) -> str:
    if value != value:
        return "\u2013"
    if measure:
        return score_text(value, measure)
    percent = round(100 * value)
    key = "under" if percent < _EXTREME else "over" if percent > 100 - _EXTREME else "percent"
    return source.words(key, percent=np.clip(percent, _EXTREME, 100 - _EXTREME))


def content(source: Source, groups: list[tuple[list[str], int, Floats]]) -> dict[str, Any]:
    words, columns, top = source.words, _columns(source), len(groups[0][0])
    lines = [
        {
            "name": source.label(names, max(len(names) - 1, 0)) or words("everyone"),
            "depth": len(names) - top,
            "size": f"{size:,}",
            "cells": (
                None
                if np.isnan(means).all()
                else [
                    _text(source, mean, measure)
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
    """As printed: a share is never more extreme than the report's bounds."""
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
            mean if measure else np.clip(round(mean, 2), _EXTREME / 100, 1 - _EXTREME / 100),
            "suppressed" * bool(np.isnan(mean)),
        )
        for names, size, means in groups
        for (name, measure), mean in zip(_columns(source), means, strict=True)
    ]
    return pd.DataFrame(
        records, columns=["group", "learners", "measure", "statistic", "value", "note"]
    )
