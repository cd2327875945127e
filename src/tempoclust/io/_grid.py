"""From a text file, a workbook or a data frame to named columns, not yet interpreted."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._runtime.files import open_text, require_readable_size
from .._runtime.text import argument, as_text, listing
from ._head import (
    BLANKS,
    COMMENT,
    IDENTIFIER,
    Head,
    Header,
    is_comment_row,
    read_head,
    tidy,
    without_header,
)
from ._numbers import MISSING, NUMBER, as_numbers, decimal_mark, is_word
from ._workbook import sheet_as_text

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_HEAD_LINES, _LONGEST_LINE = 200, 2**22
_SAMPLED_ROWS = 500
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SPELLINGS = sorted({case(word) for word in MISSING for case in (str.lower, str.upper)} | {"NaN"})


@dataclass(frozen=True)
class Grid:
    """A table whose columns have no roles yet."""

    header: Header
    #: Its columns are numbered from 0. They hold numbers, or text that may spell numbers.
    cells: pd.DataFrame
    decimal: str = "."
    _samples: dict[int, Any] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        return self.header.names

    @cached_property
    def _kinds(self) -> list[str]:
        return [dtype.kind for dtype in self.cells.dtypes]

    @property
    def _step(self) -> int:
        return len(self.cells) // _SAMPLED_ROWS + 1

    def sampled(self, column: int) -> np.ndarray:
        """Return the numbers in a sample of a column's rows, NaN for anything else."""
        cells = self.cells[column]
        if isinstance(cells.dtype, np.dtype) and self._kinds[column] in "iuf":
            return np.asarray(cells.to_numpy()[:: self._step], float)
        return self._parsed(column)[0].to_numpy(float, na_value=np.nan)

    def _parsed(self, column: int) -> tuple[pd.Series, pd.Series]:
        """Return the numbers and the words in a sample of a column's rows."""
        if column not in self._samples:
            self._samples[column] = as_numbers(self.cells[column].iloc[:: self._step], self.decimal)
        return self._samples[column]

    def text(self, column: int) -> pd.Series:
        """Return a column as tidy text, "" where it is empty."""
        values = self.cells[column].astype(object).to_numpy(na_value="")
        # Nearly every cell is plain text, which is spared two calls.
        texts = [v.strip() if type(v) is str and v.isascii() else tidy(as_text(v)) for v in values]
        return pd.Series(texts, self.cells.index, object)

    def is_numeric(self, column: int, wholly: bool = False) -> bool:
        """Tell whether a column is mostly or wholly numbers, going by a sample of the rows."""
        if self._kinds[column] in "iuf":
            return True
        # Names and descriptions are told without the cost of looking for numbers.
        some = np.asarray(self.cells[column].array[:: self._step], object)
        if 2 * sum(map(is_word, some)) > len(some):
            return False
        numbers, words = self._parsed(column)
        return numbers.dtype != bool and len(words) <= (0 if wholly else numbers.count())

    def numbers(self, column: int, row_names: Any) -> pd.Series:
        """Return a column of measurements."""
        numbers, words = as_numbers(self.cells[column], self.decimal)
        if len(words):
            raise ValueError(
                f"In the column {self.names[column]!r}, {words.iloc[0]!r} (for "
                f"{row_names[self.cells.index.get_loc(words.index[0])]!r}) is no number with the "
                f"decimal mark {self.decimal!r}. Correct it, or leave the cell empty."
            )
        return numbers

    def annotation(self, column: int) -> Any:
        """Return a column as numbers if it is all numbers, else as text, in a form that saves."""
        values = self.cells[column]
        if values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all():
            return values.to_numpy(np.int64)  # a blank row makes floats of whole numbers
        if values.dtype.kind in "biuf" or isinstance(values.dtype, pd.CategoricalDtype):
            return values.values
        if self.is_numeric(column) and not IDENTIFIER.fullmatch(self.names[column]):
            numbers, words = as_numbers(values, self.decimal)
            if len(words) == 0:
                return numbers.to_numpy()
        text = self.text(column)
        absent = text.isin(["", "NA"])
        return pd.Categorical(text.mask(absent)) if absent.any() else text.to_numpy()

    def find(self, what: str, name: Any) -> int:
        """Return the position of the column that an argument names, in any letter case."""
        wanted = tidy(as_text(name))
        found = [i for i, known in enumerate(self.names) if known == wanted]
        # Messages name a column as it is in obs or var, where a slash has become an underscore.
        loose = [name.lower().replace("/", "_") for name in (wanted, *self.names)]
        found = found or [i for i, known in enumerate(loose[1:]) if known == loose[0]]
        if len(found) != 1:
            raise ValueError(
                f"{argument(what, name)} must name one column of {listing(self.names, 20)}."
            )
        return found[0]

    def take(self, rows: Any) -> "Grid":
        """Keep the rows that a mask or positions pick."""
        return Grid(self.header, self.cells.iloc[np.asarray(rows)], self.decimal)


