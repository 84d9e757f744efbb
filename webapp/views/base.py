"""What the views share."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest

from analysis.types import InputError
from webapp.imports.limits import check_bytes
from webapp.models import Administration, Form, Upload, Workspace
from webapp.models.workspaces import Row, visible
from webapp.options import Options
from webapp.services.accounts import workspace_of


def fetch(model: type[Row], request: Any, pk: UUID | str) -> Row:
    """The row, if it is in one of the user's workspaces. An outsider cannot tell that it exists."""
    try:
        row = visible(model, request.user).filter(pk=UUID(str(pk))).first()
    except ValueError:
        row = None
    if row is None:
        raise Http404
    return row


def upload_target(
    request: Any, given: Mapping[str, Any]
) -> Upload | Administration | Form | Workspace:
    """What a new file replaces or is added to."""
    if given.get("replaces"):
        return fetch(Upload, request, given["replaces"])
    if given.get("administration"):
        return fetch(Administration, request, given["administration"])
    return fetch(Form, request, given["form"]) if given.get("form") else workspace_of(request.user)


def sent_file(request: Any) -> Any:
    if "file" not in request.FILES:
        raise InputError("No file was sent. It goes in the form field `file`.")
    return request.FILES["file"]


def read_sent(request: Any) -> tuple[str, bytes]:
    """The name and content of a file that is read at once."""
    file = sent_file(request)
    check_bytes(file.size)
    return file.name, file.read()


def posted_options(request: HttpRequest, options: type[Options]) -> dict[str, Any]:
    """The posted fields that are these options."""
    return {name: text(request, name) for name in options.names() if name in request.POST}


def text(request: HttpRequest, name: str) -> str:
    """A posted line of text, without the one character that PostgreSQL cannot store."""
    return request.POST.get(name, "").replace("\0", "").strip()
