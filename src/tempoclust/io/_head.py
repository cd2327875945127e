"""What the first lines of a table show: its separator, and which lines are its header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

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
_COMMENT = ("#", "!", "```")


@dataclass(frozen=True)
class Head:
    """The top of a table."""

    separator: str
    names: list[str]
    #: The number of lines before the first row of data.
    n_lines: int
    #: The first rows of data.
    rows: list[list[str]]


def is_comment(cell: str) -> bool:
    """Tell whether a row's first cell opens a comment."""
    return cell.startswith(_COMMENT) and cell.lower() not in MISSING


def read_head(lines: list[str], separator: str | None) -> Head:
    """Find the header among titles, comments and blank lines."""
    separator = separator or _separator(lines)
    numbered = [(end, row) for end, row in _split(lines, separator) if any(row)]
    ends, rows = [end for end, _ in numbered], [row for _, row in numbered]
    plain = [row for row in rows if not is_comment(row[0])]
    if len(rows) < 2 or not plain:
        raise ValueError("It has no rows of data under a header. Check the export.")
    body = plain[len(plain) // 2 :]
    # Rows with gaps say little of the width, so the fullest one stands for all.
    width = max(sum(map(bool, row)) for row in body)
    full = (i for i, row in enumerate(rows) if 2 * sum(map(bool, row)) > width)
    first = last = next(i for i in full if not is_comment(rows[i][0]))
    # A title that is cut at its commas, or a "key, value" line, falls short of the header.
    while last + 2 < len(rows) and _used(rows[last]) < min(width - 1, _used(rows[last + 1])):
        if _repeats(rows[last + 1]):
            break
        first = last = last + 1
    if first and _is_commented_header(rows[first - 1], rows[first]):
        first = last = first - 1
        rows[first][0] = rows[first][0].lstrip("#! ")
    # Only among numbers does a row of words stand out. A long table's first row may be one too.
    if any(2 * sum(bool(NUMBER.fullmatch(cell)) for cell in row[1:]) > width for row in body):
        while last + 2 < len(rows) and last < first + 2 and _is_header_too(rows[last + 1], width):
            last += 1
    if first and ends[first - 1] == ends[first] - 1 and _is_group_row(rows[first - 1], rows[first]):
        first -= 1
    return Head(separator, _merged(rows[first : last + 1]), ends[last], rows[last + 1 :])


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

    some = [line for line in lines if not is_comment(line)][-40:]
    return max(["\t", ";", ",", "|", BLANKS], key=merit)


def _used(row: list[str]) -> int:
    return max(i + 1 for i, cell in enumerate(row) if cell)


def _has_numbers(row: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell) for cell in row[1:])


def _repeats(row: list[str]) -> bool:
    cells = list(filter(None, row))
    return len(set(cells)) < len(cells)


def _is_commented_header(above: list[str], row: list[str]) -> bool:
    return (
        is_comment(above[0])
        and len(above) == len(row)
        and all(above[1:])
        and _has_numbers(row)
        and not (IDENTIFIER.fullmatch(row[0]) or row[0] == "")
    )


def _is_header_too(row: list[str], width: int) -> bool:
    words = sum(cell.lower() not in MISSING for cell in row[1:])
    if _has_numbers(row) or is_comment(row[0]) or DESIGN_ROW.fullmatch(row[0]):
        return False
    return 2 * words >= width


def _is_group_row(above: list[str], names: list[str]) -> bool:
    """Tell whether a row labels runs of columns, as merged cells do: wt, , , ko, , ."""
    return not is_comment(above[0]) and sum(map(bool, above[1:])) > 1 and _repeats(names)


def _merged(rows: list[list[str]]) -> list[str]:
    """Make one name for each column out of the rows of a header."""
    if len(rows) == 1:
        return rows[0]
    width = max(map(_used, rows))
    rows = [(row + [""] * width)[:width] for row in rows]
    if whole := [row for row in rows if all(row[1:]) and not _repeats(row)]:
        rows = whole  # the others hold units or groups, which these names already tell apart
    for row in rows[:-1]:
        for i in range(2, width):
            row[i] = row[i] or (row[i - 1] if rows[-1].count(rows[-1][i]) > 1 else "")
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*rows, strict=True)]
