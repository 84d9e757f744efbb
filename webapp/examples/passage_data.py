"""An example with passages: model-written texts, model-labelled codes and simulated responses."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.text.document import read
from analysis.text.indices import flesch
from analysis.text.items import Item, key_position
from analysis.text.scheme import SCHEME
from analysis.types import Floats

LABEL = "Reading passages (simulated responses, model-labelled codes)"

# Logits for each unit of a feature: a point of reading ease, a distractor, an implicit answer.
EFFECTS = {"flesch": -0.025, "plausible_distractors": 0.3, "explicitness": 0.6}
PASSAGE_NOISE, ITEM_NOISE = 0.15, 0.3
# The item, the variable and group, and by how many logits the item is easier for that group.
BIASES = (
    ("Q7", "gender", "female", 0.8),
    ("Q23", "age", "25 and over", 0.9),
    ("Q35", "language", "Spanish", 1.0),
    ("Q44", "gender", "male", 0.8),
)

_EXAMINEES = 1200
_LETTERS = np.array(list("ABCD"))
_GROUPS = {
    "gender": {"female": 0.54, "male": 0.46},
    "age": {"under 18": 0.3, "18 to 24": 0.4, "25 and over": 0.3},
    "language": {"Spanish": 0.35, "Arabic": 0.25, "Chinese": 0.25, "Turkish": 0.15},
}


@dataclass(frozen=True)
class PassageExample:
    texts: dict[str, str]
    items: list[Item]
    passage_codes: pd.DataFrame
    """passage, and a column for each passage feature of the scheme."""
    item_codes: pd.DataFrame
    """item, and a column for each other feature of the scheme."""
    responses: pd.DataFrame
    """Simulated: id, gender, age, language and a letter for each item, under a key row."""
    difficulties: Floats
    """The items' difficulties in the simulation."""

    @property
    def passage_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.texts.items(), columns=["passage", "text"])

    @property
    def item_table(self) -> pd.DataFrame:
        """An item's own passage comes first, and semicolons separate any others."""
        options = [f"option_{letter.lower()}" for letter in _LETTERS]
        return pd.DataFrame(
            [(i.name, "; ".join(i.passages), i.stem, *i.options, i.key) for i in self.items],
            columns=["item", "passage", "stem", *options, "key"],
        )


def _difficulties(
    texts: dict[str, str], items: list[Item], codes: pd.DataFrame, rng: np.random.Generator
) -> Floats:
    ease = np.array([flesch(read(text, "en")) for text in texts.values()])
    passages = EFFECTS["flesch"] * ease + rng.normal(0, PASSAGE_NOISE, len(texts))
    difficulties = (
        passages[[list(texts).index(item.passages[0]) for item in items]]
        + EFFECTS["plausible_distractors"] * codes["plausible_distractors"].to_numpy(float)
        + EFFECTS["explicitness"] * (codes["explicitness"] == "implicit").to_numpy()
        + rng.normal(0, ITEM_NOISE, len(items))
    )
    return difficulties - difficulties.mean()


def _responses(items: list[Item], difficulties: Floats, rng: np.random.Generator) -> pd.DataFrame:
    """By the Rasch model. A wrong answer is any of the three distractors."""
    names = [item.name for item in items]
    examinees = pd.DataFrame({"id": [f"SIM{number + 1:04}" for number in range(_EXAMINEES)]})
    for variable, shares in _GROUPS.items():
        examinees[variable] = rng.choice(list(shares), _EXAMINEES, p=list(shares.values()))
    logits = rng.normal(0.4, 1.1, (_EXAMINEES, 1)) - difficulties
    for name, variable, group, size in BIASES:
        logits[:, names.index(name)] += size * (examinees[variable] == group).to_numpy()
    wrong = rng.random(logits.shape) > expit(logits)
    keys = np.array([key_position(item) - 1 for item in items])
    letters = _LETTERS[(keys + wrong * rng.integers(1, 4, wrong.shape)) % 4]
    table = examinees.join(pd.DataFrame(letters, columns=names))
    key_row = pd.DataFrame([["KEY", *[""] * len(_GROUPS), *_LETTERS[keys]]], columns=table.columns)
    return pd.concat([key_row, table], ignore_index=True)


def passage_example(seed: int = 1) -> PassageExample:
    passages = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["passages"]
    texts = {passage["name"]: passage["text"].strip() for passage in passages}
    items: list[Item] = []
    item_rows = []
    for passage in passages:
        for entry in passage["items"]:
            name, needed = f"Q{len(items) + 1}", (passage["name"], *entry.get("also", ()))
            items.append(Item(name, entry["stem"], tuple(entry["options"]), entry["key"], needed))
            item_rows.append((name, *entry["codes"]))
    passage_codes = pd.DataFrame(
        [(passage["name"], *passage["codes"]) for passage in passages],
        columns=["passage", *(feature.name for feature in SCHEME if feature.level == "passage")],
    )
    item_codes = pd.DataFrame(
        item_rows,
        columns=["item", *(feature.name for feature in SCHEME if feature.level != "passage")],
    )
    rng = np.random.default_rng(seed)
    difficulties = _difficulties(texts, items, item_codes, rng)
    responses = _responses(items, difficulties, rng)
    return PassageExample(texts, items, passage_codes, item_codes, responses, difficulties)
