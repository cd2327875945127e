"""The time of each sample of a table: from the arguments, a sample sheet, or the header."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._experiment.baseline import lenders
from .._parse.errors import AmbiguousTimesError, NoTimesError
from .._parse.names import Labels, doubt_about, read_groups
from .._parse.roles import TIME_COLUMN, follows_from, has_a_role, is_equivalent, subject_column
from .._parse.time_values import as_times, offer_of_stages
from .._parse.times import Times, looks_like_time, read_stages, read_times, seconds_in, unit_in
from .._runtime.text import argument, as_text, listing


def per_sample(sheet: pd.DataFrame, what: str, given: Any) -> pd.Series:
    """Return a value for each sample: from a column of the sheet, a mapping or a sequence."""
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    if isinstance(given, str):
        if given not in sheet:
            raise ValueError(
                f"{argument(what, given)} is no column of a sample sheet; there are "
                f"{listing(sheet)}."
            )
        values = sheet[given]
    elif isinstance(given, Mapping):
        values = pd.Series(sheet.index.map({as_text(k): v for k, v in given.items()}))
    elif np.shape(given) == (len(sheet),):
        values = pd.Series(given)
    else:
        raise ValueError(
            f"{what} has {np.size(given)} values, but there are {len(sheet)} sample columns: "
            f"{listing(sheet.index, 50)}. Give one for each, or pick them with "
            f"{argument('columns', [...])}."
        )
    if values.isna().any():
        raise ValueError(
            f"The {what} of {listing(sheet.index[values.isna().to_numpy()])} is missing. Fill it "
            "in, "
            f"or pick the other samples with {argument('columns', [...])}."
        )
    return values


def _in_titles(titles: list[str], stages: Sequence[str] | None) -> Times:
    if stages is not None:
        return read_stages(titles, stages)
    # People number samples from 1, so in a table a count from 0 is one of hours or days.
    from_zero = any(re.fullmatch(r"(?:.*[^a-z\d.]|x|d)?0+", title, re.I) for title in titles)
    return read_times(titles, known_times=from_zero or len(set(titles)) < len(titles))


def sample_times(
    sheet: pd.DataFrame, titles: list[str], time: Any, stages: Sequence[str] | None
) -> tuple[Labels, list[str], list[str]]:
    """Return the times, the titles without them, and the columns of the sheet that gave them."""
    try:
        header, problem = _in_titles(titles, stages), None
    except (NoTimesError, AmbiguousTimesError) as error:
        header, problem = None, error
    column = time if isinstance(time, str) else None
    by_sample = isinstance(time, Mapping) and all(
        name in set(map(as_text, time)) for name in sheet.index
    )
    if time is None or (isinstance(time, Mapping) and not by_sample):
        column = _time_column(sheet, header)
    taken = [column] if column else []
    if isinstance(time, Mapping) and not by_sample:
        labels, rests = _completed(
            titles if column is None else list(map(as_text, sheet[column])), list(sheet.index), time
        )
        if column is None:
            return labels, rests, []
    elif time is not None or column is not None:
        values = per_sample(sheet, "time", column or time)
        if column and (units := _unit_column(sheet, column)):
            numbered = zip(values, sheet[units], strict=True)
            values, taken = (
                pd.Series([f"{as_text(v)} {unit}" for v, unit in numbered]),
                [column, units],
            )
        labels = _of_values(values, stages)
    elif header is not None:
        return Labels(header.values, header.unit, stages=tuple(stages or ())), header.rests, []
    else:
        raise ValueError(f"{problem} {_remedy(problem, list(sheet.index), titles, stages)}")
    if column and not (labels.unit or labels.stages):
        labels = replace(labels, unit=unit_in(column))
    agrees = header is not None and is_equivalent(header.values, labels.times)
    return (
        labels,
        header.rests if header and agrees else _without_time_words(titles, labels.times),
        taken,
    )


def _of_values(values: pd.Series, stages: Sequence[str] | None) -> Labels:
    try:
        return as_times(values, stages)
    except (NoTimesError, AmbiguousTimesError) as error:
        texts = list(map(as_text, values))
        raise ValueError(f"{error} {_remedy(error, texts, texts, stages)}") from None


def _could_start(untimed: list[str], names: list[str], titles: list[str]) -> bool:
    """Tell whether there would be a design, were some samples at the time 0."""
    try:
        labels, rests = _completed(titles, names, dict.fromkeys(untimed, 0))
        groups = read_groups(rests, labels.times)
        lenders(groups.conditions and pd.Categorical(groups.conditions), labels.times, [])
    except ValueError:
        return False
    return not doubt_about(groups, names, labels.times)


def _remedy(problem: Any, names: list[str], titles: list[str], stages: Sequence[str] | None) -> str:
    """Say how to give times to samples, or to the values of a column."""
    lacking = getattr(problem, "untimed", ())
    untimed = [name for name, title in zip(names, titles, strict=True) if title in lacking]
    columns = f"If some columns are no samples, name those that are with {argument('columns')}"
    if stages is not None:
        return f"Add to the stages. {columns}."
    if untimed and _could_start(untimed, names, titles):
        return (
            f"If that is the start of the course, pass "
            f"{argument('time', dict.fromkeys(untimed, 0))}; "
            f"any other time goes in the unit of the others. {columns}."
        )
    words = [t if looks_like_time(t) else re.sub(r"(?i)[\W_]*(rep|r)?\d+$", "", t) for t in titles]
    return (
        f"Give the times with {argument('time', [...])}, one for each sample, or in a sample "
        "sheet, "
        f"with {argument('samples')}. {offer_of_stages(filter(None, words))} {columns}. For a row "
        "for each measurement, use tc.read_long."
    )


def _completed(
    titles: list[str], names: list[str], given: Mapping[Any, Any]
) -> tuple[Labels, list[str]]:
    """Return the times, which a mapping gives some and the others state; and the titles' rests."""
    given = {as_text(key): value for key, value in given.items()}
    if unknown := [key for key in given if key not in (*names, *titles)]:
        raise ValueError(
            f"{argument('time')} names {listing(unknown)}, and the samples are "
            f"{listing(dict.fromkeys(titles), 20)}. Correct it."
        )
    stated = [given.get(name, given.get(title)) for name, title in zip(names, titles, strict=True)]
    is_open = np.array([value is None for value in stated])
    own = _of_values(pd.Series([value for value in stated if value is not None]), None)
    if not is_open.any():
        return own, titles
    rest = [title for title, value in zip(titles, stated, strict=True) if value is None]
    try:
        others = read_times(rest, known_times=True)
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(
            f"{error} Add {listing(dict.fromkeys(rest))} to {argument('time')}."
        ) from None
    times = np.empty(len(titles))
    factor = (
        seconds_in(own.unit) / seconds_in(others.unit)
        if seconds_in(own.unit) and seconds_in(others.unit)
        else 1
    )
    times[is_open], times[~is_open] = others.values, own.times * factor
    # Beside 2h_1, the 1 of NT1 is a replicate too.
    rests = np.array(
        [re.sub(r"(?<=[a-z])(\d+)$", r" \1", title, flags=re.I) for title in titles], object
    )
    rests[is_open] = others.rests
    return Labels(times, others.unit), list(rests)


