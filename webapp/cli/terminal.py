"""Options from, and questions and progress for, the terminal."""

import sys
from collections.abc import Sequence
from typing import Any

from analysis.types import InputError, Progress, listed, no_progress
from webapp.imports.choices import Question
from webapp.options import (
    Options,
)

_IN_PARTS = ("roles", "missing_codes", "where", "merge", "hypotheses", "skill_cuts")


def share_out(
    given: Sequence[tuple[str, str]], takers: Sequence[type[Options]]
) -> list[dict[str, Any]]:
    """Each serializer's own options. A mapping may be given in several parts."""
    merged: dict[str, str] = {}
    for name, value in given:
        several = name in _IN_PARTS and name in merged
        merged[name] = f"{merged[name]},{value}" if several else value
    fields = [taker.names() for taker in takers]
    names = [name for own in fields for name in own]
    if unknown := [name for name in merged if name not in names]:
        raise InputError(
            f"There is no option {listed(unknown)}. The options are {listed(names, 60)}."
        )
    return [{name: value for name, value in merged.items() if name in own} for own in fields]


def as_flags(question: Question) -> str:
    options = question.options or {question.proposed or "FIRST-LAST": "counted from 1"}
    lines = []
    for value, label in options.items():
        setting = f"{question.choice}={question.about}{':' * bool(question.about)}{value}"
        quoted = f'"{setting}"' if " " in setting else setting
        lines.append(f"  --set {quoted}  ({label}{'; proposed' * (value == question.proposed)})")
    return "\n".join(lines)


def terminal_progress() -> Progress:
    shown = ""

    def show(share: float, step: str) -> None:
        nonlocal shown
        if (line := f"{share:4.0%} {step}") != shown:
            print(f"{line:50}", end="\r", file=sys.stderr, flush=True)
            shown = line

    return show if sys.stderr.isatty() else no_progress
