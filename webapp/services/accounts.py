"""The first user of an installation."""

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.crypto import salted_hmac

from webapp.models import Membership, Workspace


def setup_token() -> str | None:
    """The secret in the first-run link. There is none once an owner exists."""
    if User.objects.exists():
        return None
    return salted_hmac("subskill.setup", "owner", algorithm="sha256").hexdigest()[:32]


def entry_path() -> str:
    token = setup_token()
    return reverse("setup", args=[token]) if token else "/"


def workspace_of(user: object) -> Workspace:
    """Where the user's new forms go. A user without a workspace gets one."""
    assert isinstance(user, User)
    membership = user.memberships.order_by("created").first() or Membership.objects.create(
        user=user, workspace=Workspace.objects.create(name=f"{user.username}'s workspace")
    )
    return membership.workspace
