import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from analysis.mixtures.candidates import Candidates
from analysis.mixtures.choices import BETWEEN, NOT_ASSESSED, Advice, Choices
from analysis.mixtures.membership import counts_by
from analysis.mixtures.models import Mixture
from analysis.mixtures.naming import propose_names
from analysis.mixtures.search import Options, search
from analysis.mixtures.simulate import simulate
from analysis.mixtures.tables import classify, describe
from analysis.result import EXAMINEE
from analysis.types import InputError

SCORES = simulate(400, np.random.default_rng(5))[0]
SCORES.iloc[0] = np.nan
SCORES.iloc[1:4, 1] = np.nan
SCORES.iloc[4, 1:] = np.nan
DECISIONS = pd.Series(np.where(SCORES["fluency"] > 0, "Pass", "Fail"))[1:]


@pytest.fixture(scope="module")
def found():
    return search(SCORES, Options(9), np.random.default_rng(1))


def test_everyone_has_a_row_and_partial_scores_are_used_and_said_to_be(found):
    result = describe(found, SCORES)
    table, z = result.tables["membership"], result.tables["z_scores"]
    assert table.index.name == z.index.name == EXAMINEE
    assert table.index.equals(SCORES.index)
    assert table.loc[0, ["profile", "nearest", "note"]].tolist() == [NOT_ASSESSED, "", "No scores."]
    assert table["group"].isna().tolist() == [True] + [False] * 399
    assert table["note"][1] == "Classified without grammar."
    assert "4 examinees had only some scores" in " ".join(result.caveats)
    assert z["fluency"][5:].agg(["mean", "std"]).tolist() == pytest.approx([0, 1])
    mixture, has = found.mixture(found.pick()), [0, 2, 3]
    joint = [
        share * multivariate_normal(mean[has], spread[has][:, has]).pdf(z.iloc[1, has].tolist())
        for share, mean, spread in zip(*vars(mixture).values(), strict=True)
    ]
    assert table.filter(like="probability_").loc[1].tolist() == pytest.approx(joint / sum(joint))
    assert json.loads(json.dumps(result.summary))["fitted"] == 395


def test_the_threshold_decides_who_is_between_profiles(found):
    for threshold in (0.05, 0.3):
        result = describe(found, SCORES, Choices(7, "EII", threshold))
        table, names = result.tables["membership"][1:], result.tables["profiles"]["profile"]
        order = (-table.filter(like="probability_").to_numpy()).argsort(axis=1)
        between = table["uncertainty"] > threshold
        assert 0 < between.sum() == result.summary["between"]
        assert table["profile"].tolist() == table["nearest"].mask(between, BETWEEN).tolist()
        assert table["nearest"].tolist() == names[order[:, 0]].tolist()
        assert table["second"].tolist() == names[order[:, 1]].tolist()
        assert result.tables["profiles"]["level"].is_monotonic_increasing
        assert "You picked 7 groups under EII" in result.findings[1]


def test_a_stored_solution_gives_one_examinee_the_same_result_as_a_batch(found):
    choices = Choices(9, "VEV", 0.1, {2: "Grammar first"}, [Advice("Read.", profile=2)])
    result, file = describe(found, SCORES, choices), io.BytesIO()
    np.savez(file, **result.arrays)
    with np.load(io.BytesIO(file.getvalue()), allow_pickle=False) as arrays:
        stored, chosen = Candidates.from_arrays(arrays), Choices.from_arrays(arrays)
    pd.testing.assert_frame_equal(
        describe(stored, SCORES, chosen).tables["candidates"], result.tables["candidates"]
    )
    for row in range(12):
        one = SCORES.loc[[row]].iloc[:, ::-1].rename(columns=str.upper).assign(extra="x")
        alone = classify(stored, one, chosen).tables["membership"]
        pd.testing.assert_frame_equal(
            alone, result.tables["membership"].loc[[row]], check_exact=True
        )


