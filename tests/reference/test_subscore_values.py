"""Item response fits and subscores against other programs, and against simulated truth."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from analysis.classical.items import Thresholds, analyse_items
from analysis.responses import Responses
from analysis.subscores.analysis import Options, analyse_subscores
from analysis.subscores.domains import Domains
from analysis.subscores.standards import Standards

# From mirt 1.46.1 at 61 nodes, with standard errors by Oakes's method.
SLOPE_ERRORS = {
    "gpcm": [0.07959, 0.05884, 0.07993, 0.24435, 0.20719, 0.31404, 0.21709, 0.09284, 0.11569],
    "graded": [0.07951, 0.05873, 0.13801, 0.39151, 0.20512, 0.31174, 0.23652, 0.16132, 0.11560],
}
# For the GPCM, by the delta method from mirt's covariance matrix.
THRESHOLD_ERRORS = {
    "gpcm": [0.15207, 0.17241, 0.08790, 0.08844],
    "graded": [0.04446, 0.04145, 0.03126, 0.03124],
}
EAP_BY_SUM = {0: -1.72959, 1: -1.365, 7: -0.09616, 14: 1.1707, 15: 1.51241}


def analysed(table, domain_of, **options):
    responses = Responses.from_scores(table[list(domain_of)].to_numpy(np.float32), list(domain_of))
    domains = Domains.assign(responses, domain_of, {})
    standards = Standards.read(domains.names, {"scales": [{"mean": 0, "sd": 1, "decimals": 4}]})
    return analyse_subscores(
        responses, domains, standards, Options(**options), np.random.default_rng(1)
    )


def one_domain(shared, name, first_item, **options):
    table = pd.read_csv(shared / "reference" / name / "responses.csv")
    return analysed(table, dict.fromkeys(table.columns[first_item:], "all"), **options)


@pytest.mark.parametrize("model", ["gpcm", "graded"])
def test_a_unidimensional_fit_matches_mirt(shared, model):
    file = shared / "reference/timss_partial_credit/expected.json"
    expected = json.loads(file.read_text())["mirt"][model]
    result = one_domain(shared, "timss_partial_credit", 3, model=model)
    tables, items = result.tables, expected["items"].values()
    assert result.summary["deviance"] == pytest.approx(expected["deviance"], abs=0.05)
    assert list(tables["items"]["slope"]) == pytest.approx([item["a"] for item in items], abs=0.01)
    thresholds = [value for item in items for name, value in item.items() if name != "a"]
    assert list(tables["thresholds"]["threshold"]) == pytest.approx(thresholds, abs=0.01)
    for name, theirs in (("uirt", "eap_first_persons"), ("uirt_se", "psd_first_persons")):
        assert list(tables[name]["all"][:10]) == pytest.approx(expected[theirs], abs=0.01)
    reliability = tables["reliability"].set_index("method")["reliability"]
    assert reliability["uirt"] == pytest.approx(expected["empirical_reliability"], abs=1e-4)
    assert list(tables["items"]["slope_se"][:9]) == pytest.approx(SLOPE_ERRORS[model], abs=0.001)
    assert list(tables["thresholds"]["se"][2:6]) == pytest.approx(
        THRESHOLD_ERRORS[model], abs=0.001
    )


def test_information_and_the_scores_of_each_sum_match_mirt(shared):
    tables = one_domain(shared, "timss_partial_credit", 3).tables
    information = tables["information"].groupby("trait")["information"].sum()
    assert list(information[[-1.0, 0.0, 1.0]]) == pytest.approx(
        [4.49334, 19.4211, 6.82438], rel=1e-3
    )
    by_sum = tables["ctt_scaled"]["all"].groupby(tables["ctt"]["all"]).agg(["min", "max"])
    assert (by_sum["min"] == by_sum["max"]).all()
    assert by_sum["min"][list(EAP_BY_SUM)].to_dict() == pytest.approx(EAP_BY_SUM, abs=0.001)


def test_the_partial_credit_model_matches_tam_and_mirt(shared):
    result = one_domain(shared, "timss_partial_credit", 3, model="rasch")
    assert result.summary["deviance"] == pytest.approx(21615.2767, abs=0.05)
    assert list(result.tables["items"]["slope"]) == pytest.approx([1.76029] * 11, abs=0.001)
    logits = result.tables["thresholds"]["threshold"][:4] * 1.76029
    assert list(logits) == pytest.approx([-1.29752, -0.10638, 0.53454, -2.88981], abs=0.01)


def test_item_fit_matches_mirt_and_cdm(shared):
    items = one_domain(shared, "ecpe", 1).tables["items"][:5]
    assert list(items["s_x2"]) == pytest.approx(
        [13.7123, 25.5838, 16.2871, 18.0819, 23.6001], rel=0.005
    )
    assert list(items["s_x2_df"]) == [20, 20, 19, 19, 19]
    assert list(items["rmsd"]) == pytest.approx(
        [0.00915, 0.00853, 0.01982, 0.00576, 0.00877], abs=1e-4
    )


def test_the_slopes_of_the_item_screening_match_mirt(shared):
    table = pd.read_csv(shared / "reference/ecpe/responses.csv", index_col=0)
    responses = Responses.from_scores(table.to_numpy(), list(table))
    items = analyse_items(responses, Thresholds(min_slope=0.6)).tables["items"][:4]
    assert list(items["slope"]) == pytest.approx([0.71154, 0.5735, 0.7116, 0.96639], abs=0.001)
    assert ["low slope" in flags for flags in items["flags"]] == [False, True, False, False]


def test_reliabilities_and_correlations_recover_the_simulated_truth(shared):
    folder = shared / "reference/sim_domains"
    items, truth = pd.read_csv(folder / "items.csv"), pd.read_csv(folder / "true_persons.csv.gz")
    domain_of = dict(zip(items["item"], items["domain"], strict=True))
    tables = analysed(pd.read_csv(folder / "responses.csv.gz"), domain_of).tables
    for row in tables["reliability"].itertuples():
        # Points are a curved function of the trait, so they are compared once on its scale.
        scores = tables["ctt_scaled" if row.method == "ctt" else row.method][row.domain]
        assert row.reliability == pytest.approx(scores.corr(truth[row.domain]) ** 2, abs=0.02)
    latent = tables["latent_correlations"]
    assert list(zip(latent["domain"], latent["other_domain"], strict=True)) == list(
        combinations(truth.columns[1:], 2)
    )
    generating = [0.90, 0.89, 0.62, 0.66, 0.95, 0.58, 0.69, 0.59, 0.70, 0.60]
    assert list(latent["correlation"]) == pytest.approx(generating, abs=0.025)


def test_booklets_take_their_domains_from_a_qmatrix(shared, cli):
    folder = shared / "reference/timss11"
    run = cli("subscores", responses=folder / "responses.csv", qmatrix=folder / "qmatrix.csv")
    assert run.table("mirt").shape == (4668, 3)
    assert run.table("mirt").notna().mean().min() > 0.99
    assert run.table("reliability")["reliability"].between(0.4, 0.9).all()
    assert run.table("latent_correlations")["correlation"].between(0.75, 0.95).all()
    assert any("not comparable" in caveat for caveat in run.summary["caveats"])
    assert run.table("reliability_by_group").loc["booklet", "group"].nunique() == 14
