import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data import simulate
from webapp.imports.keys import ItemKey, key_text
from webapp.imports.values import answer, is_answer

LETTERS = "id,Q1,Q2,Q3\na,A,B,C\nb,C,A,*\nc,B,[A|B],BLANK\n"


def scores(run):
    return run.table("responses").fillna(-1).to_numpy().tolist()


def test_several_right_options_partial_credit_and_multiple_marks(cli):
    run = cli("item-analysis", responses=LETTERS, items="item,key\nQ1,A|C\nQ2,A=2|B=1\nQ3,c\n")
    assert scores(run) == [[1, 1, 1], [1, 2, 0], [0, 0, -1]]


@given(
    st.dictionaries(
        st.text("ab1 =|,;/", min_size=1).map(answer).filter(is_answer),
        st.sampled_from([0.5, 1.0, 2.0]),
        min_size=1,
    )
)
def test_any_key_survives_its_notation(points):
    assert ItemKey("Q1", key_text(points, 2), 2).points() == points


def test_letters_without_a_key_name_the_items(cli):
    assert "no key for Q1, Q2 and Q3" in cli("item-analysis", responses=LETTERS).error


def test_options_are_scored_on_their_own_labels(cli):
    run = cli(
        "item-analysis", responses="id,Q1,Q2\na,1,3\nb,3,5\nc,5,5\n", items="item,key\nQ1,5\nQ2,5\n"
    )
    assert scores(run) == [[0, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize("key", ["A,B", "3,1"])
def test_a_scored_file_stays_scored_beside_a_key(cli, key):
    items = "item,key\nQ1,{}\nQ2,{}\n".format(*key.split(","))
    assert scores(cli("item-analysis", responses="id,Q1,Q2\na,1,0\nb,0,1\n", items=items)) == [
        [1, 0],
        [0, 1],
    ]


def test_codes_are_recoded_per_item_and_a_constant_item_raises_an_alarm(cli):
    content = "id,Q1,Q2\na,0,0\nb,1,11\nc,2,21\nd,2,11\n"
    assert "Q2 (0, 11 and 21) look like codes" in cli("item-analysis", responses=content).error
    run = cli("item-analysis", responses=content, items="item,key\nQ1,\nQ2,11=1|21=2\n")
    assert scores(run) == [[0, 0], [1, 1], [2, 2], [2, 1]]
    run = cli("item-analysis", responses=content, items="item,key\nQ1,1=1|2=2\nQ2,1=1|2=2\n")
    assert "Nobody earns a point on Q2. Check the key." in run.summary["caveats"]


def test_unmatched_names_are_listed_on_both_sides(cli):
    error = cli(
        "item-analysis", responses="id,Q1,Q2\na,A,B\nb,B,B\n", items="item,key\nQ1,A\nQ02,B\n"
    ).error
    assert "Only in the responses: Q2. Only in items.csv: Q02." in error


def test_pretest_items_count_in_no_total_and_no_diagnosis(cli):
    test = simulate(100)
    items = "item,use\n" + "".join(
        f"Q{n},{'pretest' * (n == 12)}{'dropped' * (n == 11)}\n" for n in range(1, 13)
    )
    run = cli("item-analysis", responses=test.table, items=items)
    assert list(run.table("scores")["total"]) == list(test.answers[:, :10].sum(axis=1))
    assert list(run.table("items").index[-2:]) == ["Q10", "Q12"]
    for qmatrix in (test.q_table, test.q_table[:10]):
        assert (
            cli("calibration", responses=test.table, items=items, qmatrix=qmatrix).summary["items"]
            == 10
        )


def test_a_slip_among_zeros_and_ones_is_named(cli):
    table = simulate(50).table
    table.loc[7, "Q3"] = 11
    assert "The value 11 is in row 9, column Q3" in cli("item-analysis", responses=table).error
