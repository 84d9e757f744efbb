"""Earlier fits that new administrations are scored on, linked to or compared with."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from analysis.names import fold
from analysis.types import InputError, listed
from webapp.kinds import KINDS
from webapp.kinds.diagnoses import DIAGNOSES
from webapp.kinds.scoring import roles_for
from webapp.models import Administration, Form, Run
from webapp.services.forms import lock

_OFFERED = 20
_RIVALS = (DIAGNOSES, ("subscores", "decisions"))


def _check_usable(run: Run) -> None:
    if run.state != Run.FINISHED or run.summary.get("converged") is False:
        raise InputError("Choose a fit that has finished and converged.")


@transaction.atomic
def mark(run: Run, operational: bool = True) -> None:
    """A form has one operational diagnosis, one set of subscores, and one of each other kind."""
    if operational:
        if run.kind not in KINDS["scoring"].parents:
            raise InputError("New examinees cannot be scored on this kind of run.")
        _check_usable(run)
        lock(run.form)
        rivals = next((kinds for kinds in _RIVALS if run.kind in kinds), [run.kind])
        run.form.runs.filter(kind__in=rivals).update(operational=False)
    Run.objects.filter(pk=run.pk).update(operational=operational)


def _changed_items(run: Run, form: Form) -> list[str]:
    """The fit's items that the form now scores in another way."""
    now = {fold(key.item): (key.key, key.use == "scored", key.missing) for key in form.item_keys()}
    return [
        key.item
        for key in run.inputs.keys
        if key.use == "scored" and now.get(fold(key.item)) != (key.key, True, key.missing)
    ]


def _shared_items(form: Form, earlier: Form) -> list[str]:
    """The items that are the same as on an earlier form: copied from it, and never rewritten."""
    origins = {item.name: item for item in form.items.all()}
    while form != earlier and form.revised_from:
        form = form.revised_from
        theirs = form.items.in_bulk()
        origins = {
            name: theirs[i.origin_id] for name, i in origins.items() if i.origin_id in theirs
        }
    return list(origins) if form == earlier else []


def operational_fits(administration: Administration) -> list[Run]:
    """Those that can score what the administration holds, a diagnosis first."""
    held = administration.data.roles if administration.data else set()
    fits = administration.form.runs.filter(operational=True)
    usable = (fit for fit in fits if held.intersection(roles_for(fit.stored)))
    return sorted(usable, key=lambda run: run.kind not in DIAGNOSES)


def earlier_fit(
    kind_name: str, administration: Administration, on: Run | None, options: Mapping[str, Any]
) -> tuple[list[Run], Mapping[str, Any]]:
    """The parents and options of a scoring, or of a calibration that may be linked."""
    form = administration.form
    if kind_name == "scoring":
        fits = operational_fits(administration)
        if not (on := on or next(iter(fits), None)):
            raise InputError("Make a calibration the form's operational one first.")
        if on.form != form:
            raise InputError("That fit is of another form. Calibrate this one with a link to it.")
        if changed := _changed_items(on, form):
            raise InputError(
                f"The key or use of {listed(changed)} has changed since that fit. Run it again, and"
                " make the new one operational."
            )
    if not on:
        return [], options
    _check_usable(on)
    if kind_name == "calibration" and on.kind == kind_name:
        changed = _changed_items(on, form)
        shared = [item for item in _shared_items(form, on.form) if item not in changed]
        if not (anchors := options.get("anchors") or shared):
            raise InputError("Name the anchors: the items that are the same on both forms.")
        model = {"model": on.options["model"], "anchors": anchors}
        rules = {item: rule for item, rule in on.options["rules"].items() if item in anchors}
        options = {**options, **model, "rules": options.get("rules") or rules}
    return [on], options


def fits_for(kind_name: str, form: Form) -> QuerySet[Run]:
    """What a start page offers to score on or link to, the operational first."""
    runs = form.runs if kind_name == "scoring" else form.workspace.runs
    found = runs.filter(kind__in=KINDS[kind_name].parents, state=Run.FINISHED)
    found = found.select_related("form", "data_version__administration")
    return found.order_by("-operational", "-created")[:_OFFERED]


def candidates(run: Run, kinds: Sequence[str]) -> QuerySet[Run]:
    """Runs on other administrations, which a follow-up may take beside this one."""
    found = run.workspace.runs.filter(kind__in=kinds, state=Run.FINISHED)
    own = run.data_version.administration_id if run.data_version else None
    return found.exclude(data_version__administration=own).select_related("form")[: 2 * _OFFERED]
