import numpy as np
import pytest

from analysis.subscores.history import chance_running, outcome_running
from analysis.subscores.methods import METHODS
from analysis.subscores.reporting import Reporter, score
from analysis.subscores.standards import Standards
from analysis.subscores.value import prmse
from analysis.types import InputError, no_progress
from tests.domains import NAMES, simulate_domains

DOMAINS = list(NAMES[:3])
LEVELS = {"levels": ["Low", "Middle", "Fluent"], "cuts": [{"cuts": [450, 520]}]}
RULES = [
    {"rule": "Every"},
    {"rule": "Either", "need": "any", "measures": DOMAINS[:2]},
    {"rule": "On balance", "measures": ["Overall"]},
    {"rule": "Mixed", "measures": ["Overall"]},
    {"rule": "Mixed", "need": "2", "level": "Middle"},
]


@pytest.fixture(scope="module")
def large():
    return simulate_domains(6000)


@pytest.fixture(scope="module")
def decided(large):
    return large.analyse(LEVELS | {"rules": RULES}, method="mirt")


def on_fit(result, test):
    reporter = Reporter.from_arrays(result.arrays)
    return score(reporter, test.responses, {}, np.random.default_rng(0), no_progress)


def meets(scores):
    """The four rules, from the scale scores of the domains and then the composite."""
    fluent = scores >= 520
    mixed = fluent[:, 3] & ((scores[:, :3] >= 450).sum(axis=1) >= 2)
    return np.column_stack(
        [fluent[:, :3].all(axis=1), fluent[:, :2].any(axis=1), fluent[:, 3], mixed]
    )


def true_scores(test):
    return (500 + 100 * np.column_stack([test.traits, test.traits.mean(axis=1)])).round()


def test_prmse_by_hand():
    # Two domains of two items, each with true and error variance 1. The traits correlate .5.
    covariance = np.kron([[1, 0.5], [0.5, 1]], np.ones((2, 2))) + np.eye(4)
    own, total, both = prmse(covariance, np.array([True, True, False, False]))
    assert (own, total) == pytest.approx((4 / 6, 6**2 / (4 * 16)))
    assert both == pytest.approx(np.array([4, 6]) @ np.linalg.inv([[6, 8], [8, 16]]) @ [4, 6] / 4)


def test_prmse_and_alpha_are_what_each_predictor_explains_of_the_true_subscore(large, decided):
    retests = [large.take(large.traits, seed).answers for seed in range(10, 70)]
    true_points = np.mean([answers[:, :12].sum(axis=1) for answers in retests], axis=0)
    own, total = large.answers[:, :12].sum(axis=1), large.answers.sum(axis=1)
    row = decided.tables["value"].iloc[0]
    for column, predictors in (("subscore", [own]), ("total", [total]), ("both", [own, total])):
        design = np.column_stack([np.ones(6000), *predictors])
        explained = 1 - np.linalg.lstsq(design, true_points)[1][0] / 6000 / true_points.var()
        assert row[f"prmse_{column}"] == pytest.approx(explained, abs=0.02)
    sem = own.std(ddof=1) * np.sqrt(1 - row["prmse_subscore"])
    assert decided.tables["ctt_se"]["Listening"].to_numpy() == pytest.approx(sem)


def test_augmented_scores_are_wainers(decided):
    eap, errors = (decided.tables[name].to_numpy() for name in ("uirt", "uirt_se"))
    rho = 1 / (1 + (errors**2).mean(axis=0) / eap.var(axis=0, ddof=1))
    unshrunk = (eap - eap.mean(axis=0)) / rho
    observed = np.cov(unshrunk.T)
    true = observed - np.diag(np.diag(observed) * (1 - rho))
    weights = true @ np.linalg.inv(observed)
    expected = eap.mean(axis=0) + unshrunk @ weights.T
    assert decided.tables["augmented"].to_numpy() == pytest.approx(expected)
    reliability = decided.tables["reliability"].query("method == 'augmented'")["reliability"]
    assert list(reliability) == pytest.approx(np.diag(weights @ true) / np.diag(true))


@pytest.mark.parametrize("method", METHODS)
def test_bands_cover_nine_true_scores_in_ten(large, method):
    reported = large.analyse(method=method).tables["reported"]
    for measure, truth in zip([*DOMAINS, "Overall"], true_scores(large).T, strict=True):
        covered = (reported[f"{measure}: low"] <= truth) & (truth <= reported[f"{measure}: high"])
        assert covered.mean() == pytest.approx(0.9, abs=0.02)


