"""A form's Q-matrix: its versions, and its skills' definitions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db import transaction

from analysis.cdm.qmatrix import QMatrix
from analysis.names import absent, mismatch
from analysis.types import InputError
from webapp.imports.choices import Choices, Receipt, about_file
from webapp.imports.keys import ItemKey
from webapp.imports.qmatrix import match_items, read_qmatrix
from webapp.models import Form, QMatrixVersion, Skill
from webapp.services.forms import lock, next_number, save_keys


@dataclass(frozen=True)
class Annotations:
    """What is saved with a Q-matrix, by skill. What is left out stays as it was.

    `notes` maps a skill to notes by item. `renamed` maps a skill's old name to its new one.
    """

    reason: str = ""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    guides: Mapping[str, str] = field(default_factory=dict)
    notes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)


def skill_texts(form: Form) -> dict[str, dict[str, str]]:
    skills = list(form.skills.all())
    return {
        "descriptions": {s.name: s.description for s in skills},
        "guides": {s.name: s.guide for s in skills},
    }


def current_qmatrix(form: Form, version: QMatrixVersion | None = None) -> QMatrix:
    """A version, by default the newest, with a row for every item now in use."""
    version, key = version or form.qmatrix_versions.first(), form.key_versions.first()
    items = [each.item for each in key.keys if each.use != "dropped"] if key else []
    empty = QMatrix([], [], np.empty((0, 0), np.int8))
    return (version.qmatrix if version else empty).arranged(items)


def find_version(form: Form, number: object) -> QMatrixVersion:
    version = (
        form.qmatrix_versions.filter(number=int(str(number)[:9])).first()
        if str(number).isdecimal()
        else None
    )
    if not version:
        raise InputError(f"The Q-matrix has no version {number}.")
    return version


def qmatrix_from_file(
    form: Form, name: str, content: bytes, transpose: bool = False, match_by_position: bool = False
) -> QMatrix:
    """A file's Q-matrix under the form's item names. Nothing is saved."""
    keys = form.item_keys()
    with about_file(name):
        qmatrix, named = read_qmatrix(content, Choices(), Receipt(), transpose)
        return match_items(qmatrix, named, keys, "the form", match_by_position) if keys else qmatrix


@transaction.atomic
def save_qmatrix(
    form: Form,
    qmatrix: QMatrix,
    author: Any,
    base: int | None = None,
    extra: Annotations | None = None,
) -> QMatrixVersion:
    """A draft may be saved. A form without items takes the Q-matrix's."""
    lock(form)
    extra, items = extra or Annotations(), [key.item for key in form.item_keys()]
    if not items:
        save_keys(form, [ItemKey(item) for item in qmatrix.items], author)
    elif unknown := absent(qmatrix.items, items):
        raise mismatch(absent(items, qmatrix.items), "the form", unknown, "the Q-matrix")
    latest = form.qmatrix_versions.first()
    number, texts = next_number("the Q-matrix", latest, base), skill_texts(form)
    descriptions, guides = (
        texts["descriptions"] | dict(extra.descriptions),
        texts["guides"] | dict(extra.guides),
    )
    form.skills.all().delete()
    Skill.objects.bulk_create(
        Skill(
            form=form,
            name=name,
            position=position,
            description=descriptions.get(name, ""),
            guide=guides.get(name, ""),
        )
        for position, name in enumerate(qmatrix.skills)
    )
    for coding in form.codings.select_for_update() if extra.renamed else ():
        coding.rename(extra.renamed)
    notes = (latest.notes if latest else {}) | dict(extra.notes)
    content = qmatrix.to_json() | {
        "notes": {skill: notes[skill] for skill in qmatrix.skills if notes.get(skill)}
    }
    if latest and all(getattr(latest, name) == value for name, value in content.items()):
        return latest
    return form.qmatrix_versions.create(
        number=number, author=author, reason=extra.reason, **content
    )


def restore(form: Form, version: QMatrixVersion, author: Any) -> QMatrixVersion:
    notes = {skill: version.notes.get(skill, {}) for skill in version.skills}
    extra = Annotations(f"Restored version {version.number}", notes=notes)
    return save_qmatrix(form, current_qmatrix(form, version), author, extra=extra)


@transaction.atomic
def copy_skills(form: Form, target: Form, author: Any) -> list[str]:
    """Add the skills that `target` lacks, with definitions and no marks. Returns their names."""
    own = current_qmatrix(target)
    new = absent(current_qmatrix(form).skills, own.skills)
    if not own.items:
        raise InputError(f"{target.name} has no items yet.")
    texts = {
        kind: {skill: by_skill[skill] for skill in new}
        for kind, by_skill in skill_texts(form).items()
    }
    extra = Annotations(f"Copied skills from {form.name}", texts["descriptions"], texts["guides"])
    save_qmatrix(target, own.arranged(own.items, [*own.skills, *new]), author, extra=extra)
    return new


def difference(old: QMatrix, new: QMatrix) -> dict[str, Any]:
    """Both versions on the union of their items and skills; each cell is 2 * old + new."""
    items, skills = (
        [*new.items, *absent(old.items, new.items)],
        [*new.skills, *absent(old.skills, new.skills)],
    )
    cells = 2 * old.marks(items, skills) + new.marks(items, skills)
    changes = dict.fromkeys(absent(new.skills, old.skills), "added") | dict.fromkeys(
        absent(old.skills, new.skills), "removed"
    )
    return {
        "skills": [(skill, changes.get(skill, "")) for skill in skills],
        "rows": list(zip(items, cells.tolist(), strict=True)),
        "added": int((cells == 1).sum()),
        "removed": int((cells == 2).sum()),
    }
