"""Files for the browser and the API."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial

import pandas as pd
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from webapp.exports import CONTENT_TYPES, to_csv, to_xlsx
from webapp.kinds import mastery_pages
from webapp.models import Run
from webapp.services import reports


def _headers(name: str, extension: str) -> dict[str, str]:
    plain = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:120] or "subskill"
    disposition = content_disposition_header(True, f"{plain}.{extension}")
    return {"Content-Disposition": str(disposition), "Content-Type": CONTENT_TYPES[extension]}


def attachment(content: bytes, name: str, extension: str) -> HttpResponse:
    return HttpResponse(content, headers=_headers(name, extension))


def table_file(
    table: pd.DataFrame, name: str, extension: str, for_excel: bool = True
) -> HttpResponse:
    if extension not in ("csv", "xlsx"):
        raise Http404
    content = to_xlsx(table) if extension == "xlsx" else to_csv(table, for_excel)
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


def run_file(run: Run, name: str, member: str = "") -> StreamingHttpResponse:
    """One of a run's files, or one `member` of a ZIP file."""
    if run.state != Run.FINISHED or run.kind == Run.IMPORT or name not in run.stored.file_names:
        raise Http404
    if member and not (name.endswith(".zip") and member in run.stored.members(name)):
        raise Http404

    def blocks() -> Iterator[bytes]:
        with (
            run.stored.folder.open(name) as whole,
            zipfile.ZipFile(whole).open(member) if member else whole as file,
        ):
            yield from iter(partial(file.read, 2**18), b"")

    stem, extension = (member or name).rsplit(".", 1)
    return StreamingHttpResponse(blocks(), headers=_headers(f"{run.form.name} {stem}", extension))


def learner_report(run: Run, examinee: int | str) -> HttpResponse:
    """`examinee` is a key of the run's tables, or an ID."""
    usable = run.has_examinees or (run.kind == "reports" and run.state == Run.FINISHED)
    if not (found := usable and reports.learner_report(run, examinee)):
        raise Http404
    return attachment(found[1], f"report {found[0]}", "pdf")
