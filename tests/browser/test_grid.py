import pytest
from playwright.sync_api import expect

from tests.browser.steps import cell, click, import_table, marks, paste
from tests.data import simulate


@pytest.fixture
def grid(page):
    import_table(page, simulate(20, 4, 2).table)
    click(page, "Fill in the Q-matrix")
    paste(page, "item\treading\twriting\r\nQ4\tx\tx\r\nq1\tx\t\r\nQ2\t\tx\r\nQ3\tx\t\r\n")
    expect(page.locator(".cell.on")).to_have_count(5)
    return page


def test_a_pasted_table_is_matched_by_name_and_bare_cells_go_in_at_the_cursor(grid):
    assert marks(grid) == ["10", "01", "10", "11"]
    cell(grid, 1, 1).click()
    paste(grid, "1\t1\n0\t1")
    assert marks(grid) == ["100", "011", "101", "110"]
    paste(grid, "1\n1\n1\n1")
    expect(grid.get_by_role("alert")).to_contain_text("Nothing was pasted")


def test_the_keyboard_moves_toggles_fills_and_undoes(grid):
    cell(grid, 0, 0).focus()
    for key in ("Space", "ArrowRight", "ArrowDown", "Space", "ArrowDown", "Shift+ArrowDown", "1"):
        grid.keyboard.press(key)
    assert marks(grid) == ["00", "00", "11", "11"]
    expect(grid.locator("#checks .error").first).to_have_text("No skill yet: Q1 and Q2.")
    expect(grid.locator("#grid tbody .total")).to_have_text(["0", "0", "2", "2"])
    for key in ("z", "z", "z", "y"):
        grid.keyboard.press(f"ControlOrMeta+{key}")
    assert marks(grid) == ["00", "01", "10", "11"]


def test_skills_are_renamed_and_removed_and_the_grid_is_exported(grid):
    grid.get_by_label("Name of skill 2").fill("spelling")
    click(grid, "Remove reading")
    with grid.expect_download() as download:
        click(grid, "Download as CSV")
    assert download.value.path().read_text("utf-8-sig").split() == [
        '"item","spelling"',
        '"Q1",0',
        '"Q2",1',
        '"Q3",0',
        '"Q4",1',
    ]
    click(grid, "Undo")
    assert marks(grid) == ["10", "01", "10", "11"]


def test_leaving_with_unsaved_edits_asks_first(grid):
    cell(grid, 0, 1).click()
    asked = []
    grid.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    click(grid, "Overview")
    click(grid, "Save")
    click(grid, "Continue")
    expect(grid.get_by_text("Version 1: reading and writing.")).to_be_visible()
    assert asked == ["beforeunload"]


def test_a_save_over_a_newer_version_is_caught(grid, context):
    click(grid, "Save")
    expect(grid.locator("#saved")).to_have_text("Saved as version 1")
    other = context.new_page()
    other.goto(grid.url)
    cell(other, 0, 1).click()
    click(other, "Save")
    expect(other.locator("#saved")).to_have_text("Saved as version 2")
    cell(grid, 1, 0).click()
    click(grid, "Save")
    expect(grid.get_by_role("alert")).to_contain_text("owner saved version 2")
    click(grid, "Save mine as the next version")
    expect(grid.locator("#saved")).to_have_text("Saved as version 3")


def test_headers_stay_in_view_at_300_items_by_16_skills(page):
    test = simulate(10, 300, 16)
    import_table(page, test.table)
    click(page, "Fill in the Q-matrix")
    paste(page, test.q_table.to_csv(index=False, sep="\t"))
    cell(page, 0, 0).focus()
    page.keyboard.press("ControlOrMeta+End")
    expect(cell(page, 299, 15)).to_be_focused()
    for part in (
        cell(page, 299, 15),
        page.get_by_label("Name of skill 16"),
        page.get_by_role("rowheader", name="Q300"),
    ):
        expect(part).to_be_in_viewport()