def read_grid(
    source: Source,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    headless: bool = False,
) -> Grid:
    """Read any table. If it may be `headless`, a first row that ends in a number is data."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    is_workbook = isinstance(source, str | PathLike) and Path(source).suffix.lower() in _WORKBOOKS
    if sheet is not None and not is_workbook:
        raise ValueError(
            f"{argument('sheet')} picks a sheet of an Excel workbook, and this is none. "
            "Leave it out."
        )
    if isinstance(source, pd.DataFrame):
        return _of_frame(source, decimal or ".")
    if not isinstance(source, str | PathLike):
        raise TypeError(f"Expected a path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    try:
        if is_workbook:
            return _of_text(partial(io.StringIO, sheet_as_text(path, sheet)), "\t", decimal)
        require_readable_size(path)
        return _of_text(partial(open_text, path, encoding), None, decimal, headless)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is no {encoding.removesuffix('-sig')} text ({error}). Save it as UTF-8, "
            f"or name its encoding, such as {argument('encoding', 'cp1252')} or 'utf-16'. An h5ad "
            "file is read with anndata.read_h5ad."
        ) from None
    except (ValueError, csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"Cannot read {path.name}. {str(error).strip()}") from None


def _of_frame(frame: pd.DataFrame, decimal: str) -> Grid:
    if frame.empty:
        raise ValueError("The DataFrame is empty. Pass one with a row for each gene.")
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.rename(columns=lambda i: f"column {i}")  # positions are no times
    levels = [
        [
            re.sub(r"^Unnamed: \d+(_level_\d+)?$", "", as_text(name))
            for name in frame.columns.get_level_values(i)
        ]
        for i in range(frame.columns.nlevels)
    ]
    names = [" ".join(filter(None, parts)) for parts in zip(*levels, strict=True)]
    named = zip(frame.columns.names, levels, strict=True) if len(levels) > 1 else ()
    header = Header(names, names, {as_text(label): level for label, level in named if label})
    columns: list[int | None] = [*range(len(names))]
    cells = frame.copy(deep=False)
    cells.index, cells.columns = pd.RangeIndex(len(frame)), pd.RangeIndex(len(names))
    if not isinstance(frame.index, pd.RangeIndex):
        cells = pd.concat([frame.index.to_frame(index=False), cells], axis=1, ignore_index=True)
        columns = [*[None] * frame.index.nlevels, *columns]
    header = header.at(columns)
    for i, name in enumerate(frame.index.names[: len(columns) - len(names)]):
        header.names[i] = header.titles[i] = as_text(name or "")
    return Grid(header, cells, decimal)


def _of_text(
    opened: Callable[[], Any], separator: str | None, decimal: str | None, headless: bool = False
) -> Grid:
    with opened() as file:
        lines = list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), _HEAD_LINES))
    if max(map(len, lines), default=0) == _LONGEST_LINE:
        raise ValueError(f"A line is longer than the limit of {_LONGEST_LINE:,} characters.")
    head = (headless and without_header(lines)) or read_head(lines, separator)
    rows, names = [row for row in head.rows if not is_comment_row(row)], head.header.names
    if not rows:
        raise ValueError("It has no rows of data under a header. Check the export.")
    is_text = _text_columns(names, rows)
    some = (cell for row in rows[:50] for cell, text in zip(row, is_text, strict=False) if not text)
    mark = decimal or decimal_mark(islice(some, 2000), head.separator)
    cells = _cells(opened, head, is_text, mark or ".")
    mixed = [i for i, dtype in cells.dtypes.items() if not (is_text[i] or dtype.kind in "biuf")]
    if mark is None and mixed:  # the first rows held whole numbers alone
        mark = decimal_mark(chain(*(cells[i].dropna().astype(str) for i in mixed)), head.separator)
        if mark == ",":
            return _of_text(opened, separator, mark, headless)
    for i in mixed:
        if mark == ",":  # pandas converts in chunks, and may have made floats of some
            cells[i] = [str(c).replace(".", ",") if isinstance(c, float) else c for c in cells[i]]
    return _trimmed(head, cells, mark or ".")


def _text_columns(names: list[str], rows: list[list[str]]) -> list[bool]:
    """Tell for each column whether it stays as typed, as the names 007, NA and nan must."""
    width = max(len(names), *map(len, rows))
    return [
        i == 0
        or (len(names) == width and bool(IDENTIFIER.fullmatch(names[i])))
        or _is_mostly_words([row[i] for row in rows[:20] if i < len(row)])
        for i in range(width)
    ]


def _cells(opened: Callable[[], Any], head: Head, is_text: list[bool], mark: str) -> pd.DataFrame:
    """Return the rows under the header."""
    with opened() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        for _ in range(head.n_lines):
            file.readline()
        try:
            return pd.read_csv(
                file,
                sep=r"\s+" if head.separator == BLANKS else head.separator,
                names=range(len(is_text)),
                decimal=mark,
                dtype={i: object for i, text in enumerate(is_text) if text},
                na_values={i: [""] if text else _SPELLINGS for i, text in enumerate(is_text)},
                keep_default_na=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            cause = str(error).split("error: ")[-1].strip()
            raise ValueError(
                f"Counting from the line after the header: {cause}. "
                "Put text that holds the separator in quotes, and close every quote."
            ) from None


def _is_mostly_words(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in present) < len(present)


def _trimmed(head: Head, cells: pd.DataFrame, decimal: str) -> Grid:
    """Drop comments, blank rows and nameless empty columns, and line the header up."""
    first = cells[0].to_numpy(na_value="")
    suspects = cells.iloc[
        [i for i, cell in enumerate(first) if not cell or cell.startswith(COMMENT)]
    ]
    if len(suspects):
        is_remark = [isinstance(row[0], str) and is_comment_row(row) for row in suspects.to_numpy()]
        cells = cells.drop(suspects.index[suspects.isna().all(axis=1).to_numpy() | is_remark])
        cells = cells.reset_index(drop=True)
    header, columns = head.header.at(range(len(head.header.names))), list(cells.columns)
    names = header.names
    while len(columns) > len(names) and cells[columns[-1]].isna().all():
        columns.pop()
    if len(columns) == len(names) + 1 and all(len(row) != len(names) for row in head.rows[:-1]):
        header = header.at([None, *range(len(names))])  # R writes no header over its row names
        names = header.names
    if len(columns) > len(names):
        row = cells[columns[-1]].first_valid_index()
        raise ValueError(
            f"The row of {cells[0][row]!r} has {len(columns)} fields, and the header {len(names)}. "
            "Give every column a name, and put text that holds the separator in quotes."
        )
    kept = [i for i, name in enumerate(names) if name or cells[i].notna().any()]
    if len(kept) < cells.shape[1]:
        cells = cells[kept].set_axis(range(len(kept)), axis=1)
    return Grid(header.at(kept), cells, decimal)
