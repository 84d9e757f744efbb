"""Which roles a request needs. `models.visible` then shows it only the rows where the user has one.

Reading needs a viewer, and anything else an analyst, unless a route is listed here.
"""

from typing import Any

from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated

from webapp.models.workspaces import ANALYST, CODER, OWNER, ROLES, VIEWER

OWNERS, WRITERS = (OWNER,), (OWNER, ANALYST)
READERS, CODERS, EVERYONE = (*WRITERS, VIEWER), (*WRITERS, CODER), tuple(ROLES)

# By the route's name: who may read, and who may do anything else.
_ROUTES = {
    "home": (EVERYONE, WRITERS),
    "form": (EVERYONE, WRITERS),
    "api-form-list": (EVERYONE, WRITERS),
    "api-form-detail": (EVERYONE, WRITERS),
    "qmatrix": (EVERYONE, CODERS),
    "qmatrix-versions": (EVERYONE, CODERS),
    "api-form-qmatrix": (EVERYONE, CODERS),
    "api-form-qmatrix-versions": (EVERYONE, CODERS),
    "api-form-restore-qmatrix": (EVERYONE, CODERS),
    "api-form-copy-skills": (EVERYONE, CODERS),
    "api-form-read-qmatrix": (EVERYONE, CODERS),
    "api-form-check-qmatrix": (EVERYONE, EVERYONE),
    "texts": (EVERYONE, WRITERS),
    "texts-download": (EVERYONE, WRITERS),
    "api-form-texts": (EVERYONE, WRITERS),
    "api-form-texts-table": (EVERYONE, WRITERS),
    "features-agreement": (EVERYONE, CODERS),
    "api-form-feature-agreement": (EVERYONE, CODERS),
    "features": (EVERYONE, CODERS),
    "features-scheme": (EVERYONE, CODERS),
    "features-table": (EVERYONE, CODERS),
    "api-form-features": (EVERYONE, CODERS),
    # These show the experts' secret links.
    "features-coders": (WRITERS, WRITERS),
    "api-form-coders": (WRITERS, WRITERS),
    "experts": (WRITERS, WRITERS),
    "api-form-experts": (WRITERS, WRITERS),
    "workspaces": (EVERYONE, EVERYONE),
    "api-workspace-list": (EVERYONE, OWNERS),
    "api-workspace-detail": (EVERYONE, OWNERS),
    "api-workspace-choose": (WRITERS, WRITERS),
    **dict.fromkeys(
        (
            "workspace", "workspace-log", "workspace-log-file", "erase", "api-workspace-members",
            "api-workspace-member", "api-workspace-reset", "api-workspace-invitations",
            "api-workspace-invitation", "api-workspace-log", "api-administration-erase",
        ),
        (OWNERS, OWNERS),
    ),
}  # fmt: skip
_DELETING = ("api-form-detail", "api-administration-detail")


def roles_needed(request: HttpRequest) -> tuple[str, ...]:
    name = request.resolver_match.url_name if request.resolver_match else ""
    if request.method == "DELETE" and name in _DELETING:
        return OWNERS
    if name == "form-settings" and request.POST.get("action") == "delete":
        return OWNERS
    return _ROUTES.get(name or "", (READERS, WRITERS))[request.method not in SAFE_METHODS]


class Roles(MiddlewareMixin):
    """For the pages."""

    def process_view(self, request: Any, *_view: Any) -> None:
        if request.user.is_authenticated:
            request.user.roles_needed = roles_needed(request)


class HasRole(IsAuthenticated):
    """For the API, whose user is known only inside the view."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if signed_in := super().has_permission(request, view):
            request.user.roles_needed = roles_needed(request)
        return signed_in
