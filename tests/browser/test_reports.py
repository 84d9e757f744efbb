from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser.steps import click
from tests.data import simulate


def send(page, selector, table):
    content = table.to_csv(index=False).encode()
    page.set_input_files(selector, {"name": "a.csv", "mimeType": "text/csv", "buffer": content})


def test_from_two_files_to_class_reports_in_ten_clicks(page, tmp_path):
    test = simulate(600)
    send(
        page,
        "[type=file]",
        test.table.assign(language=["a", "b", "c"] * 200, **{"class": ["3A", "3B"] * 300}),
    )
    for name in ("Import", "Fill in the Q-matrix"):
        click(page, name)
    expect(page.locator("#grid tbody")).to_be_attached()
    send(page, "#import", test.q_table)
    expect(page.locator(".cell.on").first).to_be_visible()
    for name in ("Save", "Continue", "Diagnose"):
        click(page, name)
    expect(page.locator(".findings")).to_contain_text("Its fit is good")
    with page.expect_download() as download:
        click(page, "Download: Class reports")  # the eighth
    download.value.save_as(tmp_path / "classes.pdf")
    assert "Who to teach together" in PdfReader(tmp_path / "classes.pdf").pages[0].extract_text()

    click(page, "Change the groups, wording or logo")
    before = page.locator("#preview img").get_attribute("src")
    page.get_by_label("Paper").select_option("letter")
    expect(page.locator("#preview img")).not_to_have_attribute("src", before)

    page.get_by_role("link", name="calibration").click()
    for name in ("Groups", "Compare at equal ability (DSF)"):
        click(page, name)
    for value in "ab":
        page.get_by_label(f"Group of {value}").fill("Both")
    page.get_by_label("Compare the others with").select_option("c")
    click(page, "Compare the groups")
    expect(page.locator(".findings")).to_contain_text("Both was compared with c")
