"""The log of who uploaded, changed, downloaded and deleted what, kept for pages and API alike."""

import re
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest

from webapp.models import Administration, Coding, Event, Form, Run, Upload, Workspace

_MODELS: dict[str, Any] = {
    "forms": Form, "administrations": Administration, "uploads": Upload, "runs": Run,
    "workspaces": Workspace,
}  # fmt: skip
_ROW = re.compile(r"(?:/api)?/(\w+)/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/(.*)")
_CHANGES_NOTHING = ("run-report-preview", "api-form-check-qmatrix", "api-form-read-qmatrix")
_DELETING = ("erase", "api-administration-erase", "upload-discard", "upload-remove")


def record(workspace: Workspace, who: object, action: str, what: str) -> None:
    Event.objects.create(workspace=workspace, who=str(who)[:250], action=action, what=what)


def _subject(path: str) -> tuple[Workspace, str] | None:
    """The workspace of the row in a path, and what the path names in words."""
    match = _ROW.match(path)
    if not (
        match
        and match[1] in _MODELS
        and (row := _MODELS[match[1]].objects.filter(pk=match[2]).first())
    ):
        return None
    # A learner's report is logged without saying whose it is.
    part = re.sub(r"reports/\d+\.pdf|report\.pdf", "one learner's report", match[3]).strip("/")
    if isinstance(row, Workspace):
        # Changes to its people are logged where they are made, in more detail.
        return (row, "The log") if part.startswith("log.") else None
    form = row if isinstance(row, Form) else getattr(row, "administration", row).form
    own = "" if row is form else row.title if isinstance(row, Run) else row.name
    return form.workspace, ": ".join(filter(None, (form.name, own, part)))


def _made(request: HttpRequest, response: Any) -> list[str]:
    """The paths of what the request may have created."""
    if not isinstance(data := getattr(response, "data", None), dict):
        return [response.get("Location", "")]
    rows = data.get("runs", [data])
    return [f"{request.path}{row.get('id')}/" for row in rows if isinstance(row, dict)]


def audit(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    def middleware(request: HttpRequest) -> Any:
        reads = request.method in ("GET", "HEAD", "OPTIONS")
        subject = None if reads else _subject(request.path)
        response = get_response(request)
        match, download = request.resolver_match, "Content-Disposition" in response
        if response.status_code >= 400 or not match or (reads and not download):
            return response
        name, who = match.url_name, str(request.user)
        if name == "api-coding":
            coding = Coding.objects.get(token=match.kwargs["token"])
            record(
                coding.form.workspace,
                f"{coding.expert} (expert)",
                "changed",
                f"{coding.form}: their coding",
            )
        if not request.user.is_authenticated or name in _CHANGES_NOTHING:
            return response
        posted = request.POST if request.content_type != "application/json" else {}
        if download:
            action, subject = "downloaded", _subject(request.path)
        elif request.method == "DELETE" or name in _DELETING or posted.get("action") == "delete":
            action = "deleted"
        elif name in ("receive", "api-upload-list"):
            action = "uploaded"
        else:
            action = (
                "started"
                if re.search("/start/|/again/|/example/|/diagnose/|runs/$", request.path)
                else "changed"
            )
        for found in [subject] if subject else map(_subject, _made(request, response)):
            if found and Workspace.objects.filter(pk=found[0].pk).exists():
                record(found[0], who, action, found[1])
        return response

    return middleware
