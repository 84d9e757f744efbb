"""`subskill run`: one analysis on files, with no server and no database."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.conf import settings

from analysis.result import Result
from analysis.types import InputError

if not settings.configured:
    settings.configure(USE_I18N=False)

from webapp.cli import files as input_files
from webapp.cli.compare import calibrate_all
from webapp.cli.content import explain_responses, with_content
from webapp.cli.diagnose import diagnose
from webapp.cli.folder import DATA, check_target, open_run, write_run
from webapp.cli.terminal import as_flags, share_out, terminal_progress
from webapp.imports.choices import AmbiguityError, Choices, Receipt
from webapp.imports.scoring import KeyNeededError
from webapp.kinds import find_kind
from webapp.kinds.base import Inputs
from webapp.kinds.decision_history import in_time
from webapp.kinds.raters import fitted_rubric
from webapp.kinds.scoring import roles_for
from webapp.options import (
    AcceptOptions,
    ExamineeOptions,
    FileOptions,
    LabelOptions,
    QMatrixOptions,
)
from webapp.runs.snapshot import Snapshot, find_variable
from webapp.runs.stored import load_dataset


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
        if kind_name == "diagnose":
            diagnose(_run, parent_paths, inputs, given, out)
        elif kind_name == "item-features" and not parent_paths:
            explain_responses(_run, inputs, given, out)
        elif kind_name == "comparison" and not parent_paths:
            parent_paths, failed = calibrate_all(inputs, given, out)
            _run(kind_name, parent_paths, [], [], out, failed)
        else:
            _run(kind_name, parent_paths, inputs, given, out)
    except AmbiguityError as error:
        raise InputError("\n".join([str(error), *map(as_flags, error.questions)])) from None
    except KeyNeededError as error:
        raise InputError(
            f"{error} Use --input items=FILE, a table with the columns item and key, or item and"
            " max_score."
        ) from None


def _show(result: Result, summary: dict[str, Any], folder: Path) -> None:
    print("", *result.findings, *(f"Note: {caveat}" for caveat in result.caveats), "", sep="\n")
    for name, value in summary.items():
        shown = round(value, 3) if isinstance(value, float) else value
        print(f"{name:24}{'not available' if value is None else shown}")
    print(f"\nThe results are in {folder}")


def _run(
    kind_name: str,
    parent_paths: Sequence[Path],
    inputs: Sequence[tuple[str, str]],
    given: Sequence[tuple[str, str]],
    out: Path,
    failed: Sequence[tuple[dict[str, Any], Snapshot, str]] = (),
) -> None:
    kind = find_kind(kind_name)
    takers = [ExamineeOptions, LabelOptions, FileOptions, QMatrixOptions, AcceptOptions]
    given_options, *others = share_out(given, [kind.options, *takers])
    who, labels, reading, grid, picks = (
        taker.clean(own) for taker, own in zip(takers, others, strict=True)
    )
    parents, revised = [open_run(path) for path in parent_paths], None
    if kind.revise and not kind.parents and [parent.kind for parent in parents] == [kind_name]:
        revised, earlier_options = kind.revise(parents[0], picks["accept"])
        given_options = earlier_options | given_options
    else:
        kind.check_parents([parent.kind for parent in parents])
    # Without responses, the first of the runs that Rasch pools stands in for them.
    pools = kind_name == "rasch" and parents and "responses" not in dict(inputs)
    reads_files = bool(kind.roles) and not (revised or pools or (kind.either and parents))
    if not (reads_files or kind.several_parents) and parents[0].kind == "comparison":
        raise InputError("Start from one of the comparison's calibrations.")
    needed = kind.roles * reads_files
    if kind_name == "scoring":
        takes = roles_for(parents[0])
        needed = (*(role for role, _ in inputs if role in takes), takes[0])[:1]
    files, choices = input_files.by_role(inputs, needed, kind.optional_roles), Choices(**reading)
    options = kind.options.clean(given_options | input_files.wording(files))
    if not revised and (who["where"] or who["per"]):
        kind.check_filter()
    check_target(out, kind, parent_paths)
    receipts: list[Receipt] = []
    if reads_files and not kind.reads:
        snapshot = (
            with_content(Snapshot(""), files)
            if kind.reads_content
            else input_files.read_qmatrices(files, grid)
        )
        result = kind.run(Inputs(snapshot), options, terminal_progress())[0]
        _show(result, write_run(out, kind_name, options, snapshot, None, result, []), out)
        return
    if reads_files:
        known = parents[0].snapshot.keys if kind_name == "scoring" else []
        rubric = fitted_rubric(parents[0]) if kind_name == "scoring" else ""
        data, snapshot, receipts = input_files.read_files(
            files, choices, grid, DATA, known, rubric, kind.reads_content
        )
        if kind_name == "rasch":
            snapshot = replace(snapshot, title=files["responses"][0].stem)
        load = cache(lambda: data)
        if kind_name == "scoring":
            snapshot = replace(
                snapshot, title=parents[0].snapshot.title, qmatrix=parents[0].snapshot.qmatrix
            )
    else:
        home = parents[0]
        if kind_name == "decision-history":
            home = parents[in_time([run.snapshot for run in parents])[-1]]
        load = cache(partial(load_dataset, home.data_folder))
        qmatrix = revised or next(filter(None, (run.snapshot.qmatrix for run in parents)), None)
        snapshot = replace(home.snapshot, qmatrix=qmatrix)
        parents = parents[1:] if pools else parents
    for receipt in receipts:
        print(*receipt.lines(), sep="\n  ")
    snapshot = replace(
        input_files.with_skill_texts(snapshot, files, choices),
        logo=input_files.logo(files),
        **labels,
    )
    if kind.reads_content:
        snapshot = with_content(snapshot, files)

    failures = []
    for place, each in enumerate(snapshot.split(load().roster, **who)):
        target = out
        if who["per"]:
            value = each.where[find_variable(load().roster, who["per"])][0]
            target = out / re.sub(r"[^\w-]+", "_", f"{place + 1}-{value}")[:60]
            check_target(target, kind, parent_paths)
            print(f"\n{each.filter_text}:")
        try:
            result, each = kind.run(
                Inputs(each, load, parents, failed), options, terminal_progress()
            )
        except InputError as error:
            if not who["per"] or isinstance(error, KeyNeededError):
                raise
            failures.append(f"{each.filter_text}: {error}")
            continue
        _show(result, write_run(target, kind_name, options, each, load(), result, receipts), target)
    if failures:
        raise InputError("\n".join(failures))
