"""A form's coders, and their independent codings of its Q-matrix."""

from collections.abc import Mapping

from django.db import transaction

from analysis.cdm.qmatrix import QMatrix
from analysis.names import absent, fold
from analysis.qmatrices.agreement import compare_codings
from analysis.result import Result
from analysis.types import InputError, listed
from webapp.models import Coding, Form
from webapp.services.forms import lock
from webapp.services.qmatrices import current_qmatrix

MOST_EXPERTS = 30


@transaction.atomic
def add_coder(form: Form, name: str) -> Coding:
    """The same person and secret serve for the Q-matrix and for the coded features."""
    lock(form)
    taken = [fold(coding.expert) for coding in form.codings.all()]
    if not name or fold(name) in taken or len(taken) >= MOST_EXPERTS:
        raise InputError(f"Give each expert a name of their own. A form can have {MOST_EXPERTS}.")
    return form.codings.create(expert=name[:200])


def _require_skills(form: Form) -> None:
    if not current_qmatrix(form).skills:
        raise InputError(
            "Name the skills in the grid and save it first. The experts then mark the items."
        )


def add_expert(form: Form, name: str) -> Coding:
    _require_skills(form)
    return add_coder(form, name)


def _skill_keys(form: Form) -> dict[str, str]:
    _require_skills(form)
    version = form.qmatrix_versions.all()[0]
    return dict(zip(version.skills, version.skill_keys, strict=True))


def _named(coding: Coding) -> QMatrix:
    """The expert's marks on those of the form's present skills that they have coded."""
    keys = {name: key for name, key in _skill_keys(coding.form).items() if key in coding.skills}
    return QMatrix(
        coding.items, list(keys), coding.qmatrix.marks(coding.items, list(keys.values()))
    )


def notes_of(coding: Coding) -> dict[str, dict[str, str]]:
    keys = _skill_keys(coding.form)
    return {name: coding.notes[key] for name, key in keys.items() if coding.notes.get(key)}


def as_shown(coding: Coding) -> QMatrix:
    """The expert's marks, on the form's present items and skills."""
    shape = current_qmatrix(coding.form)
    return _named(coding).arranged(shape.items, shape.skills)


def check_skills(coding: Coding, qmatrix: QMatrix) -> None:
    skills = current_qmatrix(coding.form).skills
    if other := absent(qmatrix.skills, skills) + absent(skills, qmatrix.skills):
        raise InputError(
            f"The skills do not match at {listed(other)}. The form's are {listed(skills, 16)}."
        )


def save_coding(
    coding: Coding,
    qmatrix: QMatrix,
    notes: Mapping[str, Mapping[str, str]] | None = None,
    base: int | None = None,
) -> None:
    check_skills(coding, qmatrix)
    keys = _skill_keys(coding.form)
    content = qmatrix.arranged(qmatrix.items, list(keys)).to_json() | {
        "skills": list(keys.values())
    }
    content["notes"] = coding.notes | {
        keys[name]: own for name, own in (notes or {}).items() if name in keys
    }
    number = coding.number if base is None else base
    if not Coding.objects.filter(pk=coding.pk, number=number).update(number=number + 1, **content):
        raise InputError(
            "This coding was saved elsewhere meanwhile. Download your grid, reload the page, and"
            " import it."
        )
    coding.refresh_from_db()


def handed_in(form: Form) -> dict[str, QMatrix]:
    return {coding.expert: _named(coding) for coding in form.codings.all() if coding.number}


def agreement(form: Form, threshold: float) -> Result:
    return compare_codings(handed_in(form), current_qmatrix(form), threshold)
