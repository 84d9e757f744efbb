"""Simulated reading forms whose difficulties follow from known features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.rasch.forms import Form
from analysis.responses import Responses
from analysis.types import Floats

EFFECTS = {"length": 0.4, "rarity": 0.3, "stem": 0.15, "overlap": -0.3, "inference": 0.35}
LEVELS = {
    "length": "passage",
    "rarity": "passage",
    "stem": "item",
    "overlap": "item-by-passage",
    "inference": "item-by-passage",
}


@dataclass(frozen=True)
class Simulated:
    """`items` has item, form, section, passage and the true difficulty; `features` is by item.

    `scores` is (examinees, items), with NaN where an item is not on the examinee's form.
    """

    items: pd.DataFrame
    features: pd.DataFrame
    scores: Floats
    form_of: list[str]


def simulate(
    rng: np.random.Generator,
    forms: int = 6,
    passages: int = 54,
    examinees: int = 6250,
    passage_sd: float = 0.3,
    item_sd: float = 0.4,
) -> Simulated:
    """Four items a passage. The forms share nothing, and their examinees are equally able."""
    passage = np.repeat(np.arange(passages), 4)
    features = pd.DataFrame(
        {
            name: rng.normal(size=passages)[passage]
            if level == "passage"
            else rng.normal(size=len(passage))
            for name, level in LEVELS.items()
        },
        index=pd.Index([f"Q{number + 1}" for number in range(len(passage))], name="item"),
    )
    difficulty = (
        features.to_numpy() @ np.array([EFFECTS[name] for name in LEVELS])
        + rng.normal(0, passage_sd, passages)[passage]
        + rng.normal(0, item_sd, len(passage))
    )
    form, taken = passage * forms // passages, np.arange(examinees) % forms
    chance = expit(rng.normal(0, 1.1, (examinees, 1)) - difficulty)
    items = {
        "item": features.index,
        "form": [f"Form {number + 1}" for number in form],
        "section": [f"Section {number % 3 + 1}" for number in passage],
        "passage": [f"Passage {number + 1}" for number in passage],
        "difficulty": difficulty,
    }
    scores = np.where(taken[:, None] == form, rng.random(chance.shape) < chance, np.nan)
    return Simulated(pd.DataFrame(items), features, scores, [f"Form {n + 1}" for n in taken])


def forms_of(bank: Simulated) -> list[Form]:
    forms = []
    for name, own in bank.items.groupby("form"):
        rows = np.flatnonzero(np.array(bank.form_of) == name)
        responses = Responses.from_scores(bank.scores[rows][:, own.index], list(own["item"]))
        forms.append(Form(str(name), responses, [f"P{row}" for row in rows]))
    return forms
