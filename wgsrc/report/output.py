"""Per-node tables as files in which a spreadsheet keeps the user's text as text."""

import csv
from pathlib import Path
from typing import Any

import pandas as pd

from wgsrc.runtime.files import TABLE, replace_atomically, validate_output_path

# What a spreadsheet would run as a formula. Signed numbers are harmless.
FORMULA = r"^(?![+-]\d+(\.\d+)?$)(?=\s*[=+@-]|[\t\r])"
# Derived: a spreadsheet keeps 15 significant digits.
MAX_EXACT_INTEGER = 10**15


def save_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table with its ids. In CSV, text that looks like a formula gains a leading quote."""
    path = validate_output_path(path, TABLE)
    write = {".csv": _write_csv, ".parquet": _write_parquet, ".xlsx": _write_workbook}
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        write[path.suffix.lower()](table.reset_index(), file)


def _write_csv(table: pd.DataFrame, file: Any) -> None:
    for name in table.select_dtypes(["object", "string", "category"]):
        table[name] = table[name].astype(object).replace(FORMULA, "'", regex=True)
    table.to_csv(file, index=False, quoting=csv.QUOTE_NONNUMERIC)


def _write_parquet(table: pd.DataFrame, file: Any) -> None:
    for name in table.select_dtypes("object", exclude="string"):
        if pd.api.types.infer_dtype(table[name]).startswith("mixed"):
            table[name] = table[name].map(str, na_action="ignore")
    table.to_parquet(file, index=False)


def _write_workbook(table: pd.DataFrame, file: Any) -> None:
    table = table.astype({table.columns[0]: str}).astype(object).map(_protect_long_integer)
    with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet()
        # By default, XlsxWriter turns some strings into formulas and links.
        sheet.add_write_handler(str, type(sheet).write_string)
        table.to_excel(writer, sheet_name=sheet.name, index=False)


def _protect_long_integer(value: Any) -> Any:
    return str(value) if isinstance(value, int) and abs(value) >= MAX_EXACT_INTEGER else value
