import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.mcmc.diagnostics import mixing
from analysis.raters.calibration import Options, calibrate
from analysis.raters.decisions import Standard
from analysis.raters.design import encode, find_facets
from analysis.raters.ratings import Ratings, apply_filters
from analysis.raters.rubric import Rubric, Subscale
from analysis.raters.scoring import score
from analysis.raters.simulate import DEPENDENCE, LOADING, SLOPE, simulate
from analysis.raters.tables import describe
from analysis.types import InputError

STANDARD = Standard((9.0, 11.0))
SCALE = (1.0, 2.0, 3.0, 4.0)
RUBRIC = Rubric(
    (
        Subscale("s1", SCALE, 2.0, ("poor", "fair", "good", "strong")),
        Subscale("s2", SCALE),
        Subscale("s3", SCALE),
    )
)


def rng():
    return np.random.default_rng(1)


def rated(*rows, rubric=RUBRIC):
    """Rows of examinee, rater, score and, if given, attempt."""
    frame = pd.DataFrame(
        [(*row, 1)[:4] for row in rows], columns=["examinee", "rater", "score", "attempt"]
    )
    frame = frame.assign(task="", subscale="s1", anonymous=False)
    return Ratings(frame, np.arange(frame["examinee"].max() + 1), rubric)


@pytest.fixture(scope="module")
def truth():
    """Examinees from 300 on, and the rater R7, are kept out of the calibration."""
    simulated = simulate(np.random.default_rng(4), 600, raters=7, subscales=3)
    frame = simulated.ratings.frame
    frame = frame[
        (frame["examinee"] != 0) & ((frame["examinee"] != 1) | (frame["subscale"] != "s2"))
    ]
    return replace(simulated, ratings=Ratings(frame, np.arange(600), RUBRIC))


@pytest.fixture(scope="module")
def fit(truth):
    frame = truth.ratings.frame
    return calibrate(
        Ratings(frame[frame["rater"] != "R7"], np.arange(300), RUBRIC), Options(), rng()
    )


@pytest.fixture(scope="module")
def result(fit):
    return describe(fit, STANDARD)


@pytest.fixture(scope="module")
def stored(result):
    file = io.BytesIO()
    np.savez(file, **result.arrays)
    return dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))


def test_simulated_parameters_are_recovered(truth, result):
    assert json.loads(json.dumps(result.summary, allow_nan=False))["converged"]
    table = result.tables["parameters"]
    severities = truth.severities[:6]
    for kind, true in {
        "slope": SLOPE,
        "loading": LOADING,
        "dependence": DEPENDENCE,
        "severity": severities - severities.mean(),
        "threshold": np.tile(truth.thresholds, 3) + severities.mean(),
    }.items():
        rows = table[table["parameter"] == kind]
        assert len(rows) >= 3
        assert (abs(rows["mean"] - true) < 3.5 * rows["sd"]).all(), kind
    assert result.arrays["draws"].shape[2] == len(result.arrays["names"]) == len(table)
    assert result.tables["raters"]["infit"].between(0.8, 1.2).all()


def test_no_examinee_vanishes_and_the_unrated_say_why(result):
    tables = result.tables
    for name in ("scores", "reported", "summed", "overall", "totals", "decisions", "examinees"):
        assert tables[name].index.name == "examinee"
        assert list(tables[name].index) == list(range(300))
    assert list(tables["examinees"]["note"][:3]) == [
        "not assessed: no ratings",
        "not assessed on s2",
        "",
    ]
    assert tables["scores"][:2].isna().to_numpy().tolist() == [[True] * 3, [False, True, False]]
    assert tables["reported"]["Total"][:2].isna().all()
    assert list(tables["decisions"]["decision"][:2]) == ["", ""]


def test_reported_scores_are_on_the_rubric_and_their_intervals_cover(truth, fit, result):
    reported, measures = (
        result.tables["reported"][2:],
        result.tables["measures"].set_index("measure"),
    )
    assert measures["maximum"].to_dict() == {"s1": 4, "s2": 4, "s3": 4, "Total": 16}
    true = {f"s{n + 1}": fit.frozen.fair_rating(n, truth.abilities[2:300, n]) for n in range(3)}
    true["Total"] = 2 * true["s1"] + true["s2"] + true["s3"]
    for name, values in true.items():
        covered = (reported[f"{name}: low"] < values) & (values < reported[f"{name}: high"])
        assert 0.85 < covered.mean() < 0.95
    assert set(reported["s1: level"][reported["s1"].between(2.51, 3.49)]) == {"good"}
    right = STANDARD.decide(pd.Series(true["Total"], reported.index)) == reported["Total: level"]
    assert result.tables["decisions"]["probability"].mean() == pytest.approx(right.mean(), abs=0.05)


