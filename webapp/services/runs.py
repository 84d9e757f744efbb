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
from webapp.kinds import KINDS, find_kind
from webapp.models import Administration, Run
from webapp.options import AcceptOptions, ExamineeOptions
from webapp.runs.snapshot import Snapshot
from webapp.runs.task import publish
from webapp.services.forms import current_qmatrix, save_qmatrix
from webapp.storage import Folder


@transaction.atomic
def enqueue(run: Run, parents: Sequence[Run] = ()) -> Run:
    run.published = timezone.now()
    run.save()
    run.parents.set(parents)
    transaction.on_commit(lambda: publish(run))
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
) -> list[Run]:
    """Queue a run on an administration or on earlier runs; several, when it repeats per group."""
    kind = find_kind(kind_name)
    cleaned, who = kind.options.clean(options), ExamineeOptions.clean(examinees or {})
    parents = [] if isinstance(source, Administration) else list(source)
    kind.check_parents([parent.kind for parent in parents])
    if isinstance(source, Administration):
        form, data = source.form, source.data
        key, qmatrix = form.key_versions.first(), form.qmatrix_versions.first()
        if not (data and key):
            raise InputError("Import responses first.")
        snapshot = _labelled(Snapshot(data.folder, data.blank, key.keys), source)
        if "qmatrix" in kind.roles:
            scored = (each.item for each in key.keys if each.use == "scored")
            snapshot = replace(snapshot, qmatrix=current_qmatrix(form).only(scored))
            assert snapshot.qmatrix is not None
            snapshot.qmatrix.check_complete()
        else:
            qmatrix = None
    else:
        first = parents[0]
        if any(parent.state != Run.FINISHED for parent in parents):
            raise InputError("The run to start from has not finished.")
        form, data, key, qmatrix = (
            first.form,
            first.data_version,
            first.key_version,
            first.qmatrix_version,
        )
        snapshot = report_snapshot(first)
    assert data is not None
    snapshots = [snapshot]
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
    return submit(run.kind, source, options or run.options, author, {"where": run.inputs.where})[0]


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


def cancel(run: Run) -> None:
    """A running attempt notices at its next progress report."""
    Run.objects.filter(pk=run.pk, state__in=Run.ACTIVE).update(
        state=Run.CANCELLED, ended=timezone.now()
    )