def _holds_units(column: pd.Series) -> bool:
    return all(seconds_in(as_text(value)) for value in column)


def _unit_column(sheet: pd.DataFrame, column: str) -> str | None:
    """Return the column that gives each of the numbers in another its unit."""
    if sheet[column].dtype.kind not in "iuf":
        return None
    return next((n for n in sheet if "unit" in n.lower() and _holds_units(sheet[n])), None)


def _time_column(sheet: pd.DataFrame, header: Times | None) -> str | None:
    """Return the column of the sheet that holds the time, unless the header knows better."""
    found = [name for name in sheet if re.fullmatch(r"time[ _.]?(points?)?", name, re.I)]
    found = [name for name in found if name.lower() == "time"] or found
    if not found:
        found = [
            n
            for n in sheet
            if (TIME_COLUMN.fullmatch(n) or unit_in(n))
            and "unit" not in n.lower()
            and sheet[n].nunique() > 1
        ]
        if header is not None and header.marked:  # then an age or a day of extraction is no rival
            found = [name for name in found if is_equivalent(sheet[name], header.values)][:1]
        found = [name for name in found if not name.lower().startswith("date")] or found
    if len(found) > 1 and (subject := subject_column(sheet)):
        found = [name for name in found if not follows_from(sheet[name], sheet[subject])] or found
    if len(found) > 1:
        raise ValueError(
            f"The time could be in any of the sample sheet's columns {listing(found)}. Say which, "
            f"as with {argument('time', found[0])}."
        )
    if (
        found
        and (subject := subject_column(sheet))
        and found[0].lower() == "age"
        and follows_from(sheet[found[0]], sheet[subject])
    ):
        within = [
            n
            for n in sheet
            if not (follows_from(sheet[n], sheet[subject]) or sheet[n].is_unique or has_a_role(n))
        ]
        if within:
            raise ValueError(
                f"{found[0]!r} is the same in all samples of a {subject}, and {listing(within)} is "
                f"not. Say which is the time, as with {argument('time', within[0])}."
            )
    return found[0] if found else None


def _without_time_words(titles: list[str], times: np.ndarray) -> list[str]:
    """Remove the words that all samples of one time have, and no other."""
    words = [re.split(r"[\s_]+", title) for title in titles]
    at, sizes = defaultdict(list), Counter(times.tolist())
    for own, time in zip(words, times.tolist(), strict=True):
        for word in set(own):
            at[word].append(time)
    of_time = {word for word, ts in at.items() if len(set(ts)) == 1 and len(ts) == sizes[ts[0]]}
    kept = [[word for word in own if word not in of_time] for own in words]
    # Where all have as many words, each place is read as a whole.
    return titles if len(set(map(len, words))) == 1 else [" ".join(own) for own in kept]