def test_advice_follows_the_profile_and_the_decision(found):
    advice = [
        Advice("Work on grammar.", "Grammar 1", 2),
        Advice("Retake in spring.", "Speaking 2", 2, "fail"),
        Advice("Well done.", decision="PASS"),
        Advice("See an adviser.", profile=BETWEEN),
        Advice("Unused.", decision="provisional"),
    ]
    choices = Choices(4, threshold=0.01, names={2: "Grammar first"}, advice=advice)
    result = describe(found, SCORES, choices, DECISIONS[::-1])
    given = result.tables["membership"].groupby(["profile", "decision"])[["advice", "courses"]]
    assert (given.nunique() == 1).all(axis=None)
    texts = given.first()
    assert texts.loc["Grammar first", "Fail"].tolist() == [
        "Work on grammar. Retake in spring.",
        "Grammar 1; Speaking 2",
    ]
    assert texts["advice"]["Grammar first", "Pass"] == "Work on grammar. Well done."
    assert texts["advice"][BETWEEN, "Fail"] == "See an adviser."
    assert texts["advice"][NOT_ASSESSED, ""] == ""
    assert "decision provisional" in result.caveats[-1]
    counts = result.tables["by_decision"].set_index(["profile", "decision"])["examinees"]
    assert counts.sum() == 400
    assert counts["Grammar first", "Fail"] == given.size()["Grammar first", "Fail"]


def test_counts_by_a_variable_account_for_everyone():
    membership = pd.DataFrame(
        {"group": pd.array([2, 1, 1, None, 1]), "profile": ["B", "A", BETWEEN, NOT_ASSESSED, "A"]}
    )
    table = counts_by(membership, pd.Series({4: "Thai", 1: "thai ", 0: "Urdu", 2: "Thai", 9: "x"}))
    assert table["profile"].unique().tolist() == ["A", "B", BETWEEN, NOT_ASSESSED]
    assert table["value"][:3].tolist() == ["Thai", "Urdu", "(no value)"]
    assert table["examinees"].tolist() == [2, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1]
    assert table.loc[0, ["share_of_profile", "share_of_value"]].tolist() == [1, 2 / 3]


def test_proposed_names_give_level_and_shape_and_never_repeat():
    means = np.array([[-1.5, -1.5, -1.5], [0, 0, 0], [0, 0, 0], [0, 0, 0], [1, -0.2, 1], [1, 1, 2]])
    covariances = np.array([np.eye(3) * 0.3] * 6)
    covariances[2, 0, 0], covariances[3] = 0.001, covariances[3] + 0.8
    mixture = Mixture(np.full(6, 1 / 6), means, covariances)
    scores = ["fluency", "grammar", "pronunciation"]
    assert propose_names(mixture, scores, 600) == [
        "Low",
        "Average",
        "Average, closely alike in fluency",
        "Mixed levels",
        "Above average, weakest in grammar",
        "High, strongest in pronunciation",
    ]
    assert propose_names(mixture, scores, 6)[5] == "High"


def test_scores_unlike_every_profile_are_marked(found):
    new = pd.DataFrame([[2, 2, -2, -2], [-1.2] * 4, [99] * 4], columns=SCORES.columns)
    result = classify(found, new)
    assert result.tables["membership"]["atypical"].tolist() == [True, False, True]
    assert "2 examinees are unlike every profile" in " ".join(result.caveats)


@pytest.mark.parametrize(
    ("scores", "choices", "message"),
    [
        (SCORES, Choices(12), "did not include"),
        (SCORES, Choices(threshold=30), "from 0 to 1"),
        (SCORES, Choices(3, names={4: "Top"}), "group 4"),
        (SCORES, Choices(3, advice=[Advice("Read.", profile=0)]), "group 0"),
        (SCORES, Choices(names={1: "Top", 2: "top"}), "top is taken"),
        (SCORES, Choices(names={1: BETWEEN}), "is taken"),
        (SCORES.drop(columns="grammar"), Choices(), "lack grammar"),
        (SCORES.iloc[[5, 5]], Choices(), "more than one row"),
        (SCORES[:0], Choices(), "no examinees"),
    ],
)
def test_bad_choices_and_new_scores_are_refused(found, scores, choices, message):
    with pytest.raises(InputError, match=message):
        classify(found, scores, choices)
