"""DSF and DIF against statsmodels and simulated truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from analysis.cdm.simulate import simulate_responses, simulate_skills
from analysis.groups.logistic import compare
from analysis.groups.mantel import mantel
from tests.data import simulate


def two_groups(sizes=(1500, 1500), shift=1.5, gap=0.8, seed=1):
    """B is weaker by `gap`, and stronger on s1 by `shift`. Girls are stronger on s2."""
    rng, test = np.random.default_rng(seed), simulate(sum(sizes), 24, 4)
    focal, girl = np.repeat([0, 1], sizes), rng.integers(0, 2, sum(sizes))
    intercepts = np.outer(focal, [shift, 0, 0, 0]) + np.outer(girl, [0, 0.7, 0, 0])
    ability = rng.normal(gap / 2 - gap * focal)
    test.skills = simulate_skills(ability, intercepts, rng, 2.2)
    test.answers = simulate_responses(test.skills, test.qmatrix.entries, test.guess, test.slip, rng)
    table = test.table.assign(
        language=np.where(focal, "B", rng.choice(["A1", "a2"], sum(sizes))),
        sex=np.array(["m", "f"])[girl],
        age=rng.integers(8, 18, sum(sizes)),
    )
    logits = 2.2 * ability + intercepts[:, 0]
    return test, table, 100 * (expit(logits) - expit(logits - shift))[focal == 1].mean()


MERGE = ("group=language", "merge=A1:A,A2:A", "reference=A")


def test_dsf_finds_the_one_true_difference_where_the_published_test_finds_more(cli):
    test, table, truth = two_groups((3000, 3000))
    fit = cli("calibration", responses=table, qmatrix=test.q_table)
    advice = "skill,advice\nS1,Read aloud.\n"
    run = cli(
        "dsf",
        *MERGE,
        "covariates=sex,age",
        "hypotheses=s1:B,s2:B,s3:A",
        parents=[fit],
        skills=advice,
    )
    dsf = run.table("dsf")
    assert list(dsf["flagged"]) == [True, False, False, False]
    assert dsf["low"]["s1"] < truth < dsf["high"]["s1"]
    assert list(dsf["hypothesis"].fillna("")) == ["supported", "not supported", "not supported", ""]
    assert dsf["published_flagged"].sum() > 1
    assert "contains s1" in " ".join(dsf["disagreement"].dropna())
    assert run.table("abilities")["mean_ability"]["B"] == pytest.approx(-0.8, abs=0.12)
    assert "For A: Read aloud." in run.out
    assert "not bias" in run.out

    data = table.assign(
        total=test.answers.sum(axis=1), b=table["language"] == "B", m=table["sex"] == "m"
    )
    master = fit.table("mastery")["s1"].to_numpy() > 0.5
    design = data[["total", "m", "age", "b"]].astype(float).assign(constant=1.0)
    full, simple = (sm.Logit(master, x).fit(disp=0) for x in (design, design.drop(columns="b")))
    crossed = sm.Logit(master, design.assign(x=design["total"] * design["b"])).fit(disp=0)
    own = (
        run.table("coefficients")
        .loc["s1"]
        .query("matching == 'total' and stage == 2 and model == 'with group'")
    )
    for ours, theirs in (("coefficient", full.params), ("se", full.bse), ("p_value", full.pvalues)):
        np.testing.assert_allclose(own[ours], theirs, rtol=1e-5, atol=1e-12)
    tests = run.table("published").loc["s1"].query("matching == 'total' and stage == 2")
    np.testing.assert_allclose(tests["deviance_without"], [-2 * simple.llf, -2 * full.llf])
    np.testing.assert_allclose(tests["deviance_with"], [-2 * full.llf, -2 * crossed.llf])
    r2 = [
        np.expm1(2 * (m.llnull - m.llf) / 6000) / np.expm1(2 * m.llnull / 6000)
        for m in (simple, full)
    ]
    assert tests["r2_gain"].iloc[0] == pytest.approx(r2[1] - r2[0], rel=1e-4)
    assert set(run.table("published").dropna(subset="p_value")["matching"]) == {
        "total",
        "purified",
        "profile",
    }


def test_dsf_from_the_full_fusion_model_with_three_groups(cli):
    test, table, _ = two_groups((700, 500), 2.5)
    fit = cli("fusion", "time_limit=8", "chains=2", responses=table, qmatrix=test.q_table)
    run = cli("dsf", "group=language", "reference=a1", parents=[fit])
    assert list(run.table("dsf")["df"]) == [2] * 4
    assert run.table("effects").query("flagged")["group"].to_dict() == {"s1": "B"}


def test_every_examinee_is_counted_and_what_a_group_never_met_gets_no_number(cli):
    test, table, _ = two_groups((400, 400))
    unmet = np.array(test.qmatrix.items)[test.qmatrix.entries[:, 3] > 0]
    table = table.astype(dict.fromkeys(unmet, "Int64"))
    table.loc[table["language"] == "B", unmet] = None
    table.loc[:9, "language"] = ["rare"] * 4 + [""] * 6
    fit = cli("calibration", responses=table, qmatrix=test.q_table)
    dsf = cli("dsf", *MERGE, parents=[fit])
    assert list(dsf.table("dsf")["p_value"].isna()) == [False, False, False, True]
    assert dsf.table("published").loc["s4", "p_value"].isna().all()
    assert dsf.table("examinees")["examinees"].to_dict() == {
        "A": 390,
        "B": 400,
        "(no value)": 6,
        "rare": 4,
    }
    dif = cli("dif", *MERGE, responses=table, qmatrix=test.q_table).table("dif")
    assert (
        set(dif.index[dif["delta"].isna()])
        == set(dif.index[dif["wald_p_value"].isna()])
        == set(unmet)
    )
    assert "not administered" in dif["note"][unmet[0]]
    shuffled = cli(
        "dif", *MERGE, responses=table.sample(frac=1, random_state=0), qmatrix=test.q_table
    )
    pd.testing.assert_frame_equal(shuffled.table("dif"), dif)
    assert "The values are" in cli("dsf", "group=language", "merge=C:A", parents=[fit]).error
    assert "Name a variable" in cli("dsf", parents=[fit]).error


@pytest.mark.parametrize("anchors", ["", "Q1,Q2,Q3,Q4"])
def test_dif_finds_the_planted_items_by_every_method(cli, anchors):
    test, table, _ = two_groups(shift=0, gap=0.5, seed=2)
    rng, focal = np.random.default_rng(0), table["language"] == "B"
    table["Q10"] += table.pop("Q11")
    for item in ("Q9", "Q10"):
        table[item] -= (focal & (rng.random(3000) < 0.35) & (table[item] > 0)).astype(int)
    qmatrix = test.q_table.query("item != 'Q11'")
    dif = cli("dif", *MERGE, f"anchors={anchors}", responses=table, qmatrix=qmatrix).table("dif")
    assert dif.query("flagged")["direction"].to_dict() == {"Q9": "harder", "Q10": "harder"}
    assert set(dif.query("wald_p_holm < 0.05").index) == {"Q9", "Q10"}
    assert dif["wald_p_value"].isna().sum() == 4 * bool(anchors)
    assert abs(dif.query("not flagged")["delta"].mean()) < 0.15


def test_cumulative_logits_match_statsmodels():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 20, 400), rng.integers(0, 2, 400)]).astype(float)
    y = np.digitize(x @ [0.2, 0.5] + rng.logistic(size=400), [1, 2, 4])
    ours = compare(x[:, :1], x[:, 1:], np.eye(4)[y]).fuller
    theirs = OrderedModel(y, x, distr="logit").fit(method="newton", disp=0)
    assert ours.deviance == pytest.approx(-2 * theirs.llf)
    np.testing.assert_allclose(ours.coefficients[:2], theirs.params[:2], rtol=1e-5)


def test_separation_gets_the_maximum_of_firths_penalised_likelihood():
    x = np.column_stack([np.tile(np.arange(10.0), 2), np.repeat([0.0, 1], 10)])
    y, design = (x[:, 0] + 2 * x[:, 1] > 5).astype(int), sm.add_constant(x, prepend=False)
    model = sm.Logit(y, design)

    def penalised(beta):
        return -2 * model.loglike(beta) - np.linalg.slogdet(-model.hessian(beta))[1]

    full = minimize(penalised, np.zeros(3))
    nested = minimize(lambda b: penalised(np.array([b[0], 0, b[1]])), np.zeros(2))
    ours = compare(x[:, :1], x[:, 1:], np.eye(2)[y])
    assert ours.firth
    np.testing.assert_allclose(ours.fuller.coefficients, full.x, rtol=2e-3)
    assert ours.chi_square == pytest.approx(nested.fun - full.fun, rel=1e-3)


def test_mantel_matches_statsmodels_and_its_ordinal_error_matches_simulation():
    rng = np.random.default_rng(0)
    counts = rng.poisson([[[40, 70]], [[60, 50]]], (2, 12, 2)).astype(float)
    ours = mantel(*counts, np.array([0.0, 1]))
    theirs = sm.stats.StratifiedTable(counts[:, :, ::-1].transpose(0, 2, 1))
    assert ours.odds_ratio == pytest.approx(theirs.oddsratio_pooled)
    assert ours.chi_square == pytest.approx(theirs.test_null_odds(correction=True).statistic)
    assert ours.delta_se == pytest.approx(2.35 * theirs.logodds_pooled_se, rel=0.01)

    cuts = np.linspace(-1, 1, 8)[:, None] + [-1, 0.2, 1]
    chances = [np.diff(expit(cuts + shift), prepend=0, append=1) for shift in (0, 0.8)]
    found = [
        mantel(*(1.0 * rng.multinomial(30, each) for each in chances), np.arange(4.0))
        for _ in range(1500)
    ]
    deltas = np.array([each.delta for each in found])
    assert deltas.mean() == pytest.approx(-2.35 * 0.8, abs=0.05)
    assert np.mean([each.delta_se for each in found]) == pytest.approx(deltas.std(), rel=0.06)
