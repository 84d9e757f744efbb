"""The database. Response matrices and results are files: see `webapp.storage`."""

from webapp.models.content import FeatureCoding, FormContent
from webapp.models.data import Administration, DataVersion, Upload
from webapp.models.forms import Coding, Form, Item, KeyVersion, QMatrixVersion
from webapp.models.runs import Run
from webapp.models.workspaces import ApiToken, Event, Invitation, Membership, Workspace, visible

__all__ = [
    "Administration",
    "ApiToken",
    "Coding",
    "DataVersion",
    "Event",
    "FeatureCoding",
    "Form",
    "FormContent",
    "Invitation",
    "Item",
    "KeyVersion",
    "Membership",
    "QMatrixVersion",
    "Run",
    "Upload",
    "Workspace",
    "visible",
]
