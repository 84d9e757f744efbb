"""SPSS and Stata files, with their value labels and declared missing values."""

import io
from dataclasses import replace
from typing import Any

import pandas as pd

from analysis.types import InputError
from webapp.imports.columns import Column
from webapp.imports.files import Grid
from webapp.imports.limits import MOST_CELLS, check_columns
from webapp.imports.workbooks import cell_text


def package_of(content: bytes) -> str:
    """ "SPSS", "Stata" or an empty string."""
    if content.startswith((b"$FL2", b"$FL3")):
        return "SPSS"
    old_stata = (
        len(content) > 3 and 104 <= content[0] <= 115 and content[1] in (1, 2) and content[2] == 1
    )
    return "Stata" if old_stata or content.startswith(b"<stata_dta>") else ""


def read_package(content: bytes, package: str) -> Grid:
    import pyreadstat

    read: Any = pyreadstat.read_sav if package == "SPSS" else pyreadstat.read_dta
    try:
        _, about = read(io.BytesIO(content), metadataonly=True)
        check_columns(about.number_columns)
        if (about.number_rows or 0) * about.number_columns > MOST_CELLS:
            raise InputError(f"The file has more than {MOST_CELLS:,} cells, which is the limit.")
        # Without user_missing, "omitted" and "not reached" would both become one kind of blank.
        frame, about = read(io.BytesIO(content), user_missing=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError):
        raise InputError(f"The {package} file is damaged or cut short. Save it again.") from None
    columns = []
    for name in frame.columns:
        codes, values = pd.factorize(frame[name], use_na_sentinel=False)
        texts = ["" if pd.isna(value) else cell_text(value) for value in values.tolist()]
        ranges = about.missing_ranges.get(name, [])
        missing = {
            cell_text(value)
            for value in values.tolist()
            if value in about.missing_user_values.get(name, [])
            or any(not pd.isna(value) and each["lo"] <= value <= each["hi"] for each in ranges)
        }
        labels = {
            cell_text(value): label
            for value, label in about.variable_value_labels.get(name, {}).items()
        }
        merged = Column.of(texts, name)
        columns.append(
            replace(
                merged,
                codes=merged.codes[codes],
                value_labels=labels,
                declared_missing=frozenset(missing),
            )
        )
    return Grid(columns, named=True)