def test_decisions_that_rest_on_raters_move_the_way_of_their_severity(result):
    listed, decisions = result.tables["rater_dependent"], result.tables["decisions"]
    assert list(listed.index) == list(decisions.index[decisions["depends_on_raters"]])
    assert 10 < len(listed) == result.summary["rater_dependent"]
    rank = listed.filter(like="decision").map(STANDARD.decisions.index)
    other = rank["own_raters_decision"].where(
        lambda own: own != rank["decision"], rank["summed_decision"]
    )
    assert (np.sign(other - rank["decision"]) == np.sign(listed["rater_effect"])).all()
    severity = result.tables["raters"].set_index("rater")["severity"]
    panels = listed["raters"].str.findall(r"R\d").map(lambda names: severity[names].mean())
    assert panels.corr(listed["rater_effect"]) < -0.95


def test_a_total_on_a_cut_reaches_it():
    totals = pd.Series([8.99, 8.996, 11, np.nan])
    assert list(STANDARD.decide(totals)) == ["fail", "provisional", "pass", ""]


@pytest.mark.parametrize(
    ("standard", "message"),
    [
        (Standard((2.5,)), "runs from 4 to 16"),
        (Standard((11, 9)), "from the lowest to the highest"),
        (Standard((6, 9, 11)), "name 4 decisions"),
        (Standard((9,), ("ok", "OK")), "name of its own"),
    ],
)
def test_unusable_cuts_are_refused(standard, message):
    with pytest.raises(InputError, match=message):
        standard.check(RUBRIC)


def test_chains_that_disagree_give_diagnostics_only(fit, truth):
    values = fit.sample.values + np.arange(4)[:, None, None]
    apart = describe(
        replace(fit, sample=replace(fit.sample, values=values, mixing=mixing(values))), STANDARD
    )
    assert "There are no scores" in apart.findings[1]
    assert set(apart.tables) == {"convergence", "priors"}
    with pytest.raises(InputError, match="no usable rater model"):
        score(apart.arrays, truth.ratings, STANDARD, rng())


def test_known_raters_give_one_result_alone_in_a_batch_and_in_the_calibration(
    truth, result, stored
):
    frame = truth.ratings.frame
    known = np.setdiff1d(np.arange(2, 300), frame["examinee"][frame["rater"] == "R7"])
    batch = score(
        stored, replace(truth.ratings, frame=frame.sample(frac=1, random_state=0)), STANDARD, rng()
    )
    alone = score(stored, replace(truth.ratings, examinees=known[:1]), STANDARD, rng())
    for other, rows in ((batch, known), (alone, known[:1])):
        for name in ("reported", "scores", "overall"):
            pd.testing.assert_frame_equal(
                other.tables[name].loc[rows], result.tables[name].loc[rows], rtol=1e-9
            )

    raters = batch.tables["raters"].set_index("rater")
    assert list(raters.index[raters["new"]]) == ["R7"]
    assert list(raters["severity"][:6]) == list(result.tables["raters"]["severity"])
    true = truth.severities[6] - truth.severities[:6].mean()
    assert raters["severity"]["R7"] == pytest.approx(true, abs=0.12)


def test_a_rater_who_guesses_is_flagged(truth, stored):
    frame = truth.ratings.frame.copy()
    guessed = frame["rater"] == "R2"
    frame.loc[guessed, "score"] = rng().choice(SCALE, guessed.sum())
    raters = score(stored, replace(truth.ratings, frame=frame), STANDARD, rng()).tables["raters"]
    assert raters.set_index("rater")["infit"].idxmax() == "R2"
    assert "erratic" in raters["flags"][1]


def test_agreement_and_use_of_categories_by_hand(stored):
    ratings = rated(
        (0, "R1", 1), (0, "R2", 1), (0, "R3", 3), (1, "R1", 2), (1, "R2", 3), (2, "New", 4)
    )
    with pytest.raises(InputError, match="does not know the task"):
        score(stored, ratings, STANDARD, rng())
    found = score(
        stored, replace(ratings, frame=ratings.frame.assign(task="TASK1")), STANDARD, rng()
    )
    raters = found.tables["raters"].set_index("rater")
    assert list(raters.loc["R1", ["pairs", "exact_agreement", "adjacent_agreement"]]) == [
        3,
        1 / 3,
        2 / 3,
    ]
    assert "no performance was rated twice" in raters["note"]["New"]
    assert (found.summary["exact_agreement"], found.summary["adjacent_agreement"]) == pytest.approx(
        (1 / 4, 2 / 4)
    )
    assert list(found.tables["categories"].query("rater == 'R2'")["share"]) == [0.5, 0, 0.5, 0]
    assert any("No examinee links New" in caveat for caveat in found.caveats)


