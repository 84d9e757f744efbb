"""Submitting and cancelling runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from analysis.names import fold
from analysis.types import InputError
from webapp.imports.dataset import read_roster
from webapp.kinds import KINDS, comparison, find_kind
from webapp.kinds.base import Kind
from webapp.models import Administration, Form, QMatrixVersion, Run
from webapp.options import AcceptOptions, ExamineeOptions
from webapp.runs.snapshot import Snapshot, matching
from webapp.runs.sweep import release
from webapp.runs.task import publish
from webapp.services.codings import handed_in
from webapp.services.forms import lock
from webapp.services.qmatrices import Annotations, current_qmatrix, save_qmatrix, skill_texts
from webapp.storage import Folder


@transaction.atomic
def enqueue(run: Run, parents: Sequence[Run] = ()) -> Run:
    run.published = timezone.now()
    waits = any(parent.active for parent in parents)
    run.state = Run.WAITING if waits else Run.QUEUED
    run.save()
    run.parents.set(parents)
    transaction.on_commit(release if waits else lambda: publish(run))
    return run


def _labelled(snapshot: Snapshot, administration: Administration) -> Snapshot:
    """The snapshot with today's names and descriptions, which only reports print."""
    form = administration.form
    return replace(
        snapshot,
        title=form.name,
        administration=administration.name,
        date=administration.date.isoformat() if administration.date else "",
        simulated=form.simulated,
        descriptions=snapshot.descriptions
        | skill_texts(form.qmatrix_versions.first())["descriptions"],
    )


def report_snapshot(run: Run) -> Snapshot:
    assert run.data_version is not None
    return _labelled(run.inputs, run.data_version.administration)


def _from_form(kind: Kind, form: Form, snapshot: Snapshot, version: QMatrixVersion | None) -> Run:
    """A run on the form's key and, as far as the kind reads them, its Q-matrix and codings."""
    key = form.key_versions.first()
    if not key:
        raise InputError("The form has no items yet.")
    run, snapshot = Run(form=form, key_version=key), replace(snapshot, keys=key.keys)
    if "codings" in kind.roles:
        snapshot = replace(snapshot, qmatrix=current_qmatrix(form), codings=handed_in(form))
    if "qmatrix" in kind.roles:
        run.qmatrix_version = version = version or form.qmatrix_versions.first()
        qmatrix = current_qmatrix(form, version).only(
            each.item for each in key.keys if each.use == "scored"
        )
        qmatrix.check_complete()
        snapshot = replace(
            snapshot, qmatrix=qmatrix, qmatrix_name=f"Q-matrix {version and version.number}"
        )
    run.snapshot = snapshot.to_json()
    return run


def _from_parents(kind: Kind, parents: list[Run]) -> Run:
    first = parents[0]
    if first.state != Run.FINISHED and not kind.several_parents:
        raise InputError("The run to start from has not finished.")
    snapshot = report_snapshot(first)
    versions = [
        each.qmatrix_version for each in parents if each.form == first.form and each.qmatrix_version
    ]
    return Run(
        form=first.form,
        data_version=first.data_version,
        key_version=first.key_version,
        qmatrix_version=max(versions, key=lambda version: version.number),
        snapshot=(replace(snapshot, where={}) if kind.several_parents else snapshot).to_json(),
    )


@transaction.atomic
def submit(
    kind_name: str,
    source: Form | Administration | Sequence[Run],
    options: Mapping[str, Any],
    author: Any,
    examinees: Mapping[str, Any] | None = None,
    qmatrix: QMatrixVersion | None = None,
) -> list[Run]:
    """Queue a run on a form, an administration or earlier runs; or one run per group."""
    kind = find_kind(kind_name)
    cleaned, who = kind.options.clean(options), ExamineeOptions.clean(examinees or {})
    parents = list(source) if isinstance(source, Sequence) else []
    kind.check_parents([parent.kind for parent in parents])
    if isinstance(source, Sequence):
        draft = _from_parents(kind, parents)
    elif "responses" not in kind.roles:
        form = source if isinstance(source, Form) else source.form
        draft = _from_form(kind, form, Snapshot("", title=form.name), qmatrix)
    elif isinstance(source, Administration) and (data := source.data):
        draft = _from_form(
            kind, source.form, _labelled(Snapshot(data.folder, data.blank), source), qmatrix
        )
        draft.data_version = data
    else:
        raise InputError("Import responses first, and start from their administration.")
    snapshots = [draft.inputs]
    if who["where"] or who["per"]:
        kind.check_filter()
        snapshots = draft.inputs.split(
            read_roster(Folder(draft.inputs.data).read("roster.parquet")), **who
        )
    is_long = kind.is_long(
        draft.inputs, draft.data_version.examinees if draft.data_version else 0, cleaned
    )
    shared = {
        name: getattr(draft, name)
        for name in ("form", "data_version", "key_version", "qmatrix_version")
    }
    shared |= {
        "workspace": draft.form.workspace,
        "author": author,
        "kind": kind_name,
        "options": cleaned,
    }
    return [
        enqueue(
            Run(snapshot=each.to_json(), queue="long" if is_long else "short", **shared), parents
        )
        for each in snapshots
    ]


