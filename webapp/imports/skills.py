"""A table with a row per skill, and its description for reports."""

from analysis.types import InputError
from webapp.imports.choices import Choices, Receipt
from webapp.imports.table import read_table


def read_skill_descriptions(content: bytes, choices: Choices, receipt: Receipt) -> dict[str, str]:
    table = read_table(content, choices, receipt, r"skills?", "skill|description")
    names, texts = table.find("skill", "name", "attribute"), table.find("description", "definition")
    if not (names and texts):
        raise InputError("The skill table needs a header with the columns skill and description.")
    return {names.cell(row): texts.cell(row) for row in range(len(table.rows))}
