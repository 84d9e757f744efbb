import numpy as np
import pytest
import statsmodels.api as sm

from analysis.text.items import item_features
from analysis.text.passages import passage_features
from analysis.text.scheme import SCHEME
from webapp.examples.passage_data import BIASES, EFFECTS, passage_example


@pytest.fixture(scope="module")
def example():
    return passage_example()


@pytest.fixture(scope="module")
def passages(example):
    return passage_features(example.texts).merge(example.passage_codes).set_index("passage")


@pytest.fixture(scope="module")
def right(example):
    answers = example.responses[[item.name for item in example.items]]
    return answers[1:] == answers.iloc[0]


def test_the_example_is_complete_and_its_keys_are_balanced(example):
    assert example.passage_table.shape == (12, 2)
    assert example.item_table["key"].value_counts().to_dict() == dict.fromkeys("ABCD", 12)
    assert example.responses.shape == (1201, 52)
    assert example.responses.equals(passage_example().responses)


@pytest.mark.parametrize("feature", SCHEME, ids=lambda feature: feature.name)
def test_the_codes_use_exactly_the_schemes_categories(example, feature):
    codes = example.passage_codes if feature.level == "passage" else example.item_codes
    assert set(codes[feature.name]) == set(feature.categories)


def test_every_index_is_computed_and_the_sections_grow_harder(example, passages):
    assert set(passages["note"]) == {""}
    assert set(item_features(example.items, example.texts)["note"]) == {""}
    means = passages.groupby("section")[["flesch", "word_frequency"]].mean()
    assert (means.diff()[1:] < 0).all(axis=None)


def test_the_planted_effects_show_in_the_responses(example, passages, right):
    predictors = example.item_codes[["plausible_distractors"]].astype(float)
    predictors["explicitness"] = (example.item_codes["explicitness"] == "implicit").astype(float)
    predictors["flesch"] = [passages["flesch"][item.passages[0]] for item in example.items]
    hardness = np.log(1 / right.mean().to_numpy() - 1)
    assert np.corrcoef(hardness, example.difficulties)[0, 1] > 0.98
    fit = sm.OLS(hardness, sm.add_constant(predictors)).fit()
    for name, effect in EFFECTS.items():
        assert fit.tvalues[name] * np.sign(effect) > 3


@pytest.mark.parametrize(("item", "variable", "group", "size"), BIASES)
def test_the_planted_biases_show_in_the_responses(example, right, item, variable, group, size):
    member = example.responses[variable][1:] == group
    predictors = np.column_stack([np.ones(1200), right.drop(columns=item).sum(axis=1), member])
    fit = sm.Logit(right[item].to_numpy(float), predictors).fit(disp=False)
    assert fit.tvalues[2] > 3
    assert abs(fit.params[2] - size) < 3 * fit.bse[2]
