"""An administration, its uploaded files, and the versions of its data."""

import json
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse

from webapp.imports.keys import ItemKey
from webapp.models.forms import Form, Version
from webapp.models.workspaces import Owned


class OrderedJSONField(models.JSONField):
    """PostgreSQL's jsonb would sort the keys."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)


class Administration(Owned):
    WORKSPACE = "form__workspace"

    form = models.ForeignKey(Form, models.CASCADE, related_name="administrations")
    name = models.CharField(max_length=200)
    date = models.DateField(null=True, blank=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("administration", args=[self.pk])

    @property
    def data(self) -> "DataVersion | None":
        return next(iter(self.data_versions.all()[:1]), None)


class Upload(Owned):
    """A file with the user's choices. Once accepted it never changes: a correction is a new row.

    `source` is the folder of the file as uploaded, and `parsed` that of its answers.
    """

    WORKSPACE = "administration__form__workspace"
    RESPONSES, RATINGS, SCORES, EXAMINEES = "responses", "ratings", "scores", "examinees"
    UNTOLD = ""  # responses, unless reading it shows a rater sheet

    administration = models.ForeignKey(Administration, models.CASCADE, related_name="uploads")
    role = models.CharField(max_length=20, default=RESPONSES)
    name = models.CharField(max_length=255)
    tag = models.CharField(max_length=255)
    size = models.BigIntegerField()
    source = models.CharField(max_length=200)
    choices = models.JSONField(default=dict)
    preview = models.JSONField(default=dict)
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    accepted = models.BooleanField(default=False)
    parsed = models.CharField(max_length=200, blank=True)
    has_ids = models.BooleanField(default=True)
    entries = models.JSONField(default=list)

    class Meta:
        ordering = ["created"]

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

    @property
    def keys(self) -> list[ItemKey]:
        return [ItemKey(**entry) for entry in self.entries]


class DataVersion(Version):
    """`receipts` has one entry per upload, in the order in which they were combined."""

    WORKSPACE = "administration__form__workspace"

    administration = models.ForeignKey(Administration, models.CASCADE, related_name="data_versions")
    uploads = models.ManyToManyField(Upload, related_name="versions")
    folder = models.CharField(max_length=200)
    reason = models.TextField()
    blank = models.CharField(max_length=20)
    examinees = models.PositiveIntegerField()
    items = models.JSONField()
    variables = OrderedJSONField()
    receipts = models.JSONField()

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["administration", "number"], name="one_data_version")
        ]

    @cached_property
    def roles(self) -> set[str]:
        """What its files hold."""
        return {upload.role for upload in self.uploads.all()}

    def ordered_uploads(self) -> list[Upload]:
        by_id = {str(upload.pk): upload for upload in self.uploads.all()}
        return [by_id[receipt["upload"]] for receipt in self.receipts]