def again(run: Run, author: Any, options: Mapping[str, Any] | None = None) -> Run:
    """The same analysis of the same examinees, on the form as it now stands."""
    place = run.data_version.administration if run.data_version else run.form
    parents = list(run.parents.order_by("created"))
    where = {} if parents and not KINDS[run.kind].filters_parent else run.inputs.where
    return submit(run.kind, parents or place, options or run.options, author, {"where": where})[0]


@transaction.atomic
def refit(run: Run, author: Any) -> Run:
    """The calibration behind these suggestions on the newest Q-matrix, beside the old fit."""
    if run.kind != "q-validation":
        raise InputError("This run makes no suggestions.")
    earlier = run.parents.get()
    return submit("comparison", [earlier, again(earlier, author)], {}, author)[0]


@transaction.atomic
def accept(run: Run, picks: Any, author: Any) -> Run:
    """Save the Q-matrix with the run's suggestions as a new version, and refit on it."""
    revise = KINDS[run.kind].revise if run.kind in KINDS else None
    if not revise or run.state != Run.FINISHED or not run.qmatrix_version:
        raise InputError("This run makes no suggestions.")
    lock(run.form)
    if "the Q-matrix" in run.outdated:
        raise InputError(
            "The Q-matrix has changed since this run. Run it again, and accept the new suggestions."
        )
    changed, options = revise(run.stored, AcceptOptions.clean({"accept": picks})["accept"])
    whole = run.qmatrix_version.qmatrix
    rows = {fold(item): row for item, row in zip(changed.items, changed.entries, strict=True)}
    entries = np.array(
        [rows.get(fold(item), row) for item, row in zip(whole.items, whole.entries, strict=True)]
    )
    extra = Annotations(f"Accepted suggestions of: {run.title}")
    save_qmatrix(run.form, replace(whole, entries=entries), author, extra=extra)
    return refit(run, author) if run.parents.exists() else again(run, author, options)


@transaction.atomic
def compare(
    administration: Administration,
    options: Mapping[str, Any],
    versions: Sequence[int],
    author: Any,
    examinees: Mapping[str, Any] | None = None,
) -> Run:
    """Calibrate every model on each of these Q-matrix versions, and compare them when they end."""
    available = administration.form.qmatrix_versions
    chosen = list(
        available.filter(number__in=versions).reverse() if versions else available.all()[:1]
    )
    if not chosen or len(chosen) < len(set(versions)):
        raise InputError("Choose versions of the Q-matrix that the form has.")
    who, data = ExamineeOptions.clean(examinees or {}), administration.data
    if not data:
        raise InputError("Import responses first.")
    roster = read_roster(Folder(data.folder).read("roster.parquet"))
    size = min(
        int(matching(roster, each.where).sum()) for each in Snapshot("").split(roster, **who)
    )
    plans = comparison.plan(options, max(len(version.skills) for version in chosen), size)
    parents = [
        run
        for version in chosen
        for plan in plans
        for run in submit("calibration", administration, plan, author, who, version)
    ]
    if len(parents) > comparison.MOST_MODELS:
        raise InputError(
            f"That would be {len(parents)} calibrations, and a comparison takes"
            f" {comparison.MOST_MODELS}."
        )
    return submit("comparison", parents, {}, author)[0]


def cancel(run: Run) -> None:
    """With the parents that it waits for. A running attempt notices at its next progress report."""
    awaited = list(run.parents.values_list("pk", flat=True)) if run.state == Run.WAITING else []
    Run.objects.filter(pk__in=[run.pk, *awaited], state__in=Run.ACTIVE).update(
        state=Run.CANCELLED, ended=timezone.now()
    )
