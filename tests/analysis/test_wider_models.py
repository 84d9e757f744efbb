import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, multivariate_normal

from analysis.cdm.calibration import Options, calibrate
from analysis.cdm.simulate import simulate_responses, simulate_skills
from analysis.evaluation.classification import tetrachoric
from analysis.evaluation.fitted import Fitted
from analysis.evaluation.m2 import m2
from tests.data import simulate


def fit(test, **options):
    return calibrate(test.responses, test.qmatrix, Options(**options), np.random.default_rng(1))


def with_steps(test, items, rng):
    """A second step on some items, which masters pass 80% of the time and others 30%."""
    for item in items:
        masters = test.skills[:, test.qmatrix.entries[item] > 0].all(axis=1)
        test.answers[:, item] *= 1 + (rng.random(len(masters)) < 0.3 + 0.5 * masters)
    return test


def test_sequential_steps_are_recovered(cli):
    test = with_steps(simulate(5000, 15), [0, 1], np.random.default_rng(0))
    run = cli("calibration", responses=test.table, qmatrix=test.q_table)
    items = run.table("items")[["non_masters", "masters"]]
    assert list(items.loc["Q1 (score 1)"]) == pytest.approx(
        [test.guess[0], 1 - test.slip[0]], abs=0.04
    )
    assert list(items.loc["Q2 (score 2)"]) == pytest.approx([0.3, 0.8], abs=0.07)
    assert "partial credit" in cli("fusion", responses=test.table, qmatrix=test.q_table).error


def test_a_weight_of_two_is_the_examinee_twice():
    test, twice = simulate(900), simulate(900)
    weights = np.where(np.arange(900) < 300, 2.0, 1.0)
    twice.answers = np.vstack([test.answers, test.answers[:300]])
    weighted = fit(test, weights=weights)
    assert weighted.estimate.success == pytest.approx(fit(twice).estimate.success, abs=2e-3)
    assert weighted.setup.design_effect == pytest.approx(1.125)


@pytest.mark.parametrize("structure", ["saturated", "higher-order", "loglinear"])
def test_groups_share_items_and_get_their_own_rates(structure):
    test, rng = simulate(4000, 18), np.random.default_rng(5)
    second = np.arange(4000) % 2
    test.skills = simulate_skills(rng.normal(size=4000), np.outer(second, [2, 0, -1]), rng)
    test.answers = simulate_responses(test.skills, test.qmatrix.entries, test.guess, test.slip, rng)
    grouped, pooled = fit(test, groups=second, structure=structure), fit(test, structure=structure)
    rates = grouped.estimate.proportions @ grouped.structure.classes
    assert rates == pytest.approx(
        np.array([test.skills[second == n].mean(axis=0) for n in (0, 1)]), abs=0.03
    )
    assert grouped.parameters - pooled.parameters == pooled.structure.parameter_count
    assert grouped.estimate.deviance < pooled.estimate.deviance - 100


def test_a_loglinear_structure_lies_between_independence_and_saturation():
    test = simulate(1500, 20, 4)
    fits = [fit(test, structure=name) for name in ("saturated", "loglinear", "independent")]
    assert [each.structure.parameter_count for each in fits] == [15, 10, 4]
    assert [each.estimate.deviance for each in fits] == sorted(
        each.estimate.deviance for each in fits
    )


@pytest.mark.parametrize("case", ["complete", "missing", "steps"])
def test_m2_is_chi_square_when_the_model_is_true(case):
    p_values = []
    for seed in range(40):
        test, rng = simulate(1000, 10, 2, seed=seed), np.random.default_rng(seed + 100)
        if case == "steps":
            with_steps(test, [0, 3, 7], rng)
        if case == "missing":
            test.answers[rng.random(test.answers.shape) < 0.1] = -1
            test.answers[:500, 8], test.answers[500:, 9] = -1, -1
        p_values.append(m2(Fitted.of(fit(test, monotone=False, starts=1))).m2_p_value)
    assert kstest(p_values, "uniform").pvalue > 0.01


def test_the_tetrachoric_inverts_the_bivariate_normal():
    both = multivariate_normal(cov=[[1, 0.6], [0.6, 1]], seed=0).cdf([0.5244005, -0.8416212])
    assert tetrachoric(both, 0.7, 0.2) == pytest.approx(0.6, abs=1e-3)


def test_a_class_of_thirty_is_not_diagnosed_with_false_certainty():
    sure = {"auto": [], "none": []}
    for seed in range(12):
        test = simulate(30, 15, seed=seed)
        for prior, outcomes in sure.items():
            mastery = fit(test, prior=prior).diagnoses.mastery
            outcomes += list(((mastery > 0.5) == test.skills)[abs(mastery - 0.5) > 0.49])
    assert np.mean(sure["auto"]) > 0.985 > np.mean(sure["none"])


