import itertools

import numpy as np
import pytest

from analysis.cdm.qmatrix import QMatrix
from analysis.qmatrices.agreement import agreement, compare_codings
from analysis.qmatrices.checks import check
from analysis.qmatrices.design import try_design
from tests.data import simulate


def matrix(rows):
    entries = np.array([list(map(int, row)) for row in rows.split()], np.int8)
    return QMatrix(
        [f"Q{n + 1}" for n in range(len(entries))], list("abcd")[: entries.shape[1]], entries
    )


def faults(rows):
    return {found.name: found.text for found in check(matrix(rows)) if found.level != "passed"}


def test_the_checks_name_the_items_and_skills():
    assert faults("10 01 10 01 10 01") == {}
    assert faults("10 00 10 10") == {"items": "No skill yet: Q2.", "skills": "No item yet: b."}
    assert "Fewer than three items need b" in faults("10 10 10 01 01")["thin"]
    assert "a and b" in faults("110 110 110 001 001 001")["twins"]
    found = faults("10 10 10 11 11 11")
    assert set(found) == {"dina", "profiles"}
    assert "having b looks like having no skill" in found["profiles"]
    assert "the same items need a and b" in faults("10 01 11 11 11")["dina"]


def test_the_general_condition_agrees_with_trying_every_assignment():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(60):
        entries = (rng.integers(1, 8, (7, 1)) >> np.arange(3) & 1) * (rng.random((7, 3)) < 0.9)
        if not (entries.any(axis=0).all() and entries.any(axis=1).all()):
            continue
        holds = any(
            entries[order[:6], [0, 1, 2] * 2].all() and entries[order[6]].all()
            for order in itertools.permutations(range(7))
        )
        assert (
            "general" not in faults(" ".join("".join(map(str, row)) for row in entries))
        ) == holds
        verdicts.append(holds)
    assert len(set(verdicts)) == 2


def test_kappas_match_a_table_worked_by_hand():
    # Both yes 20, only the first 5, only the second 10, both no 15.
    found = agreement(np.repeat([[1.0, 1, 0, 0], [1, 0, 1, 0]], [20, 5, 10, 15], axis=1))
    expected = (0.7, (0.7 - 0.5) / 0.5, (0.7 - 0.505) / 0.495)
    assert (found["agreement"], found["cohen_kappa"], found["fleiss_kappa"]) == pytest.approx(
        expected
    )
    assert "do not vary" in agreement(np.ones((3, 4)))["note"]


@pytest.mark.parametrize(("threshold", "first"), [(0.3, [1, 1]), (0.5, [1, 0])])
def test_the_consensus_counts_only_those_who_coded_an_item(threshold, first):
    codings = {"A": matrix("11 01 10"), "B": matrix("10 00 10"), "C": matrix("10 00 10")}
    result = compare_codings(codings, matrix("00 00 00 11"), threshold)
    assert result.tables["consensus"][["a", "b"]].to_numpy().tolist() == [
        first,
        [0, 1],
        [1, 0],
        [1, 1],
    ]
    assert result.tables["disputed"][["item", "skill", "yes", "no"]].to_numpy().tolist() == [
        ["Q1", "b", "A", "B, C"]
    ]


def test_a_design_check_finds_the_thin_skill_and_its_two_accuracies_meet():
    q = matrix("100 010 " * 7 + "001 001 101")
    result = try_design(q, 4000, "medium", np.random.default_rng(0))
    skills = result.tables["skills"].set_index("skill")
    assert skills["accuracy"].idxmin() == result.summary["most_helpful_item"] == "c"
    assert skills["accuracy"].to_numpy() == pytest.approx(
        skills["with_known_parameters"], abs=0.025
    )


@pytest.mark.parametrize("options", [(), ("method=pvaf", "iterate=true"), ("method=wald",)])
def test_each_method_mends_planted_errors(cli, options):
    test = simulate(4000, 18, power=99)
    truth = test.qmatrix.entries.copy()
    test.qmatrix.entries[0, 1] = 1
    several = np.flatnonzero(truth.sum(axis=1) == 2)[0]
    test.qmatrix.entries[several, truth[several].argmax()] = 0
    run = cli(
        "q-validation",
        *options,
        parents=[cli("calibration", responses=test.table, qmatrix=test.q_table)],
    )
    assert run.table("suggested_qmatrix").to_numpy().tolist() == truth.tolist()
    assert run.summary["suggestions"] == 2
