"""The first user of an installation, users' workspaces, and secrets."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from webapp.models import Membership, Workspace
from webapp.models.workspaces import ANALYST, OWNER


def setup_token() -> str | None:
    """The secret in the first-run link. There is none once an owner exists."""
    if User.objects.exists():
        return None
    return salted_hmac("subskill.setup", "owner", algorithm="sha256").hexdigest()[:32]


def entry_path() -> str:
    token = setup_token()
    return reverse("setup", args=[token]) if token else "/"


def membership_for_new_forms(user: object) -> Membership | None:
    assert isinstance(user, User)
    return user.memberships.filter(role__in=(OWNER, ANALYST)).first()


def workspace_of(user: object) -> Workspace:
    """Where the user's new forms go."""
    if not (membership := membership_for_new_forms(user)):
        raise PermissionDenied("Only an owner or an analyst can add a form. Ask an owner.")
    return membership.workspace


@transaction.atomic
def create_workspace(user: User, name: str = "") -> Workspace:
    workspace = Workspace.objects.create(name=name[:200] or f"{user.username}'s workspace")
    Membership.objects.create(user=user, workspace=workspace)
    return workspace


def new_secret() -> tuple[str, str]:
    """A secret to hand out, and the hash to keep."""
    secret = secrets.token_urlsafe(32)
    return secret, digest(secret)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
