"""What the views share."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.types import InputError
from webapp.imports.limits import check_bytes
from webapp.models import Administration, Form, Run, Upload, Workspace
from webapp.models.workspaces import ROLES, Row, visible
from webapp.options import Options
from webapp.services.accounts import workspace_of


def fetch(model: type[Row], request: Any, pk: UUID | str) -> Row:
    """The row, if the user's role allows this request. An outsider cannot tell that it exists."""
    try:
        key = UUID(str(pk))
    except ValueError:
        raise Http404 from None
    if row := visible(model, request.user).filter(pk=key).first():
        return row
    if visible(model, request.user, ROLES).filter(pk=key).exists():
        raise PermissionDenied("Your role in this workspace does not allow that. Ask an owner.")
    raise Http404


def upload_target(
    request: Any, given: Mapping[str, Any]
) -> Upload | Administration | Form | Workspace:
    """What a new file replaces or is added to."""
    if given.get("replaces"):
        return fetch(Upload, request, given["replaces"])
    if given.get("administration"):
        return fetch(Administration, request, given["administration"])
    return fetch(Form, request, given["form"]) if given.get("form") else workspace_of(request.user)


def sent_file(request: Any, field: str = "file") -> Any:
    if field not in request.FILES:
        raise InputError(f"No file was sent. It goes in the form field `{field}`.")
    return request.FILES[field]


def read_sent(request: Any, field: str = "file") -> tuple[str, bytes]:
    """The name and content of a file that is read at once."""
    file = sent_file(request, field)
    check_bytes(file.size)
    return file.name, file.read()


def posted_options(request: HttpRequest, options: type[Options]) -> dict[str, Any]:
    """The fields that are these options. "name:key" fills a mapping, and "name[]" a list."""
    sent = request.POST if request.method == "POST" else request.GET
    given: dict[str, Any] = {}
    for field, values in sent.lists():
        texts = [_plain(value) for value in values]
        name, colon, key = field.removesuffix("[]").partition(":")
        value = list(filter(None, texts)) if field.endswith("[]") else texts[-1]
        if name not in options.names():
            continue
        if not colon:
            given[name] = value
        elif isinstance(given.setdefault(name, {}), dict):
            given[name][key] = value
    return given


def chosen_examinees(request: HttpRequest) -> dict[str, Any]:
    where = {
        name.removeprefix("where:"): values
        for name, values in request.POST.lists()
        if name.startswith("where:")
    }
    return {"where": where, "per": request.POST.get("per", "")}


def started(request: HttpRequest, submitted: list[Run]) -> HttpResponse:
    if len(submitted) == 1:
        return redirect(submitted[0])
    messages.success(request, f"{len(submitted)} runs have started, one for each group.")
    return redirect("runs", submitted[0].form_id)


def _plain(line: str) -> str:
    """Without the one character that PostgreSQL cannot store."""
    return line.replace("\0", "").replace("\r\n", "\n").strip()


def text(request: HttpRequest, name: str) -> str:
    return _plain(request.POST.get(name, ""))
