"""What the first lines of a table show: its separator, and which lines are its header."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from ._numbers import MISSING, NUMBER

#: Stands for any run of blanks.
BLANKS = " "
#: Rows under the header that describe the columns, by their first cell.
DESIGN_ROW = re.compile(r"times?(?:[ _]?points?)?(?: ?[(\[].*)?|condition|replicate", re.I)
#: Headers of a column that names the rows.
IDENTIFIER = re.compile(
    r"(?i:.*(?<![a-z])(?:gene|probe|probeset|protein|peak|transcript|feature|orf|locus|spot|symbol"
    r"|name|accession|(?:gene|entrez)?id|entrez|mirna|sample)s?)|.*[a-z]I[Dd]"
)
#: Labels of the rows of a header. Some are also names of genes, so their values must repeat.
_LEVEL = re.compile(DESIGN_ROW.pattern + "|hours?|days?|rep|batch", re.I)
_MOST_ROWS = 5
COMMENT = ("#", "!", "```")


@dataclass(frozen=True)
class Header:
    """What a table says of each of its columns."""

    #: As they were typed, repeated and empty ones included.
    names: list[str]
    #: All words above each column. They are more than its name where that alone tells it apart.
    titles: list[str]
    #: Rows that describe the columns as those of a sample sheet would, by their label.
    about: dict[str, list[str]] = field(default_factory=dict)

    def at(self, columns: Sequence[int | None]) -> "Header":
        """Return that of some columns. None stands for one without a header."""

        def pick(cells: list[str]) -> list[str]:
            return ["" if i is None or i >= len(cells) else tidy(cells[i]) for i in columns]

        about = {label: pick(cells) for label, cells in self.about.items()}
        return Header(pick(self.names), pick(self.titles), about)


@dataclass(frozen=True)
class Head:
    """The top of a table."""

    separator: str
    header: Header
    #: The number of lines before the first row of data.
    n_lines: int
    #: The first rows of data.
    rows: list[list[str]]


def tidy(text: str) -> str:
    """Return text without blanks around it, and with each letter written in one way."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.strip()


def is_comment(cell: str) -> bool:
    """Tell whether a row's first cell opens a comment."""
    return cell.startswith(COMMENT) and cell.lower() not in MISSING


def is_comment_row(row: Sequence[Any]) -> bool:
    """Tell whether a row is a comment, and no gene with a name such as #11."""
    if not is_comment(row[0]):
        return False
    n_numbers = sum(bool(NUMBER.fullmatch(str(cell))) for cell in row[1:])
    return not (re.match(r"#\w", row[0]) and 2 * n_numbers >= len(row))


def without_header(lines: list[str]) -> Head | None:
    """Return the top of a file that starts with a gene's count, as HTSeq's and STAR's do."""
    separator = _separator(lines)
    # Titles and comments may stand above it.
    starts = ((end - 1, row) for end, row in _split(lines, separator) if any(row[1:]))
    n_above, first = next(((n, row) for n, row in starts if not is_comment_row(row)), (0, [""]))
    if not first[0] or IDENTIFIER.fullmatch(first[0]):
        return None
    if not (NUMBER.fullmatch(last := first[_used(first) - 1]) or last.lower() in MISSING):
        return None
    rows = [row for _, row in _split(lines[n_above:], separator) if any(row)]
    names = ["gene", *(f"column {i}" for i in range(2, _used(first) + 1))]
    return Head(separator, Header(names, names), n_above, rows)


