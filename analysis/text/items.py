"""The computed features of items, and of items with their passages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import pandas as pd

from analysis.names import absent, fold, repeated
from analysis.text import indices
from analysis.text.catalogue import ITEM_FEATURES
from analysis.text.document import Document, detect_language, read
from analysis.text.indices import Undefined
from analysis.text.measuring import Measure, Row, as_table, measured
from analysis.types import InputError, Progress, listed, no_progress


@dataclass(frozen=True)
class Item:
    """`key` is the letter of the right option, or its number from 1. `passages` holds names."""

    name: str
    stem: str
    options: Sequence[str]
    key: str
    passages: Sequence[str] = ()


def key_position(item: Item) -> int:
    key = fold(item.key)
    for position, letter in enumerate(ascii_lowercase[: len(item.options)], 1):
        if key in (letter, str(position)):
            return position
    if not item.options:
        raise Undefined("the item has no options")
    raise Undefined(
        f'the key "{item.key}" is not the letter or number of one option'
        if key
        else "there is no key"
    )


def _row(item: Item, passages: list[Document], language: str | None) -> Row:
    texts = [item.stem, *item.options]
    language = language or detect_language(" ".join(texts))
    stem, *options = (read(text, language) for text in texts)
    whole = Document(stem.language, [part for text in (stem, *options) for part in text.parts])

    def with_distractors(_: Document) -> float:
        place = key_position(item) - 1
        distractors = options[:place] + options[place + 1 :]
        if not any(distractor.forms for distractor in distractors):
            raise Undefined("the item has no distractors in words")
        return indices.overlap(options[place], distractors)

    def with_passages(_: Document) -> float:
        if not passages or not all(passage.forms for passage in passages):
            raise Undefined("the text of a passage is missing")
        if any(passage.scopes != whole.scopes for passage in passages):
            raise Undefined("the item and its passage are in different languages")
        return indices.overlap(options[key_position(item) - 1], passages)

    measures: dict[str, Measure] = {
        "item_words": lambda document: len(document.forms),
        "item_characters": lambda document: document.characters,
        "item_word_length": indices.word_length,
        "item_word_frequency": indices.word_frequency,
        "item_familiar_words": indices.familiar_words,
        "key_position": lambda _: key_position(item),
        "key_distractor_overlap": with_distractors,
        "key_passage_overlap": with_passages,
    }
    return measured(whole, measures)


def item_features(
    items: Sequence[Item],
    passages: Mapping[str, str],
    language: str | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """A row for each item: item, language, a column for each feature, and note.

    `passages` gives the texts by name. The rest is as in `passage_features`.
    """
    for noun, names in (("item", [item.name for item in items]), ("passage", list(passages))):
        if twice := repeated(names):
            raise InputError(f"More than one {noun} is named {listed(twice)}. Rename them.")
    for item in items:
        if unknown := absent(item.passages, passages):
            raise InputError(
                f"Item {item.name} refers to {listed(unknown)}, which the passages do not include."
                " Add the passage, or correct its name."
            )
    documents = {fold(name): read(text, language) for name, text in passages.items()}
    rows = {}
    for done, item in enumerate(items):
        progress(done / len(items), "Measuring the items")
        rows[item.name] = _row(item, [documents[fold(name)] for name in item.passages], language)
    return as_table("item", rows, ITEM_FEATURES)
