"""A new form from an old one, after a pilot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction

from analysis.names import absent
from analysis.types import InputError, listed
from webapp.models import Form, Item
from webapp.services.content import copy_content
from webapp.services.forms import save_keys
from webapp.services.qmatrices import Annotations, current_qmatrix, save_qmatrix, skill_texts


@transaction.atomic
def revise(
    form: Form, name: str, author: Any, rewritten: Sequence[str] = (), removed: Sequence[str] = ()
) -> Form:
    """A new form with copies of the items, key, passages, Q-matrix and rubric, and no data.

    A rewritten item has no link to the old one, so no old parameter can ever score it.
    """
    keys = form.item_keys()
    if unknown := absent([*rewritten, *removed], (key.item for key in keys)):
        raise InputError(f"The form has no item {listed(unknown)}.")
    kept = set(absent((key.item for key in keys), removed))
    if not kept and (keys or not form.rubric):
        raise InputError("Keep at least one item.")
    new = Form.objects.create(
        workspace=form.workspace, name=name, revised_from=form, rubric=form.rubric
    )
    if not keys:
        return new
    save_keys(
        new,
        [
            replace(key, use="scored") if key.use == "dropped" else key
            for key in keys
            if key.item in kept
        ],
        author,
    )
    originals = {item.name: item for item in form.items.all()}
    same = list(new.items.filter(name__in=absent(kept, rewritten)))
    for item in same:
        item.origin = originals[item.name]
    Item.objects.bulk_update(same, ["origin"])
    copy_content(form, new, rewritten)
    if version := form.qmatrix_versions.first():
        extra = Annotations(f"Copied from {form.name}", **skill_texts(version))
        save_qmatrix(new, current_qmatrix(new, version), author, extra=extra)
    return new
