"""Workspaces, their members, and the rule that everything belongs to one."""

import uuid
from typing import Any, ClassVar, TypeVar

from django.conf import settings
from django.db import models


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


class Membership(Owned):
    WORKSPACE = "workspace"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, default="owner")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]


class ApiToken(models.Model):
    """Only the token's hash is kept."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"API token of {self.user}"


Row = TypeVar("Row", bound=Owned)


def visible(model: type[Row], user: Any) -> models.QuerySet[Row]:
    """The rows in the user's workspaces. Every page and API route starts from this."""
    theirs = Membership.objects.filter(user=user).values("workspace")
    return model._default_manager.filter(**{f"{model.WORKSPACE}__in": theirs})
