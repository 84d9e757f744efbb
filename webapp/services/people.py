"""A workspace's members: invitations, roles, and passwords reset by an owner."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from analysis.types import InputError, listed
from webapp.audit import record
from webapp.models import Invitation, Membership, Workspace
from webapp.models.workspaces import OWNER, ROLES
from webapp.services import accounts, forms

INVITATION_LASTS = timedelta(days=7)


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise InputError(f"The roles are {listed(ROLES)}.")


def create_workspace(user: User, name: str) -> Workspace:
    if not user.memberships.filter(role=OWNER).exists():
        raise PermissionDenied("Only an owner can add a workspace.")
    return accounts.create_workspace(user, name)


def choose(workspace: Workspace, user: User) -> None:
    """The user's new forms go here from now on."""
    workspace.memberships.filter(user=user).update(chose=timezone.now())


def invite(workspace: Workspace, role: str, note: str, owner: User) -> str:
    """The link's path."""
    _check_role(role)
    secret, kept = accounts.new_secret()
    expires = timezone.now() + INVITATION_LASTS
    workspace.invitations.create(role=role, note=note[:200], digest=kept, expires=expires)
    record(workspace, owner, "changed", f"Invited {note[:200] or 'someone'} as {role}")
    return reverse("join", args=[secret])


def find_invitation(secret: str) -> Invitation | None:
    return Invitation.objects.filter(
        digest=accounts.digest(secret), expires__gt=timezone.now()
    ).first()


def join(invitation: Invitation, user: User) -> None:
    """Call it in a transaction. A member keeps their role, and leaves the link for its invitee."""
    if invitation.workspace.memberships.filter(user=user).exists():
        raise InputError("You are a member already. Send this link to the person whom it is for.")
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise InputError("This link has just been used.")
    Membership.objects.create(workspace=invitation.workspace, user=user, role=invitation.role)
    record(invitation.workspace, user, "changed", f"Joined as {invitation.role}")


@transaction.atomic
def set_role(member: Membership, role: str | None, owner: User) -> None:
    """None removes the member. Whoever ceases to be an owner takes the open invitations along."""
    workspace = Workspace.objects.select_for_update().get(pk=member.workspace_id)
    if role is not None:
        _check_role(role)
    if (
        role != OWNER
        and not workspace.memberships.filter(role=OWNER).exclude(pk=member.pk).exists()
    ):
        raise InputError("A workspace needs an owner. Make someone else one first.")
    if member.role == OWNER != role:
        workspace.invitations.all().delete()
    if role is None:
        member.delete()
        record(workspace, owner, "deleted", f"The membership of {member.user}")
    elif role != member.role:
        Membership.objects.filter(pk=member.pk).update(role=role)
        record(workspace, owner, "changed", f"The role of {member.user} to {role}")


def reset_link(member: Membership, owner: User) -> str:
    """It opens the whole account, so the owner must own every workspace that the member is in."""
    owned = owner.memberships.filter(role=OWNER).values("workspace")
    if member.user.memberships.exclude(workspace__in=owned).exists():
        raise InputError(
            f"{member.user} is also in a workspace that you do not own. Whoever runs the server can"
            " set their password with `subskill manage changepassword`."
        )
    record(
        member.workspace, owner, "changed", f"Made a link to reset the password of {member.user}"
    )
    key = urlsafe_base64_encode(str(member.user_id).encode())
    return reverse(
        "password_reset_confirm", args=[key, default_token_generator.make_token(member.user)]
    )


@transaction.atomic
def delete_workspace(workspace: Workspace, owner: User) -> None:
    """The owner is left with an empty one, if it was their last."""
    for form in workspace.forms.all():
        forms.delete_form(form)
    workspace.delete()
    if not owner.memberships.exists():
        accounts.create_workspace(owner)
