"""From an administration to its reports in one step."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from analysis.types import InputError
from webapp.kinds.diagnoses import DIAGNOSES
from webapp.models import Administration, Run
from webapp.services import operational, runs


def _scores_behind(profiles: Run) -> Run | None:
    """The fit whose scores and decisions a profile solution took."""
    parents = sorted(profiles.finished_parents, key=lambda run: run.kind == "profiles")
    if parents and parents[0].kind in ("profiles", "scoring"):
        return _scores_behind(parents[0])
    return next(iter(parents), None)


def _fits(administration: Administration) -> list[Run]:
    """The operational fits. Profiles bring the fit that they rest on with them."""
    fits = operational.operational_fits(administration)
    profiles = next((fit for fit in fits if fit.kind == "profiles"), None)
    scoring = [fit for fit in fits if fit.kind not in (*DIAGNOSES, "profiles")]
    if not (profiles and scoring):
        return fits
    if _scores_behind(profiles) not in scoring:
        raise InputError(
            "The operational profiles rest on other scores or cuts than the operational"
            f" {scoring[0].title.lower()}. Find profiles from that one and make them operational,"
            " or stop using one of the two."
        )
    return [fit for fit in fits if fit not in scoring]


def _last_cuts(administration: Administration) -> dict[str, Any]:
    """Cuts are on the rubric's scale, so they outlast a fit."""
    last = administration.form.runs.filter(kind="raters", state=Run.FINISHED).first()
    if not last or runs.is_of_another_rubric(last) or "cuts" not in last.summary:
        return {}
    return {"cuts": last.summary["cuts"], "decisions": last.summary["decisions"]}


@transaction.atomic
def diagnose(
    administration: Administration, author: Any, options: Mapping[str, Any] | None = None
) -> Run:
    """The last of a chain of ordinary runs: the reports, which take the `options`."""
    steps, held = [], administration.data.roles if administration.data else set()
    if "responses" in held:
        steps += runs.submit("item-analysis", administration, {}, author)
    if fits := _fits(administration):
        steps += [runs.submit("scoring", administration, {}, author, on=fit)[0] for fit in fits]
    elif "responses" in held or not held:
        steps.append(runs.compare(administration, {}, [], author))
        steps += runs.submit("fit", steps[-1:], {}, author)
    if all(fit.kind in DIAGNOSES for fit in fits):
        if "ratings" in held:
            steps += runs.submit("raters", administration, _last_cuts(administration), author)
        elif "scores" in held:
            steps += runs.submit("profiles", administration, {}, author)
    return runs.submit("reports", steps, options or {}, author)[0]
