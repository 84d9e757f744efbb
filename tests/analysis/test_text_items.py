from dataclasses import replace

import numpy as np
import pytest

from analysis.text.catalogue import ITEM_FEATURES
from analysis.text.items import Item, item_features
from analysis.text.scheme import SCHEME
from analysis.types import InputError

PASSAGES = {"Pets": "The dog chased the cat. The cat ate an apple.", "Fruit": "This one is red."}
ITEM = Item("Q1", "What did the cat eat?", ("A fish", "An old red apple", "An egg"), "B", ["Pets"])


def features(**changes):
    return item_features([replace(ITEM, **changes)], PASSAGES).iloc[0]


def test_item_indices_match_values_worked_out_by_hand():
    row = features()
    expected = {
        "item_words": 13,
        "item_characters": 39,
        "item_word_length": 3,
        "key_position": 2,
        "key_distractor_overlap": 1 / 4,
        "key_passage_overlap": 2 / 4,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row["note"] == ""


def test_the_vocabulary_is_that_of_stem_and_options():
    common = features(stem="What is in the house?", options=("Water", "Money"))
    rare = features(stem="What is in the house?", options=("Water", "A harpsichord"))
    assert (common["item_familiar_words"], rare["item_familiar_words"]) == (1, 2 / 3)
    assert rare["item_word_frequency"] < common["item_word_frequency"] - 0.8


def test_overlap_takes_in_every_passage_of_the_item():
    assert features(key=" b ")["key_position"] == 2
    both = item_features([replace(ITEM, key="2", passages=["pets", "Fruit"])], PASSAGES)
    assert both["key_passage_overlap"][0] == 3 / 4


@pytest.mark.parametrize(("key", "reason"), [("", "no key"), ("D", '"D" is not'), ("A|B", "not")])
def test_without_a_usable_key_only_the_keys_indices_are_missing(key, reason):
    row = features(key=key)
    missing = [name for name in ITEM_FEATURES if np.isnan(row[name])]
    assert missing == ["key_position", "key_distractor_overlap", "key_passage_overlap"]
    assert reason in row["note"]


def test_an_item_in_another_language_than_its_passage_has_no_overlap_with_it():
    row = features(stem="¿Qué comió el gato en la cocina?", options=("Un pez", "Un huevo rojo"))
    assert (row["item_words"], row["key_distractor_overlap"]) == (12, 1 / 3)
    assert row[["item_word_frequency", "key_passage_overlap"]].isna().all()
    assert "different languages" in row["note"]


def test_an_item_in_chinese_keeps_its_characters_and_key_position():
    row = features(stem="猫吃了什么", options=("鱼", "苹果"))
    assert row[ITEM_FEATURES].dropna().to_dict() == {"item_characters": 8, "key_position": 2}


def test_unknown_passages_and_repeated_items_are_named():
    with pytest.raises(InputError, match="Item Q1 refers to Pets"):
        item_features([ITEM], {})
    with pytest.raises(InputError, match="named Q1"):
        item_features([ITEM, ITEM], PASSAGES)


@pytest.mark.parametrize("categories", [("A",), ("A", "B", "a")])
def test_an_edited_coded_feature_needs_distinct_categories(categories):
    with pytest.raises(InputError, match="Section"):
        replace(SCHEME[0], categories=categories)