def test_accuracy_consistency_and_reliability_match_a_simulated_retest(cli):
    test, again = simulate(6000, 12), simulate(6000, 12)
    again.answers = simulate_responses(
        test.skills, test.qmatrix.entries, test.guess, test.slip, np.random.default_rng(9)
    )
    table = test.table.assign(
        exam=test.skills.sum(axis=1) + np.random.default_rng(1).normal(size=6000)
    )
    first, second = (
        cli("calibration", responses=each, qmatrix=test.q_table) for each in (table, again.table)
    )
    run = cli("fit", "cuts=0.3,0.7", "criterion=exam", parents=[first])
    skills, (one, two) = (
        run.table("skills"),
        (each.table("mastery").to_numpy() for each in (first, second)),
    )
    decided = abs(one - 0.5) > 0.2
    right = (((one > 0.5) == test.skills) & decided).sum(axis=0) / decided.sum(axis=0)
    assert list(skills["accuracy_at_cuts"]) == pytest.approx(right, abs=0.015)
    repeated = np.digitize(one, [0.3, 0.7]) == np.digitize(two, [0.3, 0.7])
    assert list(skills["consistency_at_cuts"]) == pytest.approx(repeated.mean(axis=0), abs=0.03)
    assert skills["reliability"].between(0.85, 1).all()
    assert run.table("criterion")["correlation"]["s1"] == pytest.approx(
        np.corrcoef(table["exam"], one[:, 0])[0, 1], abs=1e-4
    )
    assert (run.summary["fit"], set(skills["verdict"])) == ("good", {"report"})


def test_the_verdict_names_a_copied_item_and_a_wrong_qmatrix_fits_poorly(cli):
    test = simulate(2000, 15)
    test.answers[:, 14] = test.answers[:, 13]
    run = cli("fit", parents=[cli("calibration", responses=test.table, qmatrix=test.q_table)])
    assert run.table("pairs")["flagged"].iloc[-1]
    assert "go together: Q14 with Q15" in run.summary["findings"][-1]
    assert any("Q14 with Q15" in caveat for caveat in run.summary["caveats"])
    shuffled = test.q_table.assign(item=np.roll(test.qmatrix.items, 4))
    wrong = cli(
        "calibration", "structure=independent", "model=dina", responses=test.table, qmatrix=shuffled
    )
    assert cli("fit", parents=[wrong]).summary["fit"] == "poor"


@pytest.mark.parametrize(
    "options",
    [
        ["structure=hierarchy", "hierarchy=s1>s2"],
        ["structure=loglinear", "model=rrum", "group=sex"],
        ["structure=higher-order", "weights=w", "rules=Q8:dina,Q9:llm"],
        ["structure=independent", "prior=none", "monotone=false", "model=acdm"],
    ],
)
@pytest.mark.parametrize("examinees", [12, 600])
def test_every_statistic_works_with_every_option_or_says_why(cli, options, examinees):
    test = with_steps(simulate(examinees), [2], np.random.default_rng(0))
    table = test.table.astype(str).assign(
        sex=["f", "m"] * (examinees // 2), w=np.linspace(1, 3, examinees)
    )
    table.loc[::2, "Q11"], table.loc[1::2, "Q10"] = "", ""
    fitted = cli("calibration", "blank=missing", *options, responses=table, qmatrix=test.q_table)
    for run in (fitted, cli("fit", parents=[fitted]), cli("comparison", parents=[fitted, fitted])):
        text = " ".join(run.summary["findings"] + run.summary["caveats"])
        assert not re.search(r"\bnan\b", text)
        assert None not in run.summary.values() or "not available" in text
        for path in set(run.folder.glob("*.csv")) - {run.folder / "mastery.csv"}:
            rows = pd.read_csv(path)
            numbers = rows.select_dtypes("number").drop(
                columns=["note", "suggested"], errors="ignore"
            )
            gaps = numbers.isna().any(axis=1)
            assert not gaps.any() or rows["note"][gaps].notna().all(), path.name
            assert not np.isinf(numbers.to_numpy(float)).any()


def test_a_hierarchy_with_a_loop_or_an_unknown_skill_is_refused(cli):
    files = {"responses": simulate().table, "qmatrix": simulate().q_table}
    assert "loop" in cli("calibration", "hierarchy=s1>s2>s1", **files).error
    assert "names s9" in cli("calibration", "hierarchy=s1>s9", **files).error
    assert "which skills come before" in cli("calibration", "structure=hierarchy", **files).error
