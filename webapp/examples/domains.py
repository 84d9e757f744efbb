"""A simulated language proficiency test in four domains, for two grades."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from webapp.examples.base import form_with
from webapp.exports import to_csv
from webapp.models import Run, Workspace
from webapp.services import forms, runs

# The most points of each item: right-or-wrong items, and tasks with partial credit.
_DOMAINS = {
    "Listening": [1] * 16,
    "Reading": [1] * 20,
    "Speaking": [2] * 4 + [4] * 3,
    "Writing": [1] * 6 + [3] * 4,
}
_CORRELATIONS = [[1, 0.8, 0.6, 0.7], [0.8, 1, 0.5, 0.85], [0.6, 0.5, 1, 0.55], [0.7, 0.85, 0.55, 1]]
_EXAMINEES, _CLASS_SIZE = 1500, 25
_STANDARDS = {
    "levels": "Beginning, Intermediate, Fluent",
    "cuts": "450, 550; if grade=3: 420, 520",
    "rules": "Exit: all at Fluent",
}


def example_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The responses, under the generalised partial credit model, and the item table."""
    rng, seat = np.random.default_rng(2017), np.arange(_EXAMINEES)
    grade = 3 + seat // _CLASS_SIZE % 2
    traits = rng.multivariate_normal(np.zeros(len(_DOMAINS)), _CORRELATIONS, _EXAMINEES)
    traits += 0.4 * (grade[:, None] - 3.5)
    columns: dict[str, Any] = {
        "id": [f"SIM{number + 1:04}" for number in seat],
        "grade": grade,
        "class": [f"Class {number + 1}" for number in seat // _CLASS_SIZE],
    }
    items = []
    for trait, (domain, points) in zip(traits.T, _DOMAINS.items(), strict=True):
        for number, most in enumerate(points, 1):
            steps = np.sort(rng.normal(-0.3, 0.9, most))
            logits = rng.uniform(0.9, 1.8) * np.cumsum(trait[:, None] - steps, axis=1)
            chances = softmax(np.pad(logits, ((0, 0), (1, 0))), axis=1)
            columns[name := f"{domain[0]}{number}"] = rng.multinomial(1, chances).argmax(axis=1)
            items.append((name, most, domain))
    return pd.DataFrame(columns), pd.DataFrame(items, columns=["item", "max_score", "domain"])


def create(workspace: Workspace, author: Any) -> Run:
    responses, items = example_tables()
    administration = form_with(
        workspace, author, "Language proficiency test (simulated example)", responses
    )
    forms.import_keys(administration.form, "items.csv", to_csv(items), author)
    return runs.submit("subscores", administration, _STANDARDS, author)[0]
