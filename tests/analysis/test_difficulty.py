"""All data but the verbal aggression data are simulated."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

from analysis.difficulty.analysis import Options, explain
from analysis.difficulty.bank import build_bank
from analysis.difficulty.findings import reading
from analysis.difficulty.mixed import Nesting
from analysis.difficulty.prediction import predict
from analysis.difficulty.regression import regress, variance_table
from analysis.difficulty.simulate import EFFECTS, LEVELS, forms_of, simulate
from analysis.rasch import analysis as rasch
from analysis.rasch.forms import Form
from analysis.responses import Responses
from analysis.types import InputError


def calibrated(bank, assumption="equal-groups"):
    found = rasch.analyse(forms_of(bank), rasch.Options(assumption=assumption))
    return found.tables["items"].merge(bank.items[["item", "section", "passage"]]), found.arrays


def noise(bank, count):
    rng, names = np.random.default_rng(3), [f"noise {n}" for n in range(count)]
    values = rng.normal(size=(len(bank.items), count))
    values[:, ::2] = values[::4, ::2].repeat(4, axis=0)
    levels = {name: "item" if n % 2 else "passage" for n, name in enumerate(names)}
    return pd.DataFrame(values, bank.features.index, names), levels


@pytest.fixture(scope="module")
def study():
    bank = simulate(np.random.default_rng(1), examinees=3000)
    items, arrays = calibrated(bank)
    items["biased"] = bank.features["stem"].to_numpy() > 1
    features = bank.features.assign(kind=np.resize(["b", "a", "c", "A ", None], 216))
    levels = LEVELS | {"kind": "item"}
    return (
        bank,
        items,
        features,
        levels,
        arrays,
        explain(items, features, levels, arrays, Options()),
    )


def test_verbal_aggression_matches_lme4(shared):
    folder = shared / "reference" / "verbal_aggression"
    expected = json.loads((folder / "expected.json").read_text())["lme4"]
    wide = pd.read_csv(folder / "responses_long.csv").pivot(
        index="id", columns="item", values="resp"
    )
    form = Form("A", Responses.from_scores(wide.to_numpy(), list(wide)), list(map(str, wide.index)))
    features = pd.read_csv(folder / "item_features.csv")
    levels = dict.fromkeys(["btype", "situ", "mode"], "item")
    for method in ("marginal", "joint"):
        found = rasch.analyse([form], rasch.Options(method))
        result = explain(found.tables["items"], features, levels, found.arrays, Options())
        effects = result.tables["effects"]
        effects.index = effects["term"].str.replace(": ", "").str.replace("(i", "(I")
        assert dict(effects["effect"]) == pytest.approx(expected["easiness"], abs=0.01)
        assert dict(effects["se"]) == pytest.approx(expected["se"], abs=0.01)
        assert effects["difficulty"].equals(-effects["easiness"])
        for name in ("person_sd", "item_sd"):
            assert result.summary[name] == pytest.approx(expected[name], abs=0.03)


def test_the_nested_regression_matches_statsmodels(study):
    bank, items, *_ = study
    design, passage = sm.add_constant(bank.features.to_numpy()), np.arange(216) // 4
    ours = Nesting(passage, np.zeros(216)).fit(design, items["difficulty"].to_numpy())
    theirs = sm.MixedLM(items["difficulty"].to_numpy(), design, passage).fit()
    assert ours.coefficients == pytest.approx(theirs.fe_params, abs=1e-4)
    assert ours.errors == pytest.approx(theirs.bse_fe, rel=0.02)
    assert (ours.item_variance, ours.passage_variance) == pytest.approx(
        (theirs.scale, theirs.cov_re[0, 0]), 0.01
    )
    assert list(ours.freedom) == [51, 51, 51, 159, 159, 159]


def test_effects_are_recovered_and_every_blank_has_a_reason(study):
    *_, result = study
    table = result.tables["regression"].set_index("term").loc[list(EFFECTS)]
    assert ((table["coefficient"] - pd.Series(EFFECTS)).abs() < 3 * table["se"]).all()
    lltm = result.tables["effects"].set_index("term")["difficulty"][list(EFFECTS)]
    assert dict(lltm) == pytest.approx(EFFECTS, abs=0.12)
    assert "supports the test" in result.summary["reading"]
    assert "Biased items differ from the others in stem." in result.findings
    for name, table in result.tables.items():
        blank = table.isna().any(axis=1)
        assert not blank.any() or (table["note"][blank] != "").all(), name


def test_shares_of_variance_are_right_on_average():
    shares = []
    for seed in range(20):
        made = simulate(np.random.default_rng(seed), examinees=1)
        bank = build_bank(made.items.assign(se=0.0), made.features, LEVELS)
        shares.append(variance_table(bank, regress(bank, []))["share"])
    parts = (pd.Series(EFFECTS) ** 2).groupby(LEVELS, sort=False).sum().to_numpy()
    assert np.mean(shares, axis=0) == pytest.approx(
        parts / (parts.sum() + 0.3**2 + 0.4**2), abs=0.03
    )


def test_single_features_match_scipy(study):
    bank, items, features, *_, result = study
    tests = result.tables["section_tests"].set_index("feature")
    groups = [own.to_numpy() for _, own in bank.features["length"][::4].groupby(np.arange(54) % 3)]
    assert tests["p_value"]["length"] == pytest.approx(stats.f_oneway(*groups).pvalue)
    pooled = sm.OLS(np.concatenate(groups), np.eye(3).repeat(18, axis=0)).fit().t_test([1, -1, 0])
    pair = result.tables["section_pairs"].query("feature == 'length'").iloc[0]
    assert (pair["t"], pair["bonferroni_p_value"]) == pytest.approx(
        (pooled.tvalue.item(), min(3 * pooled.pvalue, 1))
    )
    counts = pd.crosstab(features["kind"].str.strip().str.lower().to_numpy(), items["section"])
    assert tests["p_value"]["kind"] == pytest.approx(stats.chi2_contingency(counts).pvalue)
    row = result.tables["correlations"].query("feature == 'stem' and outcome == 'infit'").iloc[0]
    assert (row["pearson"], row["p_value"]) == pytest.approx(
        tuple(stats.pearsonr(features["stem"], items["infit"]))
    )
    assert row["spearman"] == pytest.approx(stats.spearmanr(features["stem"], items["infit"])[0])


def test_intervals_cover_new_items_and_odd_drafts_are_not_believed(study):
    stored = io.BytesIO()
    np.savez(stored, **study[-1].arrays)
    stored.seek(0)
    with np.load(stored, allow_pickle=False) as file:
        arrays = dict(file)
    new = simulate(np.random.default_rng(2), passages=200, examinees=1)
    drafts = [draft | {"kind": "B"} for draft in new.features[::4].to_dict("records")]
    found = [predict(arrays, draft) for draft in drafts]
    inside = [
        p.low < true < p.high for p, true in zip(found, new.items["difficulty"][::4], strict=True)
    ]
    assert np.mean(inside) == pytest.approx(0.95, abs=0.04)
    assert np.mean([each.believable for each in found]) > 0.95
    for draft in ({}, drafts[0] | {"length": 30}):
        odd = predict(arrays, draft)
        assert "too weak to believe" in odd.verdict
        assert odd.high - odd.low > found[0].high - found[0].low
    with pytest.raises(InputError, match="length must be a number"):
        predict(arrays, {"length": "long"})


def test_shuffling_changes_nothing(study):
    _, items, features, levels, arrays, result = study
    again = explain(items[::-1], features.iloc[::-1, ::-1], levels, arrays, Options())
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table)


def test_real_features_are_found_among_too_many(study):
    bank, items, *_, arrays, _ = study
    extra, levels = noise(bank, 24)
    features = bank.features.join(extra).assign(twin=bank.features["overlap"] * 2, flat=1)
    levels |= LEVELS | {"twin": "item", "flat": "item"}
    result = explain(
        items[["item", "difficulty", "se", "passage"]], features, levels, arrays, Options()
    )
    table = result.tables["features"].set_index("feature")
    used = list(table.index[table["used"]])
    assert {"length", "rarity", "overlap", "inference"} <= set(used)
    assert len(used) <= 7
    best = result.tables["regression"][1:].nsmallest(1, "p_value").iloc[0]
    assert best["adjusted_p_value"] / best["p_value"] == pytest.approx(len(EFFECTS) + 24)
    assert "collinear" in table["note"]["twin"]
    design = sm.add_constant(features[used].to_numpy())
    assert table["vif"][used[0]] == pytest.approx(variance_inflation_factor(design, 1))
    folds = result.tables["validation"].merge(items[["item", "passage"]]).groupby("passage")["fold"]
    assert folds.nunique().max() == 1


def test_noise_gives_no_believable_prediction():
    bank = simulate(np.random.default_rng(4), 1, 9, 400)
    items, arrays = calibrated(bank)
    features, levels = noise(bank, 40)
    result = explain(
        items[["item", "difficulty", "se", "passage"]], features, levels, arrays, Options()
    )
    assert result.summary["cv_r2"] < 0.1
    assert "too weak to believe" in predict(result.arrays, features.iloc[0].to_dict()).verdict
    assert "too little to say" in result.summary["reading"]


def test_difficulty_that_comes_from_the_wording_is_a_method_effect(study):
    bank, items, *_, arrays, _ = study
    levels = dict.fromkeys(LEVELS, "item") | {"stem": "passage"}
    assert (
        "method effect"
        in explain(items, bank.features, levels, arrays, Options()).summary["reading"]
    )


def test_a_feature_confounded_with_unlinked_forms_has_no_effect():
    bank = simulate(np.random.default_rng(4), 2, 12, 600)
    items, arrays = calibrated(bank, "equal-difficulty")
    features, levels = (
        bank.features.assign(form=items["form"].to_numpy()),
        LEVELS | {"form": "passage"},
    )
    items["passage"] = [["Passage 1", "Passage 2"], *items["passage"][1:]]
    result = explain(items, features, levels, arrays, Options(["form", "stem"]))
    assert result.tables["effects"]["effect"].isna().all()
    assert result.summary["passages"] == 11
    assert explain(items, features, levels, arrays, Options(["stem"])).summary["converged"]


def test_bad_input_is_explained(study):
    _, items, features, levels, arrays, _ = study
    for given, message in [
        ((items, features, LEVELS, arrays, Options()), "Give kind a level"),
        ((items[:5], features, levels, arrays, Options()), "At least 8 items"),
        ((items, features, levels, arrays, Options(["size"])), "no feature size"),
    ]:
        with pytest.raises(InputError, match=message):
            explain(*given)


def test_a_level_that_was_not_tried_has_no_share_and_decides_nothing(study):
    bank, items, *_, arrays, _ = study
    named = [name for name, level in LEVELS.items() if level != "item"]
    result = explain(items, bank.features, LEVELS, arrays, Options(named))
    assert np.isnan(result.tables["variance"].set_index("level")["share"]["item"])
    assert "needs features of both" in result.summary["reading"]


def test_large_shares_without_evidence_support_nothing():
    tables = {
        "variance": pd.DataFrame(
            {"level": ["passage", "item", "item-by-passage"], "share": [1, 0, 0]}
        ),
        "regression": pd.DataFrame({"adjusted_p_value": [0.4]}),
    }
    assert "may be chance" in reading(tables, {"cv_r2": 0.06, "believable": False})
    assert "supports the test" in reading(tables, {"cv_r2": 0.4, "believable": True})
