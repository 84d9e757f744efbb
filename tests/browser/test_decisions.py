"""From a file of responses to decisions, in a real browser."""

import pandas as pd
from playwright.sync_api import expect

from tests.domains import simulate_domains


def test_levels_and_a_rule_are_entered_by_hand(page, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).first.click()

    def follow(name):
        page.get_by_role("link", name=name, exact=True).first.click()

    test = simulate_domains(200)
    test.table.assign(grade=["K", "1"] * 100).to_csv(tmp_path / "spring.csv", index=False)
    test.item_table.to_csv(tmp_path / "items.csv", index=False)
    page.set_input_files("[type=file]", tmp_path / "spring.csv")
    press("Import")
    follow("Items and key")
    page.set_input_files("[type=file]", tmp_path / "items.csv")
    expect(page.get_by_label("Domain of Q30")).to_have_value("Writing")
    for name in ("Responses", "Administration 1", "Domain subscores"):
        follow(name)
    press("Score the domains")
    page.get_by_role("link", name="Set scales, levels and rules").click(timeout=60_000)

    press("Add a rule")
    page.get_by_label("Needs, row 1").select_option("any")
    for domain in ("Listening", "Reading", "Writing"):
        page.get_by_role("checkbox", name=domain).uncheck()
    press("Apply")
    page.get_by_role("checkbox", name="Overall").check()
    # The rule follows the composite and the level through their new names.
    page.get_by_label("Name, row 1").fill("Literacy")
    page.get_by_label("Name of level 4").fill("Proficient")
    page.get_by_label("Listening, row 1").fill("")
    press("Copy row 1 of the cuts")
    page.get_by_label("For, row 2 of the cuts").select_option(label="grade is K")
    page.get_by_label("Proficient from, row 2").fill("480")
    press("Apply")
    expect(page.get_by_role("alert")).to_contain_text("for grade is K must rise")
    page.get_by_label("Proficient from, row 2").fill("520")
    press("Apply")
    expect(page.locator(".findings")).to_contain_text("meet the compensatory rule Exit")

    follow("Examinees")
    with page.expect_download() as download:
        follow("Download reported as CSV")
    reported = pd.read_csv(download.value.path())
    assert (reported["Literacy"] - reported[["Reading", "Writing"]].mean(axis=1)).abs().max() <= 1
    proficient = reported["Literacy"] >= [520, 575] * 100
    assert ((reported["Literacy: level"] == "Proficient") == proficient).all()
