import numpy as np
import pandas as pd
import pytest

from analysis.classical.items import Thresholds, analyse_items
from analysis.responses import Responses
from tests.data import simulate


def test_four_examinees_by_hand():
    scores = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0]])
    result = analyse_items(Responses.from_scores(scores, "abc"), Thresholds())
    # Item variances 1/4, 1/3 and 1/4; the totals 3, 2, 1, 0 have variance 5/3.
    assert result.summary["alpha"] == pytest.approx(0.75)
    assert result.summary["sem"] == pytest.approx(np.sqrt(5 / 3 * 0.25))
    items = result.tables["items"]
    assert list(items["p_value"]) == [0.75, 0.5, 0.25]
    assert items["item_total"][1] == pytest.approx(np.sqrt(0.5))
    assert items["alpha_if_deleted"][1] == pytest.approx(0.5)


def test_booklets_without_common_items_get_the_mean_of_their_alphas():
    test = simulate(600, 20)
    halves = [test.answers[:300, :10].copy(), test.answers[300:, 10:].copy()]
    test.answers[:300, 10:] = test.answers[300:, :10] = -1
    alphas = [10 / 9 * (1 - half.var(axis=0).sum() / half.sum(axis=1).var()) for half in halves]
    result = analyse_items(test.responses, Thresholds())
    assert result.summary["alpha"] == pytest.approx(np.mean(alphas))
    rest = halves[0][:, 1:].sum(axis=1)
    assert result.tables["items"]["item_total"][0] == pytest.approx(
        np.corrcoef(halves[0][:, 0], rest)[0, 1]
    )


def test_one_examinee_gets_reasons_in_place_of_statistics():
    result = analyse_items(Responses.from_scores(np.array([[1, 0]]), "ab"), Thresholds())
    assert any("not available, because" in caveat for caveat in result.caveats)
    assert all("no correlation" in note for note in result.tables["items"]["note"])


def test_a_wrong_key_is_named_and_nothing_is_dropped(cli):
    test = simulate(400, 15)
    wrong = np.random.default_rng(0).choice(list("BCD"), test.answers.shape)
    table = test.table.copy()
    table[test.qmatrix.items] = np.where(test.answers == 1, "A", wrong)
    keys = pd.DataFrame({"item": test.qmatrix.items, "key": ["A", "C", *"A" * 13]})
    run = cli("item-analysis", responses=table, items=keys)
    items = run.table("items")
    assert items["better_option"].dropna().to_dict() == {"Q2": "A"}
    assert "likely wrong key" in items["flags"]["Q2"]
    assert len(items) == 15
    options = run.table("distractors").loc["Q1"].set_index("option")
    assert options["share"].sum() == pytest.approx(1)
    assert options["highest"]["A"] > options["lowest"]["A"] + 0.4


def test_thresholds_and_the_strict_preset_decide_the_flags(cli):
    table = simulate(300, 12, 6).table
    for options, floor, low in (
        ([], 0.19, 0.2),
        (["preset=strict"], 0.3, 0.2),
        (["min_p_value=0.5"], 0.19, 0.5),
    ):
        items = cli("item-analysis", *options, responses=table).table("items")
        assert list(items["flagged"]) == list(
            (items["item_total"] < floor) | ~items["p_value"].between(low, 0.9)
        )
    assert "below max_p_value" in cli("item-analysis", "min_p_value=0.95", responses=table).error
