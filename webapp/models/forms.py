"""A test form: its items, its experts, and the versions of its key and Q-matrix."""

import secrets
from dataclasses import replace
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from analysis.cdm.qmatrix import QMatrix
from webapp.imports.keys import ItemKey
from webapp.models.workspaces import Owned, Workspace
from webapp.storage import Folder


class Form(Owned):
    """`report_options` are what its reports start from. `logo` is a PNG file in base 64.

    `rubric` is JSON, or empty.
    """

    WORKSPACE = "workspace"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="forms")
    name = models.CharField(max_length=200)
    simulated = models.BooleanField(default=False)
    revised_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="revisions")
    report_options = models.JSONField(default=dict)
    logo = models.TextField(blank=True)
    rubric = models.TextField(blank=True, default="")

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("form", args=[self.pk])

    @property
    def folder(self) -> Folder:
        return Folder(f"forms/{self.pk}")

    @cached_property
    def roles(self) -> set[str]:
        """What its uploaded files hold. A rubric counts as ratings."""
        found = set(self.administrations.values_list("uploads__role", flat=True))
        return set(filter(None, found)) | ({"ratings"} if self.rubric else set())

    @cached_property
    def holds(self) -> str:
        """What a new file for it most likely holds: responses, ratings or scores."""
        judged = [role for role in ("ratings", "scores") if role in self.roles]
        return judged[0] if judged and not self.key_versions.exists() else "responses"

    def item_keys(self) -> list[ItemKey]:
        """The current key with each item's text, in the form's order."""
        version, texts = self.key_versions.first(), dict(self.items.values_list("name", "text"))
        return (
            [replace(key, text=texts.get(key.item, "")) for key in version.keys] if version else []
        )


class Item(Owned):
    """`origin` is the same item on the form that was revised. A rewritten item has none."""

    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="items")
    name = models.TextField()
    position = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    origin = models.ForeignKey("self", models.SET_NULL, null=True, related_name="copies")

    class Meta:
        ordering = ["position"]


class Version(Owned):
    """Never changed once saved. The newest comes first."""

    number = models.PositiveIntegerField()
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )

    class Meta:
        abstract = True


class KeyVersion(Version):
    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="key_versions")
    entries = models.JSONField()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["form", "number"], name="one_key_version")]

    @property
    def keys(self) -> list[ItemKey]:
        return [ItemKey(**entry) for entry in self.entries]


class Marks(Owned):
    """A Q-matrix in a row. `notes` maps a skill to notes by item."""

    items = models.JSONField(default=list)
    skills = models.JSONField(default=list)
    entries = models.JSONField(default=list)
    notes = models.JSONField(default=dict)

    class Meta:
        abstract = True

    @property
    def qmatrix(self) -> QMatrix:
        return QMatrix.from_json(self.items, self.skills, self.entries)

    def same_marks(self, other: "Marks") -> bool:
        return (self.items, self.skills, self.entries) == (other.items, other.skills, other.entries)


class QMatrixVersion(Version, Marks):
    """Each skill has a key that outlasts its name. The skills' texts are by name."""

    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="qmatrix_versions")
    reason = models.TextField(blank=True)
    skill_keys = models.JSONField(default=list)
    descriptions = models.JSONField(default=dict)
    guides = models.JSONField(default=dict)
    advice = models.JSONField(default=dict)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["form", "number"], name="one_qmatrix_version")
        ]


def new_token() -> str:
    return secrets.token_urlsafe(24)


class Coding(Marks):
    """One expert's Q-matrix, with the skills' keys for their names.

    `token` is their link's secret, and `number` counts their saves.
    """

    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="codings")
    expert = models.CharField(max_length=200)
    token = models.CharField(max_length=64, unique=True, default=new_token)
    number = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["created"]

    def get_absolute_url(self) -> str:
        return reverse("coding", args=[self.token])