def read_head(lines: list[str], separator: str | None) -> Head:
    """Find the header among titles, comments and blank lines."""
    sizes = []
    if len(lines) > 2 and re.match(r"#1\.[23]\s*$", lines[0]):  # GCT: the next line holds sizes
        sizes = list(map(int, re.findall(r"\d+", lines[1])))
        lines = [lines[0], "#\n", *lines[2:]]
    separator = separator or _separator(lines)
    numbered = [(end, row) for end, row in _split(lines, separator) if any(row)]
    ends, rows = [end for end, _ in numbered], [row for _, row in numbered]
    plain = [row for row in rows if not is_comment_row(row)]
    if len(rows) < 2 or not plain:
        raise ValueError("It has no rows of data under a header. Check the export.")
    body = plain[len(plain) // 2 :]
    # Rows with gaps say little of the width, so the fullest one stands for all.
    width = max(sum(map(bool, row)) for row in body)
    first = last = _row_of_names(rows, width)
    rows[first][0] = rows[first][0].lstrip("#! ")
    if len(sizes) == 4 and sizes[3]:  # GCT 1.3: columns that describe genes, and rows for samples
        last, skipped = min(last + sizes[3], len(rows) - 1), 1 + sizes[2]
        about = {row[0]: [""] * skipped + row[skipped:] for row in rows[first + 1 : last + 1]}
        header = Header(rows[first], rows[first], about)
        return Head(separator, header, ends[last], rows[last + 1 :])
    while (
        first and ends[first - 1] == ends[first] - 1 and _is_group_row(rows[first - 1], rows[last])
    ):
        first -= 1
    # Only among numbers does a row of words stand out. A long table's first row may be one too.
    if any(2 * sum(bool(NUMBER.fullmatch(cell)) for cell in row[1:]) > width for row in body):
        last = _last_of_header(rows, first, last, width)
    header = _with_geo_rows(merged(rows[first : last + 1]), rows[:first])
    return Head(separator, header, ends[last], rows[last + 1 :])


def _row_of_names(rows: list[list[str]], width: int) -> int:
    """Return the first row that is about as full as the data, or the header above it."""

    def is_full(row: list[str]) -> bool:
        return 2 * sum(map(bool, row)) > width or (len(row) == width > 1 and all(row[1:]))

    at = next(i for i, row in enumerate(rows) if is_full(row) and not is_comment_row(row))
    # A title that is cut at its commas, or a "key, value" line, falls short of the header.
    while at + 2 < len(rows) and _used(rows[at]) < min(width - 1, _used(rows[at + 1])):
        if _repeats(rows[at + 1]):
            break
        at += 1
    return at - 1 if at and _is_header_of(rows[at - 1], rows[at]) else at


def _split(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Return each row's cells, after the number of its last line."""
    if separator == BLANKS:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    # A stray quote in a comment would swallow the lines below it.
    lines = [line.replace('"', "") if is_comment(line) else line for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]


def _separator(lines: list[str]) -> str:
    def merit(separator: str) -> tuple[bool, float, int]:
        rows = [row for _, row in _split(some, separator) if any(row)]
        (width, agreeing), *_ = Counter(map(len, rows)).most_common(1) or [(0, 0)]
        numbers = sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row[:50])
        # Blanks also split descriptions and dates, so they must win clearly.
        return width > 1, numbers / (2 if separator == BLANKS else 1), agreeing

    some = [line for line in lines if not is_comment(line) or re.match(r"#\w+[\t,;]\d", line)][-40:]
    return max(["\t", ";", ",", "|", BLANKS], key=merit)


def _used(row: list[str]) -> int:
    return max(i + 1 for i, cell in enumerate(row) if cell)


def _has_numbers(row: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell) for cell in row[1:])


def _repeats(row: list[str]) -> bool:
    cells = list(filter(None, row))
    return len(set(cells)) < len(cells)


def _is_header_of(above: list[str], row: list[str]) -> bool:
    """Tell whether a row is the first of data, under a header that is a comment or has gaps."""
    if not (row[0] and _has_numbers(row)) or IDENTIFIER.fullmatch(row[0]):
        return False
    if is_comment(above[0]):
        return len(above) == len(row) and all(above[1:])
    # Merged cells over replicates: 0h, , , 2h, , . A row of names would start each run alike.
    labels = [i for i, cell in enumerate(above) if i and re.search(r"\d", cell)]
    if len(labels) < 2 or labels[1] == labels[0] + 1 or labels[-1] >= len(row):
        return False
    starts = {row[i] for i in labels}
    return len(starts) > 1 and all(NUMBER.fullmatch(cell) for cell in starts)


