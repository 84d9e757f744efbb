"""Files for the browser and the API."""

import re

import pandas as pd
from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from analysis.types import InputError
from webapp.exports import CONTENT_TYPES, to_csv, to_xlsx
from webapp.kinds import mastery_pages, reports
from webapp.models import Run
from webapp.services.runs import report_snapshot

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def attachment(content: bytes, name: str, extension: str) -> HttpResponse:
    plain = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:120] or "subskill"
    disposition = content_disposition_header(True, f"{plain}.{extension}")
    return HttpResponse(
        content, CONTENT_TYPES[extension], headers={"Content-Disposition": disposition}
    )


def table_file(
    table: pd.DataFrame, name: str, extension: str, for_excel: bool = True
) -> HttpResponse:
    """Excel reads a CSV file as UTF-8 only after a byte order mark."""
    if extension not in ("csv", "xlsx"):
        raise Http404
    content = (
        to_xlsx(table) if extension == "xlsx" else _BYTE_ORDER_MARK * for_excel + to_csv(table)
    )
    return attachment(content, name, extension)


def _require_table(run: Run, name: str) -> None:
    if run.state != Run.FINISHED or run.kind == Run.IMPORT or name not in run.stored.table_names:
        raise Http404


def run_table(run: Run, name: str, variable: str = "") -> pd.DataFrame:
    """A stored table, or "groups": mastery by the values of a variable."""
    _require_table(run, "mastery" if name == "groups" else name)
    return (
        mastery_pages.group_table(run.stored, variable)
        if name == "groups"
        else run.stored.export(name)
    )


def run_file(run: Run, name: str) -> HttpResponse:
    if run.state != Run.FINISHED or run.kind == Run.IMPORT or name not in run.stored.file_names:
        raise Http404
    stem, extension = name.rsplit(".", 1)
    return attachment(run.stored.folder.read(name), f"{run.form.name} {stem}", extension)


def learner_report(run: Run, examinee: int | str) -> HttpResponse:
    """`examinee` is a key of the run's tables, or an ID."""
    _require_table(run, "mastery")
    ids = run.stored.roster["id"]
    if isinstance(examinee, str):
        if not (found := ids.index[ids == examinee].tolist()):
            raise InputError(f"No examinee has the ID {examinee}." if examinee else "Give an ID.")
        key = int(found[0])
    else:
        key = examinee
    if key not in run.stored.table("mastery").index:
        raise Http404
    content = reports.render(run.stored, report_snapshot(run), [key])
    return attachment(content, f"report {ids[key]}", "pdf")
