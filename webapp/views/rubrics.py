"""The page on which a form's rubric is typed or imported, and the ways to begin a rated test."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.raters.rubric import MOST_SUBSCALES, Subscale
from analysis.types import InputError
from webapp.downloads import table_file
from webapp.models import Form
from webapp.services import rubrics
from webapp.services.accounts import workspace_of
from webapp.views.base import fetch, read_sent, text

_FIELDS = ("name", "scale", "weight", "description", "descriptors")
_FEWEST_ROWS = 4


def _row(subscale: Subscale) -> dict[str, str]:
    return {
        "name": subscale.name,
        "scale": "; ".join(f"{score:g}" for score in subscale.scale),
        "weight": f"{subscale.weight:g}",
        "description": subscale.description,
        "descriptors": "\n".join(each or "-" for each in subscale.descriptors),
    }


def _posted_rows(request: HttpRequest) -> list[dict[str, str]]:
    rows = ({f: text(request, f"{f}-{n}") for f in _FIELDS} for n in range(MOST_SUBSCALES + 1))
    return [row for row in rows if any(row.values())]


def _fields(row: dict[str, str]) -> dict[str, Any]:
    lines = filter(None, map(str.strip, row["descriptors"].splitlines()))
    return row | {"descriptors": ["" if line == "-" else line for line in lines]}


def editor(request: HttpRequest, pk: UUID) -> HttpResponse:
    form, problem = fetch(Form, request, pk), ""
    rubric, misfit = rubrics.rubric_in_use(form)
    rows = list(map(_row, rubric.subscales)) if rubric else []
    tasks = ", ".join(rubric.tasks) if rubric else ""
    if request.method == "POST":
        try:
            if request.FILES:
                rubrics.import_rubric(form, *read_sent(request))
            elif "remove" in request.POST:
                rubrics.save_rubric(form, None)
            else:
                rows, tasks = _posted_rows(request), text(request, "tasks")
                given = {"subscales": list(map(_fields, rows)), "tasks": tasks}
                rubrics.save_rubric(form, rubrics.typed_rubric(given))
        except InputError as error:
            problem = str(error)
        else:
            messages.success(request, f"The rubric is {'saved' if form.rubric else 'removed'}.")
            return redirect(request.path)
    context = {
        "form": form,
        "rows": rows + [{}] * max(_FEWEST_ROWS - len(rows), int(len(rows) < MOST_SUBSCALES)),
        "tasks": tasks,
        "inferred": rubric and rubric.inferred,
        "misfit": misfit,
        "problem": problem,
    }
    return render(request, "forms/rubric.html", context, status=400 if problem else 200)


def download(request: HttpRequest, pk: UUID, extension: str) -> HttpResponse:
    form = fetch(Form, request, pk)
    if not (rubric := rubrics.rubric_in_use(form)[0]):
        raise Http404
    return table_file(rubrics.rubric_table(rubric), f"{form.name} rubric", extension)


@require_POST
def new_form(request: HttpRequest) -> HttpResponse:
    name = text(request, "name")[:200] or "Rated test"
    form = Form.objects.create(workspace=workspace_of(request.user), name=name)
    return redirect("rubric", form.pk)
