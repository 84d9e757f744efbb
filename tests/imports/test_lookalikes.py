"""Rows, columns and answers that look like something else."""

import numpy as np
import pytest

from tests.data import simulate


def totals(run):
    return run.table("scores")["total"].fillna(-1).to_dict()


@pytest.mark.parametrize("header", ["Student", "id"])
@pytest.mark.parametrize("pupil", ["Max", "Key", "SD", "Sum"])
def test_a_pupil_called_like_a_special_row_stays(cli, header, pupil):
    content = f"{header},Q1,Q2,Q3\nAnn,1,0,1\n{pupil},1,1,1\nBob,0,1,0\nMary Ann Lee,,,\n"
    assert totals(cli("item-analysis", responses=content)) == {
        "Ann": 2,
        pupil: 3,
        "Bob": 1,
        "Mary Ann Lee": -1,
    }


def test_rows_of_points_and_counts_are_no_examinees(cli):
    weighted = "id,Q1,Q2,Q3\nKey,A,B,C\nPoints,1,2,1\na,A,B,C\nb,A,C,C\n"
    assert totals(cli("item-analysis", responses=weighted)) == {"a": 4, "b": 2}
    counts = "Name,Q1,Q2,Q3\nAnn,1,0,1\nBob,0,1,1\nCy,1,1,0\nDee,1,0,0\nRätt,3,2,2\n"
    assert len(totals(cli("item-analysis", responses=counts))) == 4


def test_a_row_unlike_any_examinees_raises_a_question(cli):
    lines = simulate(20, 4).table.to_csv(index=False).splitlines()
    content = "\n".join([lines[0], "Standard,RL.1,RL.1,RL.2,RL.3", *lines[1:]])
    assert "Row 2 (Standard)" in cli("item-analysis", responses=content).error
    assert cli("item-analysis", "odd_rows=skip", responses=content).summary["examinees"] == 20


def test_numbered_columns_beside_the_items_are_no_items(cli):
    rng, table = np.random.default_rng(0), simulate(20, 6).table
    table.insert(0, "Unnamed: 0", range(20))
    table["Part 1"], table["SES1"] = table.iloc[:, 2:5].sum(axis=1), rng.integers(0, 2, 20)
    for item in range(6):
        table[f"Q{item + 1}_time"] = rng.integers(5, 90, 20)
    run = cli("item-analysis", responses=table)
    assert list(run.table("responses")) == [f"Q{n + 1}" for n in range(6)]
    assert "hold the values of items: SES1." in run.out


def test_rs_first_variable_can_be_the_id(cli):
    table = (
        simulate(20, 6)
        .table.assign(id=range(101, 121))
        .set_axis([f"V{n + 1}" for n in range(7)], axis=1)
    )
    assert next(iter(totals(cli("item-analysis", responses=table)))) == "101"


@pytest.mark.parametrize(
    "names",
    [
        "L1 L2 R1 R2 W1 W2",
        "cover1 cover2 cover3 a1 a2 a3",
        "add sum mean median mode percent",
        "apple school teacher time date pear",
    ],
)
def test_items_called_like_variables_stay_items(cli, names):
    table = simulate(20, 6).table.set_axis(["Student #", *names.split()], axis=1)
    run = cli("item-analysis", responses=table)
    assert (list(run.table("responses")), run.table("responses").index[0]) == (
        names.split(),
        "00000",
    )


def test_a_key_that_someone_gave_is_taken_literally(cli):
    content = 'id,Q1,Q2,Q3,Q4\nKey,1/2,"A,C",10²,Na\na,1/2,"A,C",10²,Na\nb,2,A,102,K\n'
    assert totals(cli("item-analysis", responses=content)) == {"a": 4, "b": 0}


def test_a_file_in_another_notation_is_not_scored_as_all_wrong(cli):
    both = ["id,Q1,Q2,Q3\nKey,1,2,3\na,1,2,3\nb,2,2,4\n", "id,Q1,Q2,Q3\nz,A,B,C\n"]
    assert (
        "Examinee z answered A on Q1, whose key is 1" in cli("item-analysis", responses=both).error
    )


def test_right_and_wrong_earn_a_keyed_items_points(cli):
    run = cli(
        "item-analysis",
        responses="id,Q1,Q2\na,1,0\nb,1,1\n",
        items="item,key,points\nQ1,A,2\nQ2,B,3\n",
    )
    assert totals(run) == {"a": 2, "b": 5}


def test_a_sheet_with_pupils_across_the_top_is_refused(cli):
    content = "Question,Ann,Bob,Cy,Dee\nQ1,1,1,0,1\nQ2,0,1,1,0\nQ3,1,1,0,0\n"
    assert "transpose it" in cli("item-analysis", responses=content).error


def test_a_missed_last_page_is_no_booklet(cli):
    table = simulate(30, 20).table.astype(str)
    table.iloc[:6, 16:] = ""
    assert (
        "6 omitted, 24 not reached, 0 not administered" in cli("item-analysis", responses=table).out
    )


def test_attempts_are_ordered_by_date_when_day_and_month_are_clear(cli):
    content = (
        "Surname,Email address,State,Started on,Grade/3.4,Q. 1 /1.7,Q. 2"
        " /1.7\nL,a@example.org,Finished,02/03/2026"
        " 09:00,3.4,1.7,1.7\nL,a@example.org,Finished,28/02/2026 09:00,0,0,0\n"
    )
    assert totals(cli("item-analysis", "repeated_ids=last", responses=content)) == {
        "a@example.org": 2
    }
    assert (
        "could not be read as numbers or dates"
        in cli(
            "item-analysis", "repeated_ids=last", responses=content.replace("28/02", "01/02")
        ).out
    )


@pytest.mark.parametrize("blank", ["", "\u2717"])
def test_ticks_in_plain_utf8_with_or_without_crosses(cli, blank):
    test = simulate(60, 6, 2)
    ticked = test.q_table.astype(str).replace({"1": "\u2713", "0": blank}).assign(Points=1)
    runs = [cli("calibration", responses=test.table, qmatrix=q) for q in (test.q_table, ticked)]
    assert runs[1].table("mastery").equals(runs[0].table("mastery"))
    assert "Left out column Points: not a skill" in runs[1].out
