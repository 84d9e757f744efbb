import numpy as np
import pandas as pd
import pytest

from analysis.cdm.simulate import simulate_responses
from tests.data import simulate


def later(test, skills, seed=5):
    answers = simulate_responses(
        skills, test.qmatrix.entries, test.guess, test.slip, np.random.default_rng(seed)
    )
    return test.table.assign(**dict(zip(test.qmatrix.items, answers.T, strict=True)))


@pytest.mark.parametrize(
    ("kind", "examinees"), [("calibration", 120), ("calibration", 700), ("fusion", 400)]
)
def test_scoring_the_calibrations_own_examinees_gives_its_diagnoses(cli, kind, examinees):
    test = simulate(examinees)
    fit = cli(
        kind, *["time_limit=3"] * (kind == "fusion"), responses=test.table, qmatrix=test.q_table
    )
    scored = cli("scoring", parents=[fit], responses=test.table)
    pd.testing.assert_frame_equal(scored.table("mastery"), fit.table("mastery"), atol=2e-6)
    assert scored.summary["drifted"] == 0


def test_a_result_is_the_same_alone_and_in_a_batch(cli):
    test = simulate(600)
    table = test.table.assign(Q12=lambda t: 2 * t["Q12"]).astype({"Q1": "Int64", "Q2": "Int64"})
    table.loc[:299, ["Q1", "Q2"]] = None
    fit = cli("calibration", responses=table, qmatrix=test.q_table)
    new = (
        table.sample(40, random_state=0)
        .reset_index(drop=True)
        .astype(dict.fromkeys(test.qmatrix.items, "Int64"))
    )
    new.loc[:19, ["Q5", "Q6"]] = None  # a batch alone would take these for a booklet
    new.loc[1, ["Q10", "Q11", "Q12"]] = None
    new.loc[2, "Q12"] = 1  # a score that the calibration never saw
    new.loc[3, test.qmatrix.items] = None
    batch = cli("scoring", parents=[fit], responses=new[new.columns[::-1]].assign(Q99=1))
    assert "never saw some of the scores on Q12" in batch.out
    assert "does not have them: Q99" in batch.out
    assert batch.table("mastery").loc[new["id"][3]].isna().all()
    for row in (0, 1, 2, 25, 30):
        alone = cli("scoring", parents=[fit], responses=new[row : row + 1])
        for name in ("mastery", "profiles", "evidence"):
            own = alone.table(name).drop(columns="note", errors="ignore")
            pd.testing.assert_frame_equal(
                own, batch.table(name).loc[own.index, own.columns], check_dtype=False
            )
    assert "Q05" in cli("scoring", parents=[fit], responses=new.rename(columns={"Q5": "Q05"})).error
    assert (
        "Everyone left Q7 blank"
        in cli("scoring", parents=[fit], responses=new.assign(Q7=None)).error
    )


def test_growth_is_no_drift_and_is_measured_without_shrinkage(cli):
    test = simulate(2000, 18)
    fit = cli("calibration", responses=test.table, qmatrix=test.q_table)
    grown = test.skills.copy()
    grown[:, 0] |= np.random.default_rng(0).random(2000) < 0.6
    spring = cli(
        "scoring", "administration=Spring", parents=[fit], responses=later(test, grown)[:1900]
    )
    assert spring.summary["drifted"] == 0
    change = cli("change", parents=[spring, fit])
    skills, truth = change.table("skills"), 100 * (grown - test.skills)[:1900].mean(axis=0)
    assert ((skills["low"] < truth) & (truth < skills["high"])).all()
    gained = change.table("change")["s1: change"] == "likely gained"
    assert (grown - test.skills)[:1900, 0][gained].mean() > 0.8
    assert "100 examinees with a result only in" in change.out

    leaked = later(test, grown).assign(Q7=lambda t: t["Q7"] | (np.arange(2000) % 2))
    drift = cli("scoring", parents=[fit], responses=leaked).table("drift")
    assert list(drift.index[drift["flagged"]]) == ["Q7"]


def test_only_linked_calibrations_can_be_compared(cli):
    test = simulate(1500, 18)
    first = cli("calibration", responses=test.table, qmatrix=test.q_table)
    names = {f"Q{n}": f"N{n}" for n in range(7, 19)}
    second = {
        "responses": later(test, test.skills).rename(columns=names),
        "qmatrix": test.q_table.replace({"item": names}),
    }
    apart, linked = cli("calibration", **second), cli("calibration", parents=[first], **second)
    assert "separate calibrations" in cli("change", parents=[first, apart]).error
    assert (linked.summary["anchors"], linked.summary["parameters"]) == (
        6,
        apart.summary["parameters"] - 12,
    )
    old, new = (
        run.table("success_probabilities").loc["Q1":"Q6", "probability"] for run in (first, linked)
    )
    np.testing.assert_allclose(old, new)
    assert cli("change", parents=[first, linked]).table("skills")["points"].abs().max() < 4
    few = cli("calibration", "anchors=Q1,Q4,Q2", parents=[first], **second)
    assert list(cli("change", parents=[first, few]).table("skills").index) == ["s1"]
    assert "same model" in cli("calibration", "model=dina", parents=[first], **second).error


def test_an_id_with_another_name_is_another_examinee(cli):
    test = simulate(600)
    table = test.table.assign(name=[f"Ana Ruiz{n}" for n in range(600)])
    fit = cli("calibration", responses=table, qmatrix=test.q_table)
    names = ["RUIZ0, ana", "Ben Okafor", *table["name"][2:]]
    change = cli(
        "change", parents=[fit, cli("scoring", parents=[fit], responses=table.assign(name=names))]
    )
    assert (change.summary["examinees"], "name differs: 1 ID" in change.out) == (599, True)
    shifted = cli("scoring", parents=[fit], responses=table.assign(name=names[::-1]))
    assert "different people" in cli("change", parents=[fit, shifted]).error
