"""`subskill run`: one analysis on files, with no server and no database."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings

from analysis.names import fold
from analysis.types import InputError, Progress, listed, no_progress

if not settings.configured:
    settings.configure(USE_I18N=False)

from webapp.cli import files as input_files
from webapp.cli.folder import DATA, check_target, open_run, write_run
from webapp.imports.choices import AmbiguityError, Choices, Question, Receipt
from webapp.imports.scoring import KeyNeededError
from webapp.kinds import find_kind
from webapp.kinds.base import Inputs
from webapp.options import (
    AcceptOptions,
    ExamineeOptions,
    FileOptions,
    LabelOptions,
    Options,
    QMatrixOptions,
)
from webapp.runs.snapshot import find_variable
from webapp.runs.stored import load_dataset


def _share_out(
    given: Sequence[tuple[str, str]], takers: Sequence[type[Options]]
) -> list[dict[str, Any]]:
    """Each serializer's own options. A mapping may be given in several parts."""
    merged: dict[str, str] = {}
    for name, value in given:
        several = name in ("roles", "missing_codes", "where") and name in merged
        merged[name] = f"{merged[name]},{value}" if several else value
    fields = [taker.names() for taker in takers]
    names = [name for own in fields for name in own]
    if unknown := [name for name in merged if name not in names]:
        raise InputError(
            f"There is no option {listed(unknown)}. The options are {listed(names, 60)}."
        )
    return [{name: value for name, value in merged.items() if name in own} for own in fields]


def _as_flags(question: Question) -> str:
    options = question.options or {question.proposed or "FIRST-LAST": "counted from 1"}
    lines = []
    for value, label in options.items():
        setting = f"{question.choice}={question.about}{':' * bool(question.about)}{value}"
        quoted = f'"{setting}"' if " " in setting else setting
        lines.append(f"  --set {quoted}  ({label}{'; proposed' * (value == question.proposed)})")
    return "\n".join(lines)


def _progress() -> Progress:
    shown = ""

    def show(share: float, step: str) -> None:
        nonlocal shown
        if (line := f"{share:4.0%} {step}") != shown:
            print(f"{line:50}", end="\r", file=sys.stderr, flush=True)
            shown = line

    return show if sys.stderr.isatty() else no_progress


def run(
    kind_name: str,
    parent_paths: Sequence[Path],
    inputs: Sequence[tuple[str, str]],
    given: Sequence[tuple[str, str]],
    out: Path,
) -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")
    try:
        _run(kind_name, parent_paths, inputs, given, out)
    except AmbiguityError as error:
        raise InputError("\n".join([str(error), *map(_as_flags, error.questions)])) from None
    except KeyNeededError as error:
        raise InputError(
            f"{error} Use --input items=FILE, a table with the columns item and key, or item and"
            " max_score."
        ) from None


def _run(
    kind_name: str,
    parent_paths: Sequence[Path],
    inputs: Sequence[tuple[str, str]],
    given: Sequence[tuple[str, str]],
    out: Path,
) -> None:
    kind = find_kind(kind_name)
    takers = [ExamineeOptions, LabelOptions, FileOptions, QMatrixOptions, AcceptOptions]
    given_options, *others = _share_out(given, [kind.options, *takers])
    who, labels, reading, grid, picks = (
        taker.clean(own) for taker, own in zip(takers, others, strict=True)
    )
    parents, revised = [open_run(path) for path in parent_paths], None
    if kind.revise and [parent.kind for parent in parents] == [kind_name]:
        revised, earlier_options = kind.revise(parents[0], picks["accept"])
        given_options = earlier_options | given_options
    else:
        kind.check_parents([parent.kind for parent in parents])
    options = kind.options.clean(given_options)
    files, choices = input_files.by_role(inputs, () if parents else kind.roles), Choices(**reading)
    check_target(out, kind, parent_paths)
    receipts: list[Receipt] = []
    if parents:
        load = cache(lambda: load_dataset(parents[0].data_folder))
        snapshot = replace(parents[0].snapshot, qmatrix=revised or parents[0].snapshot.qmatrix)
    else:
        data, snapshot, receipts = input_files.read_files(files, choices, grid, DATA)
        load = cache(lambda: data)
    for receipt in receipts:
        print(*receipt.lines(), sep="\n  ")
    texts = {fold(skill): text for skill, text in input_files.descriptions(files, choices).items()}
    skills = snapshot.qmatrix.skills if snapshot.qmatrix else []
    described = {skill: texts[fold(skill)] for skill in skills if fold(skill) in texts}
    snapshot = replace(snapshot, descriptions=snapshot.descriptions | described, **labels)

    failures = []
    for place, each in enumerate(snapshot.split(load().roster, **who)):
        target = out
        if who["per"]:
            value = each.where[find_variable(load().roster, who["per"])][0]
            target = out / re.sub(r"[^\w-]+", "_", f"{place + 1}-{value}")[:60]
            check_target(target, kind, parent_paths)
            print(f"\n{each.filter_text}:")
        try:
            rng = np.random.default_rng(options["seed"])
            result = kind.compute(Inputs(each, load, parents), options, rng, _progress())
        except InputError as error:
            if not who["per"] or isinstance(error, KeyNeededError):
                raise
            failures.append(f"{each.filter_text}: {error}")
            continue
        summary = write_run(target, kind_name, options, each, load(), result, receipts)
        print("", *result.findings, *(f"Note: {caveat}" for caveat in result.caveats), "", sep="\n")
        for name, value in summary.items():
            shown = round(value, 3) if isinstance(value, float) else value
            print(f"{name:24}{'not available' if value is None else shown}")
        print(f"\nThe results are in {target}")
    if failures:
        raise InputError("\n".join(failures))