def test_the_order_of_rows_does_not_reach_the_model(truth):
    frames = (
        truth.ratings.frame,
        truth.ratings.frame.astype({"rater": str}).sample(frac=1, random_state=0),
    )
    facets = [find_facets(frame) for frame in frames]
    assert facets[0] == facets[1]
    np.testing.assert_equal(*(vars(encode(frame, facets[0])[0]) for frame in frames))


def test_unconnected_raters_are_named():
    ratings = rated(
        *[(n, f"R{r}", 1 + (n + r) % 4) for n in range(4) for r in ((1, 2), (3, 4))[n // 2]]
    )
    message = r"subset 1: R1 and R2; subset 2: R3 and R4.*severity and ability cannot be told apart"
    with pytest.raises(InputError, match=message):
        calibrate(ratings, Options(), rng())


def test_unconnected_raters_are_fitted_on_request_with_a_caveat():
    ratings = simulate(rng(), 60, raters=2, subscales=1, tasks=1).ratings
    frame = ratings.frame
    raters = frame["rater"].astype(str) + np.where(frame["examinee"] < 30, "a", "b")
    ratings = replace(ratings, frame=frame.assign(rater=raters))
    found = describe(calibrate(ratings, Options(equal_subsets=True), rng()), Standard())
    assert found.summary["subsets"] == [["R1a", "R2a"], ["R1b", "R2b"]]
    assert any("assume that the subsets' examinees are equally able" in c for c in found.caveats)


def test_filters_say_whom_they_leave_out():
    common = [(n, rater, 2) for n in range(3) for rater in "AB"]
    ratings = rated(*common, (0, "C", 1), (3, "A", 2), (3, "D", 2), (4, "D", 3), (1, "B", 4, 2))
    kept = apply_filters(ratings, first_attempts=True, fewest_per_pair=3)
    assert list(kept.frame.index) == [0, 1, 2, 3, 4, 5, 9]
    assert kept.reasons[3] == "left out: rated only by rater pairs with fewer than 3 examinees"
    assert len(apply_filters(ratings, first_attempts=False).frame) == 11


def test_seven_people_three_raters_and_nine_categories_are_fitted_with_warnings():
    ratings = simulate(rng(), 7, raters=3, subscales=5, tasks=1, categories=9).ratings
    found = describe(calibrate(ratings, Options(), rng()), Standard())
    assert found.summary["provisional"]
    assert found.tables["scores"].notna().all(axis=None)
    assert all(any(words in c for c in found.caveats) for words in ("priors dominate", "too thin"))


def test_an_unused_score_a_constant_subscale_and_raters_without_names():
    ratings = simulate(rng(), 40, raters=2, subscales=2, tasks=1).ratings
    frame = ratings.frame.assign(anonymous=True)
    frame["score"] = frame["score"].replace(2, 3).where(frame["subscale"] == "s1", 4)
    found = describe(calibrate(replace(ratings, frame=frame), Options(), rng()), Standard())
    assert list(found.tables["thresholds"]["between"]) == ["1 | 3", "3 | 4"]
    assert any("Nobody was given 2 on s1" in caveat for caveat in found.caveats)
    assert list(found.tables["measures"]["reportable"]) == [True, False, True]
    reported = found.tables["reported"]
    assert reported["Total"].to_numpy() == pytest.approx(reported["s1"] + 4)
    assert found.tables["raters"]["severity"].isna().all()
    assert found.tables["raters"]["note"].str.contains("a position, not a person").all()
    later = score(found.arrays, ratings, Standard(), rng())
    assert any("never saw 2 on s1" in caveat for caveat in later.caveats)


def test_many_raters_report_progress_and_can_be_cancelled():
    ratings, steps = simulate(rng(), 1200, raters=300).ratings, []

    def cancel(share, step):
        steps.append(step)
        if len(steps) == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        calibrate(ratings, Options(), rng(), cancel)
    assert steps[-1] == "Finding a start"
    with pytest.raises(InputError, match="time limit"):
        calibrate(ratings, Options(time_limit=1e-6), rng())
