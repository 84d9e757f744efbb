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
from webapp.models import Administration, QMatrixVersion, Run
from webapp.options import AcceptOptions, ExamineeOptions
from webapp.runs.snapshot import Snapshot, matching
from webapp.runs.sweep import release
from webapp.runs.task import publish
from webapp.services.forms import current_qmatrix, save_qmatrix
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
        descriptions=snapshot.descriptions | dict(form.skills.values_list("name", "description")),
    )


def report_snapshot(run: Run) -> Snapshot:
    assert run.data_version is not None
    return _labelled(run.inputs, run.data_version.administration)


@transaction.atomic
def submit(
    kind_name: str,
    source: Administration | Sequence[Run],
    options: Mapping[str, Any],
    author: Any,
    examinees: Mapping[str, Any] | None = None,
    qmatrix: QMatrixVersion | None = None,
) -> list[Run]:
    """Queue a run on an administration or on earlier runs; several, when it repeats per group."""
    kind = find_kind(kind_name)
    cleaned, who = kind.options.clean(options), ExamineeOptions.clean(examinees or {})
    parents = [] if isinstance(source, Administration) else list(source)
    kind.check_parents([parent.kind for parent in parents])
    if isinstance(source, Administration):
        form, data = source.form, source.data
        key, qmatrix = form.key_versions.first(), qmatrix or form.qmatrix_versions.first()
        if not (data and key):
            raise InputError("Import responses first.")
        snapshot = _labelled(Snapshot(data.folder, data.blank, key.keys), source)
        if "qmatrix" in kind.roles:
            scored = (each.item for each in key.keys if each.use == "scored")
            snapshot = replace(
                snapshot,
                qmatrix=current_qmatrix(form, qmatrix).only(scored),
                qmatrix_name=f"Q-matrix {qmatrix.number}" if qmatrix else "",
            )
            assert snapshot.qmatrix is not None
            snapshot.qmatrix.check_complete()
        else:
            qmatrix = None
    else:
        first = parents[0]
        if first.state != Run.FINISHED and not kind.several_parents:
            raise InputError("The run to start from has not finished.")
        form, data, key, qmatrix = (
            first.form,
            first.data_version,
            first.key_version,
            first.qmatrix_version,
        )
        snapshot = report_snapshot(first)
        if kind.several_parents:
            snapshot, qmatrix = (
                replace(snapshot, where={}),
                max(
                    (
                        each.qmatrix_version
                        for each in parents
                        if each.form == form and each.qmatrix_version
                    ),
                    key=lambda version: version.number,
                ),
            )
    assert data is not None
    snapshots = [snapshot]
    if parents and not kind.filters_parent and (who["where"] or who["per"]):
        raise InputError("This kind of run takes the examinees of the run that it starts from.")
    if who["where"] or who["per"]:
        snapshots = snapshot.split(read_roster(Folder(snapshot.data).read("roster.parquet")), **who)
    versions = {"data_version": data, "key_version": key, "qmatrix_version": qmatrix}
    queue = "long" if kind.is_long(snapshot, data.examinees, cleaned) else "short"
    return [
        enqueue(
            Run(
                workspace=form.workspace,
                form=form,
                author=author,
                kind=kind_name,
                options=cleaned,
                snapshot=each.to_json(),
                queue=queue,
                **versions,
            ),
            parents,
        )
        for each in snapshots
    ]


def again(run: Run, author: Any, options: Mapping[str, Any] | None = None) -> Run:
    """The same analysis of the same examinees, on the form as it now stands."""
    assert run.data_version is not None
    source = list(run.parents.order_by("created")) or run.data_version.administration
    return submit(
        run.kind,
        source,
        options or run.options,
        author,
        (
            {}
            if isinstance(source, list) and not KINDS[run.kind].filters_parent
            else {"where": run.inputs.where}
        ),
    )[0]


@transaction.atomic
def accept(run: Run, picks: Any, author: Any) -> Run:
    """Save the Q-matrix with the run's suggestions as a new version, and refit on it."""
    revise = KINDS[run.kind].revise if run.kind in KINDS else None
    if not revise or run.state != Run.FINISHED or not run.qmatrix_version:
        raise InputError("This run makes no suggestions.")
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
    save_qmatrix(run.form, replace(whole, entries=entries), author, run.qmatrix_version.number)
    return again(run, author, options)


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
