"""A simulated reading test, screened and calibrated."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.simulate import simulate_responses, simulate_skills
from webapp.examples.base import form_with
from webapp.models import Administration, Run, Workspace
from webapp.services import qmatrices, runs

# The Q-matrix of the MELAB reading test, from a study of differential skill functioning between
# East Asian and Romance language groups (its Table 2; items 5 and 10 were dropped there).
_ITEMS = [f"Q{number}" for number in range(1, 21) if number not in (5, 10)]
_ROWS = "1001 1000 0001 0010 1010 0010 1001 0010 0010 1100 0001 1001 1101 1110 0101 0110 1001 0010"
_SKILLS = {
    "Vocabulary": "Knows hard words, or works out their meaning from the text around them.",
    "Syntax": "Follows long and complex sentences.",
    "Finding information": "Finds details that the text states, also when they are reworded.",
    "Connecting ideas": "Puts together ideas from different parts of a text.",
}
_ADVICE = {
    "Vocabulary": "Read widely, and guess new words from their context before looking them up.",
    "Syntax": "Take long sentences apart: find the main verb and its subject first.",
    "Finding information": "Underline a question's key words, then scan for the same idea.",
    "Connecting ideas": "Sum up each paragraph in a line, and say how the lines relate.",
}
_LANGUAGES = {
    "Chinese": 0.2,
    "Korean": 0.12,
    "Japanese": 0.08,
    "Spanish": 0.2,
    "Portuguese": 0.1,
    "Arabic": 0.3,
}
_CLASS_SIZE = 25
_OPTIONS = np.array(list("ABCD"))


def example_qmatrix() -> QMatrix:
    return QMatrix(_ITEMS, list(_SKILLS), np.array([list(map(int, row)) for row in _ROWS.split()]))


def example_responses(examinees: int) -> pd.DataFrame:
    """Lettered answers under a key row. Romance speakers are stronger in vocabulary."""
    rng = np.random.default_rng(2013)
    language = rng.choice(list(_LANGUAGES), examinees, p=list(_LANGUAGES.values()))
    gender = rng.choice(["female", "male"], examinees)
    romance = np.isin(language, ["Spanish", "Portuguese"])
    intercepts = np.array([-0.7, 0.1, 0.8, -0.2]) + np.outer(romance, [1, 0, 0, 0])
    intercepts += np.outer(gender == "female", [0, 0.4, 0, 0.3])
    skills = simulate_skills(rng.normal(0.2 * romance), intercepts, rng)
    guess, slip = rng.uniform(0.12, 0.3, len(_ITEMS)), rng.uniform(0.06, 0.2, len(_ITEMS))
    guess[7], slip[7] = 0.55, 0.25
    right = simulate_responses(skills, example_qmatrix().entries, guess, slip, rng)
    key = rng.integers(0, 4, len(_ITEMS))
    answers = _OPTIONS[(key + (1 - right) * rng.integers(1, 4, right.shape)) % 4]
    answers[(right == 0) & (rng.random(right.shape) < 0.02)] = ""
    table = pd.DataFrame(np.vstack([_OPTIONS[key], answers]), columns=_ITEMS)
    table.insert(0, "id", ["KEY", *(f"SIM{number + 1:04}" for number in range(examinees))])
    table.insert(1, "language", ["", *language])
    table.insert(2, "gender", ["", *gender])
    seats = np.arange(examinees) // _CLASS_SIZE
    table.insert(3, "school", ["", *(f"School {seat // 8 + 1}" for seat in seats)])
    table.insert(4, "class", ["", *(f"{seat % 8 // 2 + 7}{'AB'[seat % 2]}" for seat in seats)])
    return table


def reading_test(workspace: Workspace, author: Any, name: str, examinees: int) -> Administration:
    administration = form_with(workspace, author, name, example_responses(examinees))
    extra = qmatrices.Annotations("The example", _SKILLS, advice=_ADVICE)
    qmatrices.save_qmatrix(administration.form, example_qmatrix(), author, extra=extra)
    return administration


def create(workspace: Workspace, author: Any) -> Run:
    administration = reading_test(workspace, author, "Reading test (simulated example)", 2000)
    runs.submit("item-analysis", administration, {}, author)
    return runs.submit("calibration", administration, {}, author)[0]
