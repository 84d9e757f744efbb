import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from tests.data import simulate


@pytest.fixture
def test():
    return simulate(120)


def test_shuffling_rows_and_columns_changes_nobodys_result(cli, test):
    table = test.table.assign(group=["B", "A"] * 60)
    plain = cli("calibration", responses=table, qmatrix=test.q_table)
    shuffled = table.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    again = cli("calibration", responses=shuffled, qmatrix=test.q_table[::-1])
    assert (again.folder / "mastery.csv").read_bytes() == (
        plain.folder / "mastery.csv"
    ).read_bytes()
    assert list(plain.table("mastery").index) == list(table["id"])


def test_no_answers_means_not_assessed_and_never_the_prior(cli, test):
    table = test.table.astype(str)
    table.iloc[0, 1:] = ""
    table.loc[1, np.array(test.qmatrix.items)[test.qmatrix.entries[:, 0] == 1]] = ""
    run = cli("calibration", responses=table, qmatrix=test.q_table)
    assert run.table("mastery").isna().sum(axis=1)[:3].tolist() == [3, 1, 0]
    assert run.table("profiles")["profile"].iloc[1].startswith("?")
    assert (run.summary["examinees"], run.summary["assessed"]) == (120, 119)


@pytest.mark.parametrize("first", ["1", ""])
def test_a_constant_item_is_named_left_out_and_kept_in_the_total(cli, test, first):
    run = cli(
        "calibration", responses=test.table.assign(Q12=[first] + ["1"] * 119), qmatrix=test.q_table
    )
    assert any("every answer is right: Q12" in caveat for caveat in run.summary["caveats"])
    assert run.summary["items"] == 11
    assert run.table("profiles")["total"].iloc[5] == test.answers[5, :11].sum() + 1


def test_a_transposed_qmatrix_is_refused_with_an_offer(cli):
    for items, cause in ((40, "the limit is 16 skills"), (12, "columns of the Q-matrix are items")):
        test = simulate(100, items)
        turned = test.q_table.set_index("item").T.reset_index(names="skill")
        error = cli("calibration", responses=test.table, qmatrix=turned).error
        assert cause in error
        assert "--set transpose=true" in error
        assert (
            list(
                cli("calibration", "transpose=true", responses=test.table, qmatrix=turned).table(
                    "mastery"
                )
            )
            == test.qmatrix.skills
        )


def test_faults_in_the_qmatrix_are_named(cli, test):
    q = test.q_table
    for faulty, cause in (
        (q.replace("Q2", "Q02"), "Only in the responses: Q2. Only in the Q-matrix: Q02."),
        (q[:-1], "Only in the responses: Q12."),
        (q.assign(s4=0), "No item is marked for s4"),
        (q.assign(s1=[0, *q["s1"][1:]]), "No skill is marked for Q1"),
        (q.assign(s1=[2, *q["s1"][1:]]), "Row 2, column s1 has 2"),
        (q.rename(columns={"s2": "S1"}), "the skill S1 more than once"),
    ):
        error = cli("calibration", responses=test.table, qmatrix=faulty).error
        assert "qmatrix.csv: " in error
        assert cause in error


def test_rows_go_by_position_only_when_the_user_says_so(cli, test):
    bare = test.q_table.drop(columns="item")
    assert (
        "--set match_by_position=true"
        in cli("calibration", responses=test.table, qmatrix=bare).error
    )
    named = cli("calibration", responses=test.table, qmatrix=test.q_table).summary["deviance"]
    assert (
        cli("calibration", "match_by_position=true", responses=test.table, qmatrix=bare).summary[
            "deviance"
        ]
        == named
    )
    from_r = bare.set_axis(range(1, 13)).to_csv()
    assert cli("calibration", responses=test.table, qmatrix=from_r).summary["deviance"] == named


def test_bad_options_and_inputs_exit_with_2(cli, test, tmp_path):
    files = {"responses": test.table, "qmatrix": test.q_table}
    assert "no option monotnoe" in cli("calibration", "monotnoe=false", **files).error
    assert "not one of gdina" in cli("calibration", "model=rasch", **files).error
    assert "needs --input qmatrix" in cli("calibration", responses=test.table).error
    assert "no kind of run" in cli("magic").error
    assert (
        "absent.csv: No such file" in cli("item-analysis", responses=tmp_path / "absent.csv").error
    )
    assert cli("calibration", "monotone=no", "model=R-RUM", **files).summary["monotone"] is False


def test_a_run_replaces_an_earlier_one_and_nobody_elses_files(cli, test, tmp_path):
    first = cli("item-analysis", responses=test.table)
    assert cli("item-analysis", responses="id\n", out=first.folder).status == 2
    assert first.summary["examinees"] == 120
    cli("calibration", responses=test.table, qmatrix=test.q_table, out=first.folder)
    assert not (first.folder / "scores.csv").exists()
    (tmp_path / "responses.csv").write_text("mine")
    assert "would overwrite" in cli("item-analysis", responses=test.table, out=tmp_path).error
    assert (tmp_path / "responses.csv").read_text() == "mine"


def test_reports_come_from_a_run_folder_alone_and_keep_text_as_text(cli):
    test = simulate(260)
    names = ['#panic("x") *a* $b$ <i>', *(f"Zoë {n}" for n in range(259))]
    skills = "skill,description\nS1,Knows words\n"
    fitted = cli(
        "calibration", responses=test.table.assign(name=names), qmatrix=test.q_table, skills=skills
    )
    (fitted.folder.parent / "responses.csv").unlink()
    pages = PdfReader(
        cli("reports", "title=Spring", parents=[fitted]).folder / "learners.pdf"
    ).pages
    assert len(pages) == 260
    first = pages[0].extract_text()
    for text in (names[0], "ID 00000", "Spring", "Knows words", f"{test.answers[0].sum()} of 12"):
        assert text in first
    assert "%" not in first
    assert "Zoë 258" in pages[-1].extract_text()


def test_a_formula_in_an_id_is_defused_in_csv(cli):
    run = cli(
        "item-analysis",
        responses=pd.DataFrame({"id": ["=1+1", "-5"], "@Q1": [1, 0], "@Q2": [0, 1]}),
    )
    assert set(run.table("responses").index) == {"'=1+1", "-5"}
    assert list(run.table("responses")) == ["'@Q1", "'@Q2"]