def test_reliability_within_a_narrow_group_is_its_squared_correlation_with_the_truth(large):
    noisy = large.traits.mean(axis=1) + np.random.default_rng(5).normal(0, 0.6, 6000)
    grade = np.where(noisy > 0, "1", "K")
    tables = large.analyse(by={"grade": grade}).tables
    assert len(tables["reliability_by_group"]) == 24
    for row in tables["reliability_by_group"].itertuples():
        rows = grade == row.group
        scores, truth = (
            tables[row.method][row.domain][rows],
            large.traits[rows, DOMAINS.index(row.domain)],
        )
        assert row.reliability == pytest.approx(np.corrcoef(scores, truth)[0, 1] ** 2, abs=0.05)


def test_the_four_kinds_of_rule_decide_from_the_reported_scores(decided):
    scores = decided.tables["reported"][[*DOMAINS, "Overall"]].to_numpy()
    assert ((decided.tables["decisions"] == "met").to_numpy() == meets(scores)).all()
    assert np.abs(scores[:, 3] - scores[:, :3].mean(axis=1)).max() <= 1
    types = decided.tables["decision_quality"].groupby("decision", sort=False)["type"].first()
    assert list(types[4:]) == ["conjunctive", "complementary", "compensatory", "mixed"]


def test_accuracy_and_consistency_match_the_truth_and_a_retest(large, decided):
    retest = on_fit(decided, large.take(large.traits, 9)).tables["decisions_by_method"]
    own, truth = decided.tables["decisions_by_method"], meets(true_scores(large))
    quality = decided.tables["decision_quality"].set_index(["decision", "method"])
    for place, rule in enumerate(decided.tables["decisions"]):
        for method in METHODS:
            row, column = quality.loc[rule, method], f"{rule}: {method}"
            assert row["accuracy"] == pytest.approx(
                ((own[column] == "met") == truth[:, place]).mean(), abs=0.015
            )
            assert row["consistency"] == pytest.approx(
                (own[column] == retest[column]).mean(), abs=0.015
            )
            assert row["decided_differently"] == (own[column] != own[f"{rule}: mirt"]).sum()
    levels = decided.tables["reported"]["Reading: level"]
    true_levels = np.array(LEVELS["levels"])[np.digitize(true_scores(large)[:, 1], [450, 520])]
    assert quality.loc["Reading", "mirt"]["accuracy"] == pytest.approx(
        (levels == true_levels).mean(), abs=0.015
    )


def test_cuts_and_weights_vary_by_grade():
    grade = np.array(["K", "1", "2"] * 200)
    in_k = {"variable": "grade", "values": ["k"]}
    standards = {
        "composites": [
            {"name": "Oral", "weights": {"listening": 3, "reading": 1}, **in_k},
            {"name": "oral", "weights": {"Writing": 1}},
        ],
        "cuts": [{"cuts": [400], **in_k}, {"cuts": [550], "variable": "grade", "values": ["1"]}],
        "rules": [{"rule": "Exit", "measures": ["oral"]}],
    }
    result = simulate_domains().analyse(standards, variables={"grade": grade})
    reported, k = result.tables["reported"], grade == "K"
    assert (reported["Oral"] - (3 * reported["Listening"] + reported["Reading"]) / 4)[
        k
    ].abs().max() <= 1
    assert (reported["Oral"] == reported["Writing"])[~k].all()
    expected = np.where(reported["Oral"] >= np.where(k, 400, 550), "met", "not met")
    assert (
        result.tables["decisions"]["Exit"] == np.where(grade == "2", "not decided", expected)
    ).all()
    assert any("no cuts" in caveat and "200 examinees" in caveat for caveat in result.caveats)


def test_an_examinee_without_answers_in_a_domain_is_not_assessed_there():
    test = simulate_domains()
    test.answers[:2, :12] = test.answers[2] = -1
    test.answers[0, 12:], test.answers[1, 12:] = 0, [1] * 12 + [3] * 6
    tables = test.analyse(LEVELS | {"rules": RULES[:2]}).tables
    for method in METHODS:
        assert tables[method][:3].isna().to_numpy().tolist() == [[True, False, False]] * 2 + [
            [True] * 3
        ]
    assert tables["reported"]["Overall"][:3].isna().all()
    assert list(tables["reported"].loc[0, ["Listening: level", "note"]]) == [
        "not assessed",
        "not assessed in Listening",
    ]
    assert tables["decisions"][:3].to_numpy().tolist() == [
        ["not met", "not decided"],
        ["not decided", "met"],
        ["not decided", "not decided"],
    ]


