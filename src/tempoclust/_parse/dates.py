"""Times from dates, and from durations as pandas and spreadsheets write them."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from .errors import AmbiguousTimesError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?<![a-z\d])(?:(?:19|20)\d\d(?:([-/.])\d\d?\1\d\d?|[01]\d[0-3]\d)"
    r"|\d\d?([-/.])\d\d?\2(?:19|20)\d\d|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[ -]?{_MONTH}(?:[ -]?\d{{2,4}})?|{_MONTH} \d\d?(?:,? \d{{4}})?)"
    r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?(?![a-z\d])",
    re.I,
)
_DURATION = re.compile(r"(?:-?\d+ days?,? \+?)?\d+:\d\d:\d\d(?:\.\d+)?")


def elapsed(values: pd.Series) -> tuple[np.ndarray, str]:
    """Return durations in hours, and dates since the first: in days if those are whole."""
    are_dates = values.dtype.kind == "M"
    hours = ((values - values.min() if are_dates else values) / pd.Timedelta(hours=1)).to_numpy(
        float
    )
    return (hours / 24, "d") if are_dates and not (hours % 24).any() else (hours, "h")


def read_dates(
    names: Sequence[str], unless: Callable[[str], bool]
) -> tuple[np.ndarray, str, list[str]] | None:
    """Return the times, the unit and the rest of names that all hold a date or a duration.

    There is none if `unless` holds for the rest of any name.
    """
    if len(names) and all(map(_DURATION.fullmatch, names)):
        return *elapsed(pd.Series(pd.to_timedelta(names))), [""] * len(names)
    found = list(takewhile(bool, map(_DATE.search, names)))
    texts = [match[0] for match in found if match]
    if len(texts) < len(names) or len(set(texts)) < 2:
        return None
    if any(map(unless, rests := [_DATE.sub(" ", name) for name in names])):
        return None
    if not any(re.search(r"\d{4}|/", text) for text in texts):  # only differences count
        texts = [text if re.search(r"\d\D+\d", text) else f"{text} 2001" for text in texts]
    readings = [_parsed(texts, dayfirst) for dayfirst in (False, True)]
    valid = [dates for dates in readings if dates.notna().all()]
    if len(valid) != 1 and not (valid and valid[0].equals(valid[1])):
        raise AmbiguousTimesError(
            f"Dates such as {texts[-1]!r} could have the day or the month first. Write them as "
            "year-month-day."
        )
    return *elapsed(valid[0]), rests


def _parsed(texts: list[str], dayfirst: bool) -> pd.Series:
    """Return dates under one order of day and month; NaT for those that do not fit it."""
    iso = []
    for text in texts:
        if match := re.match(r"(\d\d?)[-/.](\d\d?)[-/.](\d+)(.*)", text):
            month, day = (match[2], match[1]) if dayfirst else (match[1], match[2])
            year = match[3] if len(match[3]) > 2 else f"20{match[3]}"
            text = f"{year}-{month}-{day}{match[4]}" if int(month) <= 12 else ""
        iso.append(text)
    return pd.Series(pd.to_datetime(iso, format="mixed", errors="coerce", utc=True))
