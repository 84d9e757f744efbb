"""A simulated speaking test, with its rater model and profiles."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.raters.rubric import Rubric, Subscale
from analysis.result import EXAMINEE
from webapp.examples.base import form_with
from webapp.models import Run, Upload, Workspace
from webapp.services import runs

_DESCRIPTORS = {
    "Pronunciation": "Hard to follow|Often unclear|Mostly clear|Clear|Effortless to follow",
    "Grammar": "Single words|Frequent errors|Some errors|Few errors|Accurate and varied",
    "Organisation": "No clear order|Hard to trace|Mostly ordered|Well ordered|Guides the listener",
    "Interaction": "Does not respond|Needs much help|Needs some help|Responds well|Leads with ease",
}
_TASKS = ("Talk", "Interview")
# Four kinds of speaker, by their mean ability on each subscale.
_KINDS = np.array([[-1.2] * 4, [-0.8, 0.7, 0.7, -0.7], [0.8, -0.7, -0.7, 0.7], [1.2] * 4])
_LANGUAGES = np.array(["Korean", "Chinese", "Spanish", "Hindi"])
_EXAMINEES, _RATERS, _CLASS_SIZE = 400, 8, 20


def example_rubric() -> Rubric:
    subscales = (
        Subscale(name, (1.0, 2.0, 3.0, 4.0, 5.0), descriptors=tuple(texts.split("|")))
        for name, texts in _DESCRIPTORS.items()
    )
    return Rubric(tuple(subscales), _TASKS)


def example_ratings() -> pd.DataFrame:
    """A row per examinee, rater and task."""
    from analysis.raters.simulate import simulate

    rng = np.random.default_rng(2015)
    kind = rng.integers(len(_KINDS), size=_EXAMINEES)
    language = _LANGUAGES[np.where(rng.random(_EXAMINEES) < 0.4, kind, rng.permutation(kind))]
    abilities = _KINDS[kind] + rng.normal(0, 0.3, (_EXAMINEES, len(_DESCRIPTORS)))
    frame = simulate(rng, _EXAMINEES, _RATERS, categories=5, abilities=abilities).ratings.frame
    table = frame.pivot(index=[EXAMINEE, "rater", "task"], columns="subscale", values="score")
    table = table.set_axis(list(_DESCRIPTORS), axis=1).reset_index()
    seat = table.pop(EXAMINEE)
    table.insert(0, "id", [f"SIM{number + 1:04}" for number in seat])
    table["task"] = table["task"].cat.rename_categories(list(_TASKS))
    classes = np.array([f"Class {number // _CLASS_SIZE + 1}" for number in seat])
    return table.assign(**{"first language": language[seat], "class": classes})


def create(workspace: Workspace, author: Any) -> Run:
    ratings, rubric = example_ratings(), example_rubric().to_json()
    rated = form_with(
        workspace,
        author,
        "Speaking test (simulated example)",
        ratings,
        Upload.RATINGS,
        rubric=rubric,
    )
    fitted = runs.submit("raters", rated, {"cuts": [10, 12.5]}, author)
    runs.submit("profiles", fitted, {}, author)
    return fitted[0]
