import numpy as np
import pytest

from tests.data import simulate

SMALL = "id,Q1,Q2,Q3,Q4,Q5\na,1,,0,1,1\nb,0,1,,,\nc,,,,,\nd,1,0,1,0,0\ne,0,1,1,1,0\n"


def with_blanks(test, blank):
    table = test.table
    table[test.qmatrix.items] = np.where(blank, "", test.answers.astype(str))
    return table


def blanks(run):
    return list(run.summary["receipts"][0]["blanks"].values())


@pytest.mark.parametrize(
    ("rule", "counts", "examinees"),
    [
        ("auto", [2, 2, 5], [4, 4, 4, 3, 3]),
        ("wrong", [4, 0, 5], [4] * 5),
        ("missing", [2, 2, 5], [4, 3, 3, 3, 3]),
    ],
)
def test_the_three_rules(cli, rule, counts, examinees):
    run = cli("item-analysis", f"blank={rule}", responses=SMALL)
    assert blanks(run) == counts
    assert list(run.table("items")["examinees"]) == examinees
    assert run.table("scores")["note"].dropna().to_dict() == {"c": "not assessed"}


def test_a_timed_test_is_flagged_as_speeded(cli):
    test = simulate(600, 20)
    reached = 20 - np.random.default_rng(0).geometric(0.25, 600).clip(1, 15) + 1
    run = cli("item-analysis", responses=with_blanks(test, np.arange(20) >= reached[:, None]))
    assert blanks(run) == [(reached < 20).sum(), (19 - reached).clip(0).sum(), 0]
    assert run.summary["speeded"]
    assert any("speeded" in caveat for caveat in run.summary["caveats"])


@pytest.mark.parametrize("examinees", [60, 3000])
@pytest.mark.parametrize(
    "lacking",
    [[range(5), range(5, 10), range(10, 15)], [[], range(3, 9)], [range(10, 20), range(10)]],
)
def test_booklets_are_told_from_scattered_blanks(cli, examinees, lacking):
    test, unseen = simulate(examinees, 20), np.zeros((examinees, 20), bool)
    for booklet, items in enumerate(lacking):
        unseen[booklet :: len(lacking), list(items)] = True
    skipped = (np.random.default_rng(1).random(unseen.shape) < 0.03) & ~unseen
    omitted, unreached, absent = blanks(
        cli("item-analysis", responses=with_blanks(test, unseen | skipped))
    )
    assert (omitted + unreached, absent) == (skipped.sum(), unseen.sum())


@pytest.mark.parametrize(("examinees", "rate"), [(30, 0.1), (500, 0.05), (5000, 0.02), (5000, 0.2)])
def test_scattered_blanks_are_never_a_booklet(cli, examinees, rate):
    blank = np.random.default_rng(2).random((examinees, 12)) < rate * np.linspace(0.2, 1.8, 12)
    table = with_blanks(simulate(examinees), blank).assign(school=np.arange(examinees) % 10)
    assert blanks(cli("item-analysis", responses=table))[2] == 0


def test_an_item_blank_for_a_whole_group_was_not_administered(cli):
    table = simulate(100).table.astype(str).assign(group=["A", "B"] * 50)
    table.loc[table["group"] == "B", "Q4"] = ""
    assert blanks(cli("item-analysis", responses=table)) == [0, 0, 50]


def test_many_blanks_without_a_pattern_raise_a_question(cli):
    table = with_blanks(simulate(200, 30), np.random.default_rng(0).random((200, 30)) < 0.5)
    assert "--set blank=missing" in cli("item-analysis", responses=table).error
    assert (
        cli("item-analysis", "blank=missing", responses=table).table("items")["p_value"].mean()
        > 0.4
    )


def test_a_missing_code_is_proposed_and_never_assumed(cli):
    content = SMALL.replace("a,1,,", "a,1,9,").replace("e,0,1,1,1,0", "e,0,1,1,1,8")
    error = cli("item-analysis", responses=content).error
    assert "The value 9 is in row 2, column Q2" in error
    assert "--set missing_codes=9:omitted  (Omitted; proposed)" in error
    run = cli("item-analysis", "missing_codes=9:omitted,8:not reached", responses=content)
    assert blanks(run) == [2, 3, 5]


def test_a_missing_code_can_belong_to_one_item(cli):
    content = "id,Q1,Q2\na,9,9\nb,1,4\nc,0,10\n"
    run = cli(
        "item-analysis",
        responses=content,
        items="item,max_score,missing\nQ1,1,9=not administered\nQ2,10,\n",
    )
    assert list(run.table("scores")["total"]) == [9, 5, 10]
    assert blanks(run) == [0, 0, 1]
