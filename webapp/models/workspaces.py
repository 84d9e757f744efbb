"""Workspaces, their members, and the rule that everything belongs to one."""

import uuid
from collections.abc import Collection
from typing import Any, ClassVar, TypeVar

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

OWNER, ANALYST, CODER, VIEWER = "owner", "analyst", "coder", "viewer"
ROLES = {
    OWNER: "Everything, with people and deletion",
    ANALYST: "Uploads, edits, analyses and reports",
    CODER: "The Q-matrix and feature coding only, with no examinee data",
    VIEWER: "Reads and downloads, and changes nothing",
}


class Owned(models.Model):
    """A row in a workspace. `WORKSPACE` is the lookup that leads there."""

    WORKSPACE: ClassVar[str]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class Workspace(Owned):
    WORKSPACE = "pk"

    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("workspace", args=[self.pk])

    def role_of(self, user: Any) -> str:
        return self.memberships.filter(user=user).values_list("role", flat=True).first() or ""


class Membership(Owned):
    """A user's new forms go to the workspace that they `chose` last."""

    WORKSPACE = "workspace"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, default=OWNER)
    chose = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-chose"]
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]


class Invitation(Owned):
    """A link that makes one person a member. Only its secret's hash is kept."""

    WORKSPACE = "workspace"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=20)
    note = models.CharField(max_length=200, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField()

    class Meta:
        ordering = ["created"]


class Event(Owned):
    """A line of the log. It is text, so that it outlasts what it names, and names no examinee."""

    WORKSPACE = "workspace"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="events")
    who = models.CharField(max_length=250)
    action = models.CharField(max_length=20)
    what = models.TextField()

    class Meta:
        ordering = ["-created"]
        indexes = [models.Index(fields=["workspace", "-created"])]


class ApiToken(models.Model):
    """Only the token's hash is kept."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"API token of {self.user}"


Row = TypeVar("Row", bound=Owned)


_CLOSED_TO_CODERS = ("Administration", "Upload", "DataVersion", "Run")


def visible(model: type[Row], user: Any, roles: Collection[str] = ()) -> models.QuerySet[Row]:
    """The rows that the user may use. Every page and API route starts from this.

    They are in workspaces where the user has one of `roles`: by default, one of those that
    `webapp.access` found this request to need.
    """
    wanted = set(roles or getattr(user, "roles_needed", (OWNER, ANALYST)))
    if model.__name__ in _CLOSED_TO_CODERS and not roles:
        wanted.discard(CODER)
    theirs = Membership.objects.filter(user=user, role__in=wanted).values("workspace")
    return model._default_manager.filter(**{f"{model.WORKSPACE}__in": theirs})
