"""On the simulated reference scores, with mclust's BIC for each model and number of groups."""

import json

import numpy as np
import pandas as pd
import pytest

from analysis.mixtures.models import MODELS
from analysis.mixtures.search import Options, search
from analysis.mixtures.tables import describe


@pytest.fixture(scope="module")
def scores(shared):
    return pd.read_csv(shared / "reference/sim_profiles/scores.csv", index_col=0)


@pytest.fixture(scope="module")
def gaps(shared, scores):
    expected = json.loads((shared / "reference/sim_profiles/expected.json").read_text())
    theirs = pd.DataFrame(
        expected["mclust"]["bic_smaller_is_better_for_1_to_10_groups"], range(1, 11)
    )
    table = search(scores, Options(10), np.random.default_rng(1)).table(0)
    return table.pivot(index="groups", columns="model", values="bic") - theirs[list(MODELS)]


@pytest.mark.parametrize("seed", range(8))
def test_every_seed_passes_the_local_maximum_where_mclust_stops(scores, seed):
    result = describe(search(scores, Options(), np.random.default_rng(seed)), scores)
    assert result.summary["bic"] <= 5920
    assert (result.summary["groups"], result.summary["model"]) == (5, "VVV")
    assert not result.tables["profiles"]["spurious"].any()
    assert result.tables["profiles"]["generalised_variance"].min() < 1e-7
    assert "Group 1 holds examinees of very different levels" in " ".join(result.caveats)


def test_one_group_agrees_with_mclust_under_every_model(gaps):
    assert gaps.loc[1].abs().max() < 1e-4


def test_two_and_three_groups_agree_where_the_maximum_is_plain(gaps):
    # mclust stops a little short of the maximum.
    diagonal = gaps.loc[2:3, [model for model in MODELS if model[2] == "I"]]
    assert ((diagonal > -1) & (diagonal < 0.1)).all(axis=None)


def test_every_models_best_fit_of_up_to_four_groups_is_as_good_as_mclusts(gaps):
    assert gaps.loc[:4].max(axis=None) < 0.1