def _is_index_name(row: list[str]) -> bool:
    """Tell whether a row is the one in which pandas names the index, under several header rows."""
    return not any(row[1:])


def _last_of_header(rows: list[list[str]], first: int, last: int, width: int) -> int:
    """Follow a header down through rows of words, and through levels such as 0, 0, 4, 4."""
    levels = list(takewhile(_repeats, rows[last : first + _MOST_ROWS]))
    below = last + len(levels)
    if (
        below - first > 1
        and below + 1 < len(rows)
        and _is_index_name(rows[below])
        and not IDENTIFIER.fullmatch(rows[below - 1][0])
    ):
        return below
    while last + 2 < len(rows) and last + 1 < first + _MOST_ROWS:
        row = rows[last + 1]
        if _has_numbers(row):
            is_merged = rows[last][1:width].count("") > 1
            is_header = (
                _repeats(row)
                and all(row[1:])
                and (is_merged or not row[0] or _LEVEL.fullmatch(row[0]))
            )
        else:
            is_header = 2 * sum(cell.lower() not in MISSING for cell in row[1:]) >= width
        if not is_header or is_comment(row[0]):
            break
        last += 1
    return last


def _is_group_row(above: list[str], names: list[str]) -> bool:
    """Tell whether a row labels runs of columns, as merged cells do: wt, , , ko, , ."""
    labels = sum(map(bool, above[1:]))
    return (
        not is_comment(above[0])
        and labels > 1
        and (_repeats(names) or not above[0] or bool(_LEVEL.fullmatch(above[0])))
    )


def _fill_merged_cells(rows: list[list[str]]) -> None:
    """Repeat each label up to the next of its row, or of a row above."""
    names, starts = rows[-1], set[int]()
    for row in rows[:-1]:
        own = [i for i, cell in enumerate(row) if cell and i]
        # The last label may be followed by annotations. It spans as much as the one before it.
        end = 2 * own[-1] - own[-2] if len(own) > 1 else 0
        for i in range(2, len(row)):
            is_spanned = i < end or names.count(names[i]) > 1 or re.search(r"\d", names[i])
            row[i] = row[i] or (row[i - 1] if is_spanned and i not in starts else "")
        starts |= set(own)


def merged(rows: list[list[str]]) -> Header:
    """Make one header of several rows."""
    if len(rows) == 1:
        return Header(rows[0], rows[0])
    width = max(len(row) and _used(row) for row in rows if any(row))
    rows = [(row + [""] * width)[:width] for row in rows]
    index_name = rows.pop()[0] if _is_index_name(rows[-1]) else None
    _fill_merged_cells(rows)
    about = {
        row[0]: row
        for row in rows
        if row[0] and (index_name is not None or _LEVEL.fullmatch(row[0]))
    }

    def joined(some: list[list[str]]) -> list[str]:
        return [" ".join(filter(None, parts)) for parts in zip(*some, strict=True)]

    # Where one row names every column, the others are no part of the names, but may hold groups.
    unique = [row for row in rows if all(row[1:]) and not _repeats(row)][:1]
    varied = [row for row in rows if len(set(row[1:]) - {""}) > 1 or row in unique] or rows
    names, titles = joined(unique or varied), joined(varied)
    names[0] = titles[0] = index_name or next(
        (r[0] for r in rows[::-1] if r[0] and r[0] not in about), ""
    )
    return Header(names, titles, about)


def _with_geo_rows(header: Header, above: list[list[str]]) -> Header:
    """Add what a GEO series matrix says of its samples, in the lines above its table."""
    titles, about = header.titles, dict(header.about)
    for label, *cells in (row for row in above if len(row) == len(header.names)):
        pairs = [cell.partition(": ") for cell in cells]
        if label == "!Sample_title":
            titles = [header.names[0], *cells]
            about["title"] = titles
        elif label.startswith("!Sample_characteristics") and len({p[:2] for p in pairs}) == 1:
            about[pairs[0][0]] = ["", *(pair[2] for pair in pairs)]
    return Header(header.names, titles, about)
