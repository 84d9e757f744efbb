"""The reading test under the Fusion model, with a comparison of two language groups."""

from typing import Any

from webapp.examples.reading import reading_test
from webapp.models import Run, Workspace
from webapp.services import runs

_COMPARISON = {
    "group": "language",
    "merge": dict.fromkeys(("Chinese", "Korean", "Japanese"), "East Asian")
    | {"Spanish": "Romance", "Portuguese": "Romance", "Arabic": "-"},
    "reference": "East Asian",
    "covariates": ["gender"],
    "hypotheses": {"Vocabulary": "Romance"},
}


def create(workspace: Workspace, author: Any) -> Run:
    administration = reading_test(
        workspace, author, "Reading test by language group (simulated example)", 5000
    )
    fitted = runs.submit("fusion", administration, {"residual": False}, author)
    return runs.submit("dsf", fitted, _COMPARISON, author)[0]
