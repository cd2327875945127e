"""A sheet of a workbook as tab-separated text, so that one set of rules reads every table."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from .._runtime.files import require_readable_size
from .._runtime.text import argument, as_text, listing
from ._numbers import NUMBER

#: A sheet may span this many cells for each one that it fills, once it spans a million.
_MOST_EMPTINESS = 100


def sheet_as_text(path: Path, sheet: str | int | None) -> str:
    """Return the sheet that is named, or the only one that holds numbers."""
    require_readable_size(path, is_zip=zipfile.is_zipfile(path))
    try:
        book = pd.ExcelFile(path)
    except (ImportError, OSError):
        raise
    except Exception as error:  # each engine has its own errors for a file that is not its kind
        raise ValueError(
            f"It is no workbook ({error}). If it is text, rename it to .txt."
        ) from None
    with book:
        names = book.sheet_names
        if sheet is None:
            tables = [n for n in names if len(names) == 1 or _holds_numbers(_rows(book, n))]
            sheet = tables[0] if len(tables) == 1 else None
        if sheet is None or not (sheet in names or sheet in range(len(names))):
            raise ValueError(
                f"Name one of its sheets with {argument('sheet')}: {listing(names, 50)}."
            )
        name = sheet if sheet in names else names[int(sheet)]
        rows = _filled_rows(_rows(book, name))
        if book.engine == "openpyxl" and _has_formulas(path):
            _require_stored_values(path, book.book[name])
    used = sorted({i for row in rows.values() for i in row})  # empty columns are left out
    text, before = io.StringIO(), 0
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number, row in rows.items():
        text.write("\n" * (number > before + 1))
        writer.writerow([as_text(row.get(i, "")) for i in used])
        before = number
    return text.getvalue()


def _rows(book: pd.ExcelFile, name: Any) -> Iterator[Sequence[Any]]:
    if book.engine != "openpyxl":
        return iter(book.parse(name, header=None, dtype=object, keep_default_na=False).to_numpy())
    # pandas would pad every row to the most distant cell, before any limit could be checked.
    book.book[name].reset_dimensions()
    return book.book[name].iter_rows(values_only=True)


def _holds_numbers(rows: Iterator[Sequence[Any]]) -> bool:
    return sum(bool(NUMBER.fullmatch(str(cell))) for row in islice(rows, 50) for cell in row) > 2


def _filled_rows(rows: Iterator[Sequence[Any]]) -> dict[int, dict[int, Any]]:
    """Return the cells that hold anything, by the number of their row from 1, and by column."""
    from openpyxl.utils import get_column_letter

    found, n_filled, width = {}, 0, 0
    for number, row in enumerate(rows, 1):
        if len(row) and (filled := {i: x for i, x in enumerate(row) if x not in (None, "")}):
            found[number], n_filled = filled, n_filled + len(filled)
            width = max(width, max(filled) + 1)
            if number * width > max(_MOST_EMPTINESS * n_filled, 10**6):
                raise ValueError(
                    f"The sheet reaches to the cell {get_column_letter(width)}{number}, and fills "
                    f"fewer than the limit of one cell in {_MOST_EMPTINESS}. Delete what lies far "
                    "from the table."
                )
    return found


def _has_formulas(path: Path) -> bool:
    """Tell whether a second reading could find any. This takes a hundredth of its time."""
    with zipfile.ZipFile(path) as archive:
        sheets = (name for name in archive.namelist() if "worksheets/" in name)
        return any(re.search(rb"[<:]f[ >]", archive.read(name)) for name in sheets)


def _require_stored_values(path: Path, sheet: Any) -> None:
    """Refuse formulas that were never calculated, which would pass for missing values."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as formulas:
        formulas[sheet.title].reset_dimensions()
        both = (chain.from_iterable(one.iter_rows()) for one in (formulas[sheet.title], sheet))
        for cell, stored in zip(*both, strict=True):
            # A formula that gave "" is stored as text.
            if cell.data_type == "f" and stored.value is None and stored.data_type == "n":
                raise ValueError(
                    f"The cell {cell.coordinate} holds a formula without a stored value. Open the "
                    "workbook in a spreadsheet program, and save it."
                )
