"""The Q-matrix grid. Its script saves and imports through the API."""

import json
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from analysis.cdm.rules import MAX_SKILLS
from analysis.types import InputError
from webapp.api.forms import QMatrixSerializer, qmatrix_state
from webapp.downloads import qmatrix_table, table_file
from webapp.models import Form
from webapp.views.base import fetch


def grid(request: HttpRequest, pk: UUID) -> HttpResponse:
    form = fetch(Form, request, pk)
    state = qmatrix_state(form) | {
        "texts": dict(form.items.values_list("name", "text")),
        "maxSkills": MAX_SKILLS,
    }
    context = {
        "form": form,
        "state": state,
        "versions": form.qmatrix_versions.select_related("author")[:20],
    }
    return render(request, "forms/qmatrix.html", context)


@require_POST
def download(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The grid as it stands on the screen, saved or not."""
    form = fetch(Form, request, pk)
    try:
        serializer = QMatrixSerializer(data=json.loads(request.POST.get("state", "")))
    except ValueError:
        serializer = QMatrixSerializer(data={})
    if not serializer.is_valid():
        raise InputError("The grid could not be read. Give every skill a name, and try again.")
    table = qmatrix_table(serializer.validated_data["qmatrix"])
    return table_file(table, f"{form.name} Q-matrix", request.POST.get("extension", "csv"))
