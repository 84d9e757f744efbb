"""Tables as CSV and XLSX, in which users' text stays text."""

import codecs
import io

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analysis.types import InputError

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pdf": "application/pdf",
    "zip": "application/zip",
}
MOST_XLSX_CELLS = 5_000_000


def _defused(texts: pa.Array) -> pa.Array:
    """An apostrophe before whatever a spreadsheet would run as a formula. Numbers stay."""
    risky = pc.match_substring_regex(texts, r"^\s*[=+\-@]|^[\t\r]")
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, r"^[+-]?[0-9]*\.?[0-9]+$"))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)


def to_csv(table: pd.DataFrame, for_excel: bool = False) -> bytes:
    """Excel reads a CSV file as UTF-8 only after a byte order mark."""
    columns = []
    for _, cells in table.items():
        array = pa.array(cells, from_pandas=True)
        if not pd.api.types.is_numeric_dtype(cells):
            array = _defused(array.cast(pa.string()))
            array = pc.if_else(pc.equal(array, ""), None, array)
        columns.append(array)
    names = _defused(pa.array(list(table.columns), pa.string())).to_pylist()
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8 * for_excel)
    pyarrow.csv.write_csv(pa.table(columns, names=names), file)
    return file.getvalue()


def to_xlsx(table: pd.DataFrame) -> bytes:
    import xlsxwriter

    if table.size > MOST_XLSX_CELLS:
        raise InputError(f"This table has more than {MOST_XLSX_CELLS:,} cells. Download it as CSV.")
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 1)
        writers = []
        for place, (name, cells) in enumerate(table.items()):
            sheet.set_column(place, place, min(max(len(str(name)) + 2, 12), 40))
            sheet.write_string(0, place, name, bold)
            if pd.api.types.is_bool_dtype(cells):
                writers.append(sheet.write_boolean)
            else:
                numeric = pd.api.types.is_numeric_dtype(cells)
                writers.append(sheet.write_number if numeric else sheet.write_string)
        for row, values in enumerate(table.itertuples(index=False, name=None), 1):
            for place, value in enumerate(values):
                if value == value and value != "":
                    writers[place](row, place, value)
    return file.getvalue()
