"""Files that mix versions of a test, whose items stand in different orders."""

import re

from analysis.names import fold
from analysis.types import InputError, listed
from webapp.imports.choices import AmbiguityError, Choices, Question
from webapp.imports.columns import Column
from webapp.imports.table import Table
from webapp.imports.values import item_name

SAME = "same"


def version_column(table: Table) -> Column | None:
    """The column that names each row's version, if there is more than one."""
    column = table.find("keyversion", "testversion", "examversion", "version")
    column = column and column.map(lambda label: fold(label).upper())
    return column if column and len(column.sample()) > 1 else None


def check_choice(version: Column, choices: Choices) -> None:
    if (
        choices.version_map
        or choices.version == SAME
        or choices.version.upper() in version.sample()
    ):
        return
    names = sorted(version.sample(20))
    options = {name: f"Read only version {name}" for name in names}
    text = (
        f"The column {version.name} shows the versions {listed(names)}, whose items may stand in "
        "different orders. One key and one Q-matrix fit them only with a version map, such as "
        f'"{names[1]}: 3 1 2" when the first item of version {names[1]} is the form\'s third.'
    )
    raise AmbiguityError(
        Question("version", text, options | {SAME: "Each column is the same item in every version"})
    )


def reorder(items: list[Column], version: Column, version_map: str) -> list[Column]:
    """Move each version's answers to the form's columns. One version may be left as the form."""
    place_of = {fold(column.name): place for place, column in enumerate(items)}
    orders = {}
    for line in filter(str.strip, re.split(r"[;\n]", version_map)):
        name, _, listing = line.partition(":")
        entries = re.split(r"[\s,]+", listing.strip())
        order = [
            int(e) - 1 if re.fullmatch(r"[0-9]{1,5}", e) else place_of.get(fold(item_name(e)), -1)
            for e in entries
        ]
        if sorted(order) != list(range(len(items))):
            raise InputError(
                f"The map of version {name.strip()} must list each of the {len(items)} items once."
            )
        orders[fold(name).upper()] = order
    if unknown := orders.keys() - set(version.labels):
        raise InputError(f"The map names version {listed(sorted(unknown))}, which no row has.")
    if len(unmapped := sorted(set(version.labels) - orders.keys())) > 1:
        raise InputError(
            f"The versions {listed(name or '(blank)' for name in unmapped)} have no map. Give one"
            " for all but one."
        )
    moved = list(items)
    for name, order in orders.items():
        rows = version.rows_with([label == name for label in version.labels])
        for source, target in enumerate(order):
            moved[target] = moved[target].where(rows, items[source])
    return moved
