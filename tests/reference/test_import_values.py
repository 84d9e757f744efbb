import json

import pandas as pd
import pytest

from tests.web.helpers import api_for, finish

SHAPES = [
    "canvas_student_analysis.csv", "google_forms.csv", "iteman.dat", "letters_key_row.csv",
    "long.csv", "moodle_grades.csv", "qualtrics.csv", "r_write_csv.csv", "r_write_table.txt",
    "semicolon_windows.csv", "spss.sav", "teacher_sheet.xlsx", "winsteps.txt", "zipgrade.csv",
]  # fmt: skip


@pytest.fixture
def expected(shared):
    return pd.read_csv(shared / "imports/expected.csv", dtype={"id": str}).set_index("id")


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_on_the_command_line(cli, shared, expected, name):
    key = {"items": shared / "imports/items.csv"} if name == "qualtrics.csv" else {}
    run = cli("item-analysis", responses=shared / "imports" / name, **key)
    pd.testing.assert_frame_equal(run.table("responses"), expected)
    assert "14 omitted, 0 not reached, 0 not administered" in run.out


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_by_upload(db, shared, expected, name):
    api = api_for("owner")
    with (shared / "imports" / name).open("rb") as file:
        upload = api.post("/api/uploads/", {"file": file}).json()
    if name == "qualtrics.csv":
        with (shared / "imports/items.csv").open("rb") as file:
            api.post(f"/api/forms/{upload['form']}/items/", {"file": file})
    started = api.post(
        "/api/runs/",
        {"kind": "item-analysis", "administration": upload["administration"]},
        format="json",
    )
    table = finish(started.json()["id"]).stored.export("responses").set_index("id")
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False)


def test_item_statistics_match_psych(cli, shared):
    folder = shared / "reference/fims"
    theirs = json.loads((folder / "expected.json").read_text())["classical"]
    run = cli("item-analysis", responses=folder / "responses.csv", items=folder / "key.csv")
    assert (run.summary["examinees"], run.summary["alpha"]) == (
        6371,
        pytest.approx(theirs["alpha"], rel=1e-4),
    )
    for ours, name in (
        ("p_value",) * 2,
        ("item_total", "corrected_item_total"),
        ("alpha_if_deleted",) * 2,
    ):
        assert run.table("items")[ours].to_dict() == pytest.approx(theirs[name], rel=1e-4)
    assert (
        "option numbers or points" in cli("item-analysis", responses=folder / "responses.csv").error
    )


def test_timss_booklets_are_found_with_or_without_their_column(cli, shared):
    table = pd.read_csv(shared / "reference/timss11/responses.csv")
    for columns in ([], ["school", "class", "booklet", "weight"]):
        run = cli("item-analysis", responses=table.drop(columns=columns))
        assert "0 omitted, 0 not reached, 696,249 not administered" in run.out
        assert len(run.table("booklets")) == 14
