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
from .._parse.roles import TIME_COLUMN, follows_from, has_a_role, is_equivalent
from .._parse.time_values import as_times, offer_of_stages
from .._parse.times import (
    REPLICATE,
    Times,
    looks_like_time,
    read_stages,
    read_times,
    seconds_in,
    unit_in,
)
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
            f"in, or pick the other samples with {argument('columns', [...])}."
        )
    return values


def _in_titles(titles: list[str], stages: Sequence[str] | None) -> Times:
    if stages is not None:
        return read_stages(titles, stages)
    try:
        return read_times(titles, known_times=len(set(titles)) < len(titles))
    except NoTimesError:
        # People number samples from 1, so in a table a count from 0 is one of hours or days.
        if any(re.fullmatch(r"(?:.*[^a-z\d.]|x|d)?0+", title, re.I) for title in titles):
            return read_times(titles, known_times=True)
        raise


def sample_times(
    sheet: pd.DataFrame, titles: list[str], time: Any, stages: Sequence[str] | None
) -> tuple[Labels, list[str], list[str]]:
    """Return the times, the titles without them, and the columns of the sheet that gave them."""
    try:
        header, problem = _in_titles(titles, stages), None
    except (NoTimesError, AmbiguousTimesError) as error:
        header, problem = None, error
    names = list(sheet.index)
    is_partial = isinstance(time, Mapping) and not set(names) <= set(map(as_text, time))
    column = time if isinstance(time, str) else None
    if time is None or is_partial:
        column = _time_column(sheet, header)
    if is_partial and column is None and header is None:  # the mapping may hold a column's words
        words = set(map(as_text, time)) - set(names)
        holders = (n for n in sheet if words and words < set(map(as_text, sheet[n])))
        column = next(holders, None)

    if column is not None:
        labels, taken = _of_column(sheet, column, time if is_partial else None, stages)
    elif is_partial:
        return *_completed(titles, names, time), []
    elif time is not None:
        labels, taken = _of_values(per_sample(sheet, "time", time), stages), []
    elif header is not None:
        return Labels(header.values, header.unit, stages=tuple(stages or ())), header.rests, []
    else:
        remedy = _offer_of_column(sheet, problem) or _remedy(problem, names, titles, stages)
        raise ValueError(f"{problem} {remedy}")
    if header is not None and is_equivalent(header.values, labels.times):
        return labels, header.rests, taken
    return labels, _without_time_words(titles, labels.times), taken


def _of_column(
    sheet: pd.DataFrame, column: str, given: Mapping[Any, Any] | None, stages: Sequence[str] | None
) -> tuple[Labels, list[str]]:
    """Return the times in a column, of which some may be `given`; and the columns used."""
    taken = [column]
    if given is not None:
        labels, _ = _completed(list(map(as_text, sheet[column])), list(sheet.index), given)
    else:
        values = per_sample(sheet, "time", column)
        if units := _unit_column(sheet, column):
            values = values.map(as_text) + " " + sheet[units].astype(str)
            taken.append(units)
        labels = _of_values(values, stages)
    return labels if labels.unit or labels.stages else replace(labels, unit=unit_in(column)), taken


def _likeness_to_times(column: pd.Series) -> tuple[bool, bool, bool]:
    """Return a key that sorts first what samples share, then what reads as times, then numbers."""
    if column.hasnans:
        return False, False, False
    try:
        as_times(column)
    except (NoTimesError, AmbiguousTimesError):
        return not column.is_unique, False, False
    return not column.is_unique, True, column.dtype.kind in "iuf"


def _offer_of_column(sheet: pd.DataFrame, problem: Any) -> str:
    """Say how to name the column of times, if a sheet has some that might be it."""
    unknown = [name for name in sheet if not has_a_role(name) and sheet[name].nunique() > 1]
    if not unknown or (isinstance(problem, NoTimesError) and problem.untimed):
        return ""
    likeliest = max(unknown, key=lambda name: _likeness_to_times(sheet[name]))
    return (
        f"If one of the sample sheet's columns {listing(unknown, 20)} holds them, name it, as with "
        f"{argument('time', likeliest)}. Or give one for each sample, with "
        f"{argument('time', [...])}."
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
        f"sheet, with {argument('samples')}. {offer_of_stages(filter(None, words))} {columns}. "
        "For a row for each measurement, use tc.read_long."
    )


def _words(title: str) -> list[str]:
    """Split a title into words. Beside 2h_1, the 1 of NT1 is a replicate too."""
    return re.split(r"[\s_,.-]+|(?<=[a-zA-Z])(?=\d+$)", title)


