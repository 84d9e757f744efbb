"""What the Rasch and item-feature runs read of their forms, fixed when they are submitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from analysis.types import InputError
from webapp.imports.content import Content
from webapp.models import Administration, Form, Item, Run
from webapp.runs.snapshot import Snapshot
from webapp.services.content import content_of


def _origins(form: Form) -> dict[str, str]:
    """Each item's first ancestor, through any number of revisions."""
    copies = Item.objects.filter(form__workspace=form.workspace, origin__isnull=False)
    parent, found = dict(copies.values_list("pk", "origin")), {}
    for name, key in form.items.values_list("name", "pk"):
        while key in parent:
            key = parent[key]
        found[name] = str(key)
    return found


def _with_others(run: Run, options: Mapping[str, Any]) -> Snapshot:
    assert run.data_version is not None
    wanted = [key for key in options["forms"] if key != str(run.data_version.administration_id)]
    within = Administration.objects.filter(form__workspace=run.form.workspace, pk__in=wanted)
    chosen = [(each, data) for each in within.order_by("created") if (data := each.data)]
    if len(chosen) < len(set(wanted)):
        raise InputError("Choose administrations of this workspace that have responses.")
    others = [
        Snapshot(
            data.folder,
            data.blank,
            each.form.item_keys(),
            title=each.form.name,
            administration=each.name,
            form=str(each.form_id),
            origins=_origins(each.form),
        )
        for each, data in chosen
    ]
    own = Snapshot.from_json(run.snapshot)
    return replace(own, form=str(run.form.pk), origins=_origins(run.form), others=others)


def _with_content(run: Run) -> Snapshot:
    """A form that was deleted since the Rasch run has no content."""
    snapshot, forms = Snapshot.from_json(run.snapshot), run.form.workspace.forms
    others = [
        replace(each, content=content_of(form) if form else Content())
        for each in snapshot.others
        for form in [forms.filter(pk=each.form).first()]
    ]
    return replace(snapshot, content=content_of(run.form), others=others)


def complete(run: Run, kind_name: str, options: Mapping[str, Any]) -> None:
    """Add to the snapshot of a run that is not yet saved."""
    if kind_name == "rasch":
        run.snapshot = _with_others(run, options).to_json()
    elif kind_name in ("item-features", "text-indices"):
        run.snapshot = _with_content(run).to_json()
