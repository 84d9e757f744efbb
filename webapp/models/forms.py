"""A test form: its items, skills, and the versions of its key and Q-matrix."""

from dataclasses import replace

import numpy as np
from django.conf import settings
from django.db import models
from django.urls import reverse

from analysis.cdm.qmatrix import QMatrix
from webapp.imports.keys import ItemKey
from webapp.models.workspaces import Owned, Workspace
from webapp.storage import Folder


class Form(Owned):
    WORKSPACE = "workspace"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="forms")
    name = models.CharField(max_length=200)
    simulated = models.BooleanField(default=False)
    revised_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="revisions")

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("form", args=[self.pk])

    @property
    def folder(self) -> Folder:
        return Folder(f"forms/{self.pk}")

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


class Skill(Owned):
    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="skills")
    name = models.TextField()
    position = models.PositiveIntegerField()
    description = models.TextField(blank=True)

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


class QMatrixVersion(Version):
    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="qmatrix_versions")
    items = models.JSONField()
    skills = models.JSONField()
    entries = models.JSONField()

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["form", "number"], name="one_qmatrix_version")
        ]

    @property
    def qmatrix(self) -> QMatrix:
        entries = np.array(self.entries, np.int8).reshape(len(self.items), len(self.skills))
        return QMatrix(self.items, self.skills, entries)