def test_domains_that_correlate_one_are_not_separable():
    result = simulate_domains(3000, (20, 20), (1, 1), correlation=1).analyse()
    assert result.tables["latent_correlations"]["correlation"].item() > 0.98
    assert set(result.tables["value"]["verdict"]) == {"adds nothing to the total"}
    assert any("Not separable" in note and "Overall" in note for note in result.caveats)
    assert result.tables["reported"]["Overall"].notna().all()


def test_distinct_reliable_domains_need_no_borrowing():
    result = simulate_domains(1000, (30, 30), (1, 1), correlation=0.4).analyse()
    assert result.summary["recommended"] == "uirt"
    assert set(result.tables["value"]["verdict"]) == {"worth reporting"}
    assert not result.tables["measures"]["borrows"].any()


@pytest.mark.parametrize("model", ["gpcm", "graded", "rasch"])
def test_eight_short_domains_are_fitted(model):
    test = simulate_domains(1500, (2, 3, 4, 5, 3, 4, 5, 6), (3, 1, 2, 1, 2, 1, 1, 1))
    result = test.analyse(model=model)
    assert result.tables["latent_correlations"]["correlation"].mean() == pytest.approx(
        0.7, abs=0.04
    )
    assert result.summary["recommended"] == "mirt"


@pytest.mark.parametrize("model", ["gpcm", "graded", "rasch"])
def test_a_class_of_thirty_with_a_constant_item_and_a_domain_of_noise(model):
    test = simulate_domains(30)
    test.answers[:, 0] = 1
    test.answers[:, 12:24] = np.random.default_rng(2).integers(0, 2, (30, 12))
    result = test.analyse(LEVELS, model=model)
    assert result.tables["reported"].notna().all().all()
    assert (result.tables["ctt"]["Listening"] == test.answers[:, :12].sum(axis=1)).all()
    assert any("same score" in note and "Q1" in note for note in result.caveats)
    assert any("optimistic" in note for note in result.caveats)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([np.s_[:, 1:12]], "Listening has 1 item on which scores vary"),
        ([np.s_[10:, :12]], "10 examinees took Listening"),
        ([np.s_[:300, :12], np.s_[300:, 12:24]], "0 examinees took both Listening and Reading"),
    ],
)
def test_a_design_that_cannot_be_fitted_is_refused(cells, message):
    test = simulate_domains()
    for each in cells:
        test.answers[each] = -1
    with pytest.raises(InputError, match=message):
        test.analyse()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cuts": [{"cuts": [12, 18]}]}, "Cuts are scale scores"),
        ({"cuts": [{"cuts": [550, 450]}]}, "must rise"),
        (LEVELS | {"cuts": [{"cuts": [500]}]}, "3 levels need 2"),
        ({"cuts": [{"cuts": [500]}] * 2}, "two rows of cuts"),
        ({"rules": [{"rule": "Exit"}]}, "needs cuts"),
        (LEVELS | {"rules": [{"rule": "Exit", "need": "4"}]}, "4 of 3 measures"),
        (LEVELS | {"rules": [{"rule": "Exit", "level": "Top"}]}, "no level to reach called Top"),
        ({"composites": [{"name": "reading", "weights": {"Reading": 1}}]}, "is a domain"),
        ({"composites": [{"name": "All", "weights": {"Maths": 1}}]}, "no domain called Maths"),
        ({"scales": [{"mean": 0, "sd": 1}]}, "more decimals"),
        ({"scales": [{"lowest": 600}]}, "a mean between"),
    ],
)
def test_standards_that_cannot_be_applied_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        Standards.read(DOMAINS, given)


def test_twice_running_by_hand():
    years = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1], [-1, 1, 0], [-1, 0, 1], [1, 1, -1]]).T
    assert list(outcome_running(list(years), 2)) == [1, 0, 1, -1, 0, 1]
    assert chance_running([np.array([0.5])] * 3, 2) == pytest.approx(3 / 8)
