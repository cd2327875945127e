"""Replicates and conditions from what names hold beside their time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .times import REPLICATE, AmbiguousTimesError, read_times


@dataclass(frozen=True)
class Labels:
    """The time, replicate and condition of each of a set of names."""

    times: np.ndarray
    unit: str = ""
    replicates: list[str] | None = None
    conditions: list[str] | None = None
    #: False where the names were read as times only because they hold numbers.
    marked: bool = True


def read_names(names: Sequence[str], *, known_times: bool = False) -> Labels:
    """Read the design from names. Raises as `read_times` does."""
    times = read_times(names, known_times=known_times)
    replicates, conditions = read_groups(names, times.rests, times.values)
    return Labels(times.values, times.unit, replicates, conditions, times.marked)


def read_groups(
    names: Sequence[str], rests: Sequence[str], times: np.ndarray
) -> tuple[list[str] | None, list[str] | None]:
    """Return each name's replicate and condition, from what is left of it without its time."""
    stated = [" ".join(_identifier(m[0]) for m in REPLICATE.finditer(rest)) for rest in rests]
    replicates = [stated] if len(set(stated)) > 1 else []
    words = [re.findall(r"(?:\d\.\d|[^\s_.,;:|/()\[\]-])+", REPLICATE.sub(" ", r)) for r in rests]
    conditions = []
    # From the right, since a replicate usually ends a name: in A_0h_1, A is the condition.
    for field in reversed(_fields(words)):
        distinct = {word.lower() for word in field}
        if len(distinct) in (
            1,
            len({(word.lower(), t) for word, t in zip(field, times, strict=True)}),
        ):
            continue  # a shared prefix, or a word for one time only: an accession, or the time
        if not replicates and _enumerates(distinct - {""}):
            replicates.append(field)
        elif not replicates and (split := _split_numbered(field)):
            conditions.append(split[0])
            replicates.append(split[1])
        else:
            conditions.append(field)
    groups = _joined(conditions[::-1])
    if groups is not None and not _are_courses(names, groups, times):
        groups = None
    return _joined(replicates), groups


def _identifier(token: str) -> str:
    """Return the 2 of rep02, or the B of repB."""
    digits = re.search(r"\d+$", token)
    return str(int(digits[0])) if digits else token[-1].upper()


def _fields(words: list[list[str]]) -> list[list[str]]:
    """Turn each name's words into fields that all names have."""
    if len(set(map(len, words))) == 1:
        return [list(field) for field in zip(*words, strict=True)]
    # Conditions may differ in their number of words: wt_1 beside double_ko_1.
    ends = [w.pop() if w and re.fullmatch(r"\d+|[A-Za-z]", w[-1]) else "" for w in words]
    return [["_".join(w) for w in words], ends]


def _enumerates(words: set[str]) -> bool:
    """Tell whether words run 1, 2, 3 or a, b, c or m1, m2, m3, perhaps with one left out."""
    if all(re.fullmatch("[a-z]", word) for word in words):
        return max(map(ord, words)) - ord("a") <= len(words)
    if len({word.rstrip("0123456789") for word in words}) > 1:
        return False
    matches = [re.fullmatch(r"[a-z]?(\d+)", word) for word in words]
    numbers = [int(match[1]) for match in matches if match]
    # A 0 is a dose, not a count.
    return len(numbers) == len(words) and min(numbers) > 0 and max(numbers) <= len(words) + 1


def _split_numbered(field: list[str]) -> tuple[list[str], list[str]] | None:
    """Split wt1, wt2, ko1, ko2 into condition and replicate; leave cdc25, cdc28 alone."""
    parts = [m.groups() for word in field if (m := re.fullmatch(r"(.*\D)(\d+)", word))]
    numbers = defaultdict(set)
    for stem, number in parts:
        numbers[stem.lower()].add(number)
    if len(parts) < len(field) or not all(len(n) > 1 and _enumerates(n) for n in numbers.values()):
        return None
    return [stem for stem, _ in parts], [number for _, number in parts]


def _joined(fields: list[list[str]]) -> list[str] | None:
    """Join fields into one label a name, spelt alike whatever its case; None if all are one."""
    labels = ["_".join(filter(None, parts)) for parts in zip(*fields, strict=True)]
    spelling = {label.lower(): label for label in sorted(labels, reverse=True)}
    return [spelling[label.lower()] for label in labels] if len(spelling) > 1 else None


def _are_courses(names: Sequence[str], groups: list[str], times: np.ndarray) -> bool:
    """Tell whether the groups are conditions, or stages of one course (ctrl_0h, drug_2h, …)."""
    spans = defaultdict(set)
    for group, time in zip(groups, times, strict=True):
        spans[group].add(time)
    if sum(map(len, spans.values())) == len(set(times)):  # no time is in two groups
        ends = np.ravel(sorted((min(span), max(span)) for span in spans.values()))
        if (np.diff(ends) >= 0).all():
            return False
    if lone := [group for group, span in spans.items() if len(span) < 2 or not group]:
        raise AmbiguousTimesError(
            f"{names[groups.index(lone[0])]!r} could be a condition of its own, or belong to the "
            f"time course of {next((g for g in spans if g not in lone), 'the other names')!r}."
        )
    return True
