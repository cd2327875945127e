"""Replicates and conditions from what names hold beside their time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.text import listing
from .errors import AmbiguousTimesError
from .times import BATCH_WORDS, REPLICATE, read_stages, read_times


@dataclass(frozen=True)
class Labels:
    """The time, replicate and condition of each of a set of names."""

    times: np.ndarray
    unit: str = ""
    replicates: list[str] | None = None
    conditions: list[str] | None = None
    #: The name of each time from 0 on, if those are stages.
    stages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Groups:
    """The role of every part that varies among names, beside their time."""

    replicates: list[str] | None
    conditions: list[str] | None
    #: Batches, runs and lanes, by their word.
    batches: dict[str, list[str]]
    #: Whether the conditions could as well be the numbers of subjects.
    like_subjects: bool


def read_names(names: Sequence[str], stages: Sequence[str] | None = None) -> Labels:
    """Read the design from names. Raises as `read_times` does."""
    times = read_times(names) if stages is None else read_stages(names, stages)
    groups = read_groups(times.rests, times.values)
    if doubt := doubt_about(groups, names, times.values):
        raise AmbiguousTimesError(doubt)
    return Labels(
        times.values, times.unit, groups.replicates, groups.conditions, tuple(stages or ())
    )


def doubt_about(groups: Groups, names: Sequence[str], times: np.ndarray) -> str | None:
    """Return what keeps the conditions of names from being taken as they are, if anything does."""
    if groups.conditions is None:
        return None
    if groups.like_subjects:
        return f"{listing(dict.fromkeys(groups.conditions))} could be subjects, or conditions."
    if (lone := without_a_course(groups.conditions, times)) is None:
        return None
    other = next((group for group in groups.conditions if group != lone), "")
    return (
        f"{names[groups.conditions.index(lone)]!r} could be a condition of its own, or belong to "
        f"the time course of {other!r}."
    )


def without_a_course(groups: Sequence[Any], times: np.ndarray) -> Any:
    """Return a group that has one time only, and neither is a baseline nor has one; else None."""
    spans, first = _spans(groups, times), times.min()
    lone = [group for group, span in spans.items() if len(span) < 2]
    holders = [group for group, span in spans.items() if first in span]
    if any(span != {first} for span in spans.values()) and set(holders) <= set(lone):
        return None  # all others start from the baseline
    return next((group for group in lone if group not in holders), None)


def _spans(groups: Sequence[Any], times: np.ndarray) -> dict[Any, set[float]]:
    spans = defaultdict(set)
    for group, time in zip(groups, times, strict=True):
        spans[group].add(time)
    return spans


def follow_each_other(groups: Sequence[Any], times: np.ndarray) -> bool:
    """Tell whether groups are the phases of one course, as in ctrl_0h, drug_2h, drug_4h."""
    ends = np.array(sorted((min(span), max(span)) for span in _spans(groups, times).values()))
    return bool((ends[1:, 0] > ends[:-1, 1]).all())


def _take_turns(groups: Sequence[Any], times: np.ndarray) -> bool:
    """Tell whether groups have several times each, which overlap in range and never coincide."""
    sizes = [len(span) for span in _spans(groups, times).values()]
    return min(sizes) > 1 and sum(sizes) == len(set(times)) and not follow_each_other(groups, times)


def read_groups(rests: Sequence[str], times: np.ndarray) -> Groups:
    """Give a role to what is left of names without their times.

    A part is a replicate if it says so, or only counts. Any other is a condition, so that nothing
    is averaged on a guess.
    """
    batches = _stated_parts(rests)
    words = [re.findall(r"(?:\d\.\d|[^\s_.,;:|/\\()\[\]-])+", REPLICATE.sub(" ", r)) for r in rests]
    replicates = batches.pop("replicate", None)
    if replicates:  # Mock_rep1 may stand beside 2h_1
        for i, rest in enumerate(rests):
            if not (replicates[i] or rest.endswith(" ")):  # a blank stands where the time was
                replicates[i] = _pop_count(words[i])
    factors: list[list[str]] = []
    # From the right, since a replicate usually ends a name: in A_0h_1, A is the condition.
    for field in reversed(_fields(words)):
        lowered = [word.lower() for word in field]
        distinct, n_pairs = set(lowered), len(set(zip(lowered, times, strict=True)))
        if n_pairs == len(set(times)) and not _take_turns(lowered, times):
            continue  # one word at each time: a shared prefix, or the time itself
        if len(distinct) == n_pairs and _are_serial_numbers(distinct):
            if len(distinct) < len(field):  # subjects that were sampled once, and measured twice
                replicates = replicates or field
        elif all(re.fullmatch(r"l00\d", word) for word in distinct):  # as Illumina writes it
            batches["lane"] = field
        elif not replicates and _enumerates(distinct - {""}):
            replicates = field
        elif not replicates and (split := _split_numbered(field)):
            factors.insert(0, split[0])
            replicates = split[1]
        else:
            factors.insert(0, field)
    conditions = _joined(factors)
    is_one_course = conditions is None or follow_each_other(conditions, times)
    return Groups(
        # Without replicates, it is the batches that repeat the course.
        _joined([replicates] if replicates else list(batches.values())),
        None if is_one_course else [label or "unnamed" for label in conditions or ()],
        batches,
        not replicates and any(could_be_subjects(set(field)) for field in factors),
    )


def _stated_parts(rests: Sequence[str]) -> dict[str, list[str]]:
    """Return the varying parts that say what they are, by role: rep2, batch1, lane3."""
    stated: dict[str, list[str]] = defaultdict(lambda: [""] * len(rests))
    for i, rest in enumerate(rests):
        for match in REPLICATE.finditer(rest):
            word = (match["word"] or "rep").lower()
            role = word if word in BATCH_WORDS.split("|") else "replicate"
            stated[role][i] = f"{stated[role][i]} {_identifier(match[0])}".strip()
    return {role: field for role, field in stated.items() if len(set(field)) > 1}


def could_be_subjects(words: set[str]) -> bool:
    """Tell whether words look like numbers of subjects. Doses and alleles are few, and short."""
    if not _are_serial_numbers(words):
        return False
    numbers = [re.sub(r"\D", "", word) for word in words]
    fewest = 3 if min(map(len, numbers)) > 2 else 4
    return len(words) >= fewest and all(map(int, numbers))


def _pop_count(words: list[str]) -> str:
    """Remove and return a last word that is a number or one letter; "" if there is none."""
    return words.pop() if words and re.fullmatch(r"\d+|[A-Za-z]", words[-1]) else ""


def _are_serial_numbers(words: set[str]) -> bool:
    """Tell whether words differ only in a number at their end, as S1 and S14 do."""
    return len({word.rstrip("0123456789") for word in words}) == 1 and all(
        word[-1:].isdigit() and word.isascii() for word in words
    )


def _identifier(token: str) -> str:
    """Return the 2 of rep02, or the B of repB."""
    digits = re.search(r"\d+$", token)
    return str(int(digits[0])) if digits else token[-1].upper()


def _fields(words: list[list[str]]) -> list[list[str]]:
    """Turn each name's words into fields that all names have."""
    if len(set(map(len, words))) == 1:
        fields = [list(field) for field in zip(*words, strict=True)]
        # In Sham beside 2h_1, the last word of one is no replicate, and that of the other is.
        if not fields or len({word.isdigit() for word in fields[-1]}) == 1:
            return fields
    # Conditions may differ in their number of words: wt_1 beside double_ko_1.
    ends = list(map(_pop_count, words))
    return [["_".join(w) for w in words], ends]


def _enumerates(words: set[str]) -> bool:
    """Tell whether words run 1, 2, 3 or a, b, c or m1, m2, m3, perhaps with one left out."""
    if all(re.fullmatch("[a-z]", word) for word in words):
        return max(map(ord, words)) - ord("a") <= len(words)
    if letters := {word for word in words if len(word) == 1 and word.isalpha()}:  # Pre_A, 2h_1
        return _enumerates(letters) and all(map(str.isdigit, words - letters))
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
