"""Numbers from the text of cells: decimal marks, thousands, and the spellings of missing."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._runtime.text import argument

_MISSING = "na n/a n.a. nan -nan <na> null none nd n.d. n/d missing filtered - -- – — . ?"
_SPREADSHEET_ERRORS = "#n/a #na #div/0! #value! #num! #ref! #name? #null! #nv"
#: In lower case.
MISSING = frozenset(["", *_MISSING.split(), *_SPREADSHEET_ERRORS.split()])

NUMBER = re.compile(r"[-+−]?(?:\d[\d.,'’ \xa0\u2009\u202f]*|[.,]\d+)(?:[eE][-+]?\d+)?")
_GROUPED = r"[-+−]?[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """Return the decimal mark that the numbers among `cells` prove, or None if any would do."""
    numbers = [cell for cell in map(str.strip, cells) if NUMBER.fullmatch(cell)]
    votes, doubtful = {".": 0, ",": 0}, {}
    for cell in numbers:
        mark = cell[max(cell.rfind("."), cell.rfind(","))]
        if mark not in votes:
            continue
        if re.fullmatch(_GROUPED.format(mark), cell) and cell.count(mark) == 1:
            doubtful[mark] = cell
        elif cell.count(mark) == 1:
            votes[mark] += 1
        elif re.fullmatch(_GROUPED.format(mark), cell):
            votes["," if mark == "." else "."] += 1
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    # Semicolons go with decimal commas, and all else with points. The other mark may group digits,
    # though a point does so only among whole numbers.
    usual, other = ",." if separator == ";" else ".,"
    if other in doubtful and (other == "," or any(map(str.isdigit, numbers))):
        cell = doubtful[other]
        raise ValueError(
            f"{cell!r} could mean {cell.replace(other, '')} or {cell.replace(other, '.')}. Say "
            f"which with {argument('decimal', usual)} or {argument('decimal', other)}."
        )
    return other if other in doubtful else usual if doubtful else None


def is_word(cell: object) -> bool:
    """Tell whether a cell starts with a letter, and spells neither infinity nor a missing value."""
    if not (isinstance(cell, str) and cell[:1].isalpha()):
        return False
    return cell.lower().strip() not in MISSING and cell.lower().strip() not in ("inf", "infinity")


def as_numbers(column: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """Return a column's numbers, and its cells that are neither a number nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column, column.iloc[:0]
    text = column.astype(str).mask(column.isna(), "").str.normalize("NFKC").str.strip()
    marks = " '’" + ("," if decimal == "." else ".")
    grouped = text.str.fullmatch(_GROUPED.format(marks) + rf"(?:[{decimal}]\d*)?")
    plain = text.mask(grouped, text[grouped].str.replace(f"[{marks}]", "", regex=True))
    if decimal == ",":
        plain = plain.mask(plain.str.contains(".", regex=False), "").str.replace(",", ".")
    numbers = pd.to_numeric(plain.str.replace("−", "-").astype(object), errors="coerce")
    return numbers, text[np.isnan(numbers) & ~text.str.lower().isin(MISSING)]