def mapped_times(given: Mapping[Any, Any], names: list[str], titles: list[str]) -> list[Any]:
    """Return the time that a mapping gives each sample by its name or a word of it, or None."""
    given = {as_text(key): value for key, value in given.items()}
    words = given.keys() - {*names, *titles}
    keys = (
        [name, title, *filter(words.__contains__, _words(title))]
        for name, title in zip(names, titles, strict=True)
    )
    return [next((given[key] for key in own if key in given), None) for own in keys]


def _completed(
    titles: list[str], names: list[str], given: Mapping[Any, Any]
) -> tuple[Labels, list[str]]:
    """Return the times, which a mapping gives some and the others state; and the titles' rests."""
    known = {*names, *titles, *(word for title in titles for word in _words(title))}
    if unknown := [key for key in map(as_text, given) if key not in known]:
        raise ValueError(
            f"{argument('time')} names {listing(unknown)}, and the samples are "
            f"{listing(dict.fromkeys(titles), 20)}. Correct it."
        )
    stated = mapped_times(given, names, titles)
    is_open = np.array([value is None for value in stated])
    # A single "16h" is read as one of a course that starts at 0.
    own = _of_values(pd.Series([0, *(value for value in stated if value is not None)]), None)
    if not is_open.any():
        return replace(own, times=own.times[1:]), _without_time_words(titles, own.times[1:])
    rests = np.array(titles, object)
    try:
        others = read_times(list(rests[is_open]), known_times=True)
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(
            f"{error} Add {listing(dict.fromkeys(rests[is_open]))} to {argument('time')}, or "
            f"name the samples with {argument('columns')}."
        ) from None
    lengths = seconds_in(own.unit), seconds_in(others.unit)
    times = np.empty(len(titles))
    times[is_open] = others.values
    times[~is_open] = own.times[1:] * (lengths[0] / lengths[1] if all(lengths) else 1)
    shared = {word for rest in others.rests for word in _words(REPLICATE.sub("", rest))}
    rests[~is_open] = [_without_stand_in(title, shared) for title in rests[~is_open]]
    rests[is_open] = others.rests
    return Labels(times, others.unit), list(rests)


def _without_stand_in(title: str, shared: set[str]) -> str:
    """Remove the word that stands for a time: pre, in wt_pre_1 beside wt_2h_1.

    It stays where no other word is shared, as the name of a baseline.
    """
    words, stated = _words(REPLICATE.sub("", title)), [m[0] for m in REPLICATE.finditer(title)]
    names = {word for word in words if len(word) > 1 and word.isalpha()}
    stand_ins = names - shared if names & shared else set()
    return " ".join([*(word for word in words if word not in stand_ins), *stated]).strip()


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
        found = [name for name in sheet if _may_name_time(name) and sheet[name].nunique() > 1]
        if header is not None and header.marked:  # then an age or a day of extraction is no rival
            return next((name for name in found if is_equivalent(sheet[name], header.values)), None)
        # An age or a date is the time only where nothing else is.
        found = [name for name in found if not re.match("age|date", name, re.I)] or found
        found = [name for name in found if not _varying_instead(sheet, name)] or found
    if len(found) > 1:
        raise ValueError(
            f"The time could be in any of the sample sheet's columns {listing(found)}. Say which, "
            f"as with {argument('time', found[0])}."
        )
    if found and found[0].lower() == "age" and (rival := _varying_instead(sheet, found[0])):
        raise ValueError(
            f"{found[0]!r} is the same in all samples of a {rival[0]}, and {rival[1]!r} is not. "
            f"Say which is the time, as with {argument('time', rival[1])}."
        )
    return found[0] if found else None


def _may_name_time(name: str) -> bool:
    return bool(TIME_COLUMN.fullmatch(name) or unit_in(name)) and "unit" not in name.lower()


def _varying_instead(sheet: pd.DataFrame, name: str) -> tuple[str, str] | None:
    """Return a column of subjects with one value of `name` each, and one that varies in them."""
    others = [n for n in sheet if n != name and not sheet[n].is_unique]
    rivals = [n for n in others if _may_name_time(n) or not has_a_role(n)]
    for subject in (n for n in others if follows_from(sheet[name], sheet[n])):
        varying = [n for n in rivals if not follows_from(sheet[n], sheet[subject])]
        if varying:
            return subject, max(varying, key=lambda n: _likeness_to_times(sheet[n]))
    return None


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
