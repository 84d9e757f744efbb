"""What every example begins with."""

from typing import Any

import pandas as pd
from django.core.files.base import ContentFile

from webapp.exports import to_csv
from webapp.models import Administration, Form, Upload, Workspace
from webapp.services import uploads


def form_with(
    workspace: Workspace,
    author: Any,
    name: str,
    table: pd.DataFrame,
    role: str = Upload.RESPONSES,
    **fields: Any,
) -> Administration:
    """Imports a simulated table into a new form, as a user's file would be."""
    form = Form.objects.create(workspace=workspace, name=name, simulated=True, **fields)
    upload = uploads.receive(form, ContentFile(to_csv(table), "simulated.csv"), role)
    uploads.process(upload, {}, accept=True, author=author)
    return upload.administration
