"""A form's passages, the wording of its items, and their coded features."""

from django.db import models

from webapp.models.forms import Coding, Form
from webapp.models.workspaces import Owned


class FormContent(Owned):
    """The fields of `imports.content.Content`. An item's stem and key are the form's own.

    `number` counts the saves, of the coders too.
    """

    WORKSPACE = "form__workspace"

    form = models.OneToOneField(Form, models.CASCADE, related_name="content")
    passages = models.JSONField(default=list)
    items = models.JSONField(default=list)
    scheme = models.JSONField(default=list)
    codes = models.JSONField(default=dict)
    number = models.PositiveIntegerField(default=0)
    changed = models.DateTimeField(auto_now=True)


class FeatureCoding(Owned):
    """One coder's codes, by feature and then by passage or item."""

    WORKSPACE = "coding__form__workspace"

    coding = models.OneToOneField(Coding, models.CASCADE, related_name="features")
    codes = models.JSONField(default=dict)
