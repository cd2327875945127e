"""A role for every column of a sample sheet, and for every part of the samples' names.

Known words only spare a question where the column says what it is. A column that tells apart
samples which would be averaged, and has no role, stops the call.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._runtime import log
from .._runtime.text import argument, as_text, listing
from .errors import AmbiguousTimesError, NoTimesError
from .labels import as_labels_in_order, joint_codes
from .names import Groups, could_be_subjects, doubt_about, read_groups, without_a_course
from .times import BATCH_WORDS, SUBJECT_WORDS, read_times, unit_in

TIME_COLUMN = re.compile(r".*(time|hour|hpf|hpi).*|days?|dates?|age|stage", re.I)
_CONDITION = re.compile(r"conditions?|treatment|genotype|strain|group|lineage|cell.?line", re.I)
_SUBJECT = re.compile(rf"(?:{SUBJECT_WORDS})(?:.?id)?", re.I)
_REPLICATE = re.compile(r"(?:bio\w*?.?)?rep(?:licate)?(?:.?id)?", re.I)
#: The same library, measured again.
_REPEAT = re.compile(r"(?:.*[\W_])?(?:lane|run|flow.?cell|tech\w*?.?rep\w*)(?:.?id)?", re.I)
_NUISANCE = re.compile(rf"(?:.*[\W_])?(?:{BATCH_WORDS}|plate|plex|sex|gender)(?:.?id)?", re.I)
#: The column for what the names say, and the sheet does not.
_FROM_NAMES = "name_part"


@dataclass(frozen=True)
class Roles:
    """The design of some samples."""

    conditions: pd.Categorical | None
    replicates: list[Any] | None
    covariates: list[str]
    #: The sheet, with any covariates that only the names held.
    sheet: pd.DataFrame


def _codes(*columns: Any) -> np.ndarray:
    """Return a code for each combination of values. A missing value is one more."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        own = pd.factorize(np.asarray(column, object), use_na_sentinel=False)[0]
        codes = pd.factorize(codes * len(own) + own)[0] if codes.any() else own
    return codes


def follows_from(column: Any, *others: Any) -> bool:
    """Tell whether samples that agree in all the `others` agree in a column."""
    return bool(_codes(*others, column).max() == _codes(*others).max())


def is_equivalent(a: Any, b: Any) -> bool:
    """Tell whether two columns group the samples alike."""
    return follows_from(a, b) and follows_from(b, a)


def crossed(factors: Sequence[pd.Series]) -> pd.Categorical:
    """Return the combinations of factors that occur, as labels such as "wt_LPS", in their order."""
    parts = [as_labels_in_order(factor) for factor in factors]
    if len(parts) == 1:
        return parts[0]
    known = np.all([part.codes >= 0 for part in parts], axis=0)
    codes = np.full(len(known), -1)
    codes[known] = joint_codes([part[known] for part in parts])
    examples = np.flatnonzero(known)[np.unique(codes[known], return_index=True)[1]]
    levels = list(zip(*(part[examples] for part in parts), strict=True))
    names = ["_".join(level) for level in levels]
    if len(set(names)) < len(names):  # a_b with c, beside a with b_c
        names = [" | ".join(level) for level in levels]
    return pd.Categorical.from_codes(codes, names)


def factor_names(given: Any, columns: Collection[str]) -> list[str] | None:
    """Return the columns that `condition=` names, or None if it holds a value for each sample."""
    if isinstance(given, str):
        return [given]
    is_list = isinstance(given, list | tuple) and len(given) > 0
    names = is_list and all(isinstance(name, str) and name in columns for name in given)
    return list(given) if names and len(set(given)) == len(given) else None


def as_factor(column: pd.Series, times: np.ndarray) -> pd.Series:
    """Return the conditions in labels that state the time too, as wt_6h does; else the column."""
    if column.dtype.kind != "O" or column.isna().any() or not follows_from(times, column):
        return column
    if (rests := _without_times(list(map(as_text, column)), times)) is None:
        return column
    groups = read_groups(rests, times)
    # In a label that samples share, A and B are groups, and no replicates.
    counted = None if column.is_unique else groups.replicates
    if counted and not groups.conditions and not all(map(str.isalpha, counted)):
        return column  # 0h_1 may name a library, or a group
    conditions = groups.conditions or counted or ["all"] * len(times)
    is_usable = without_a_course(conditions, times) is None
    return pd.Series(conditions, column.index) if is_usable else column


def _without_times(labels: list[str], times: np.ndarray) -> list[str] | None:
    """Return labels less the times that they are known to have; None unless all state theirs."""
    with suppress(NoTimesError, AmbiguousTimesError):
        stated = read_times(labels, known_times=True)
        if is_equivalent(stated.values, times):
            return stated.rests
    # In wt6 beside ko6, only the known time shows the number to be one.
    cut = [
        re.subn(rf"(?<=[a-zA-Z]){re.escape(f'{time:g}')}$", "", label)
        for label, time in zip(labels, times, strict=True)
    ]
    return [rest for rest, _ in cut] if all(count for _, count in cut) else None


def assign_roles(
    sheet: pd.DataFrame,
    times: np.ndarray,
    groups: Groups | None,
    *,
    factors: list[str],
    conditions: pd.Categorical | None,
    replicates: list[Any] | None,
    covariates: list[str] | None,
    taken: Collection[str],
) -> Roles:
    """Complete a design of which the user may have given the conditions, replicates or covariates.

    `groups` is what the names say; without names, as in a long table, no condition is guessed.
    `factors` are the columns that were named for the conditions, and `taken` all that were named.
    """
    batches = groups.batches if groups else {}
    sheet = sheet.assign(**{word: x for word, x in batches.items() if word not in sheet})
    free = _free_columns(sheet, times, taken)
    is_given = conditions is not None
    if groups and not is_given:
        known = sorted(filter(_CONDITION.fullmatch, free), key=lambda n: n.lower() != "condition")
        factors = _with_courses(free, times, [times * 0], known)
    # Samples of one point, which is a time in a condition, are averaged.
    point = _codes(times, *([conditions] if is_given else map(free.pop, factors)))
    stated = [sheet[name] for name in covariates or ()]
    found = _replicates(free, point)
    if found[0] is None:
        found = _libraries(sheet.drop(columns=[*taken, *factors], errors="ignore"), point), True
    replicates, are_subjects = (replicates, True) if replicates else found

    from_names = []
    if groups and groups.conditions:
        part = pd.Series(groups.conditions, sheet.index)
        if not (is_given or factors) and follows_from(part, times):
            _require_courses(groups, sheet, times)  # the names share no time
        if not _is_accounted_for(part, point, replicates, stated):
            if is_given or any(is_equivalent(part, free[n]) for n in filter(_is_nuisance, free)):
                sheet[_FROM_NAMES] = free[_FROM_NAMES] = part
            else:
                _require_courses(groups, sheet, times)
                from_names, point = [part], _codes(point, part)
    replicates = replicates or (groups.replicates if groups else None)
    if not is_given:
        columns = [*(as_factor(sheet[name], times) for name in factors), *from_names]
        conditions = crossed(columns) if columns else _single_condition(sheet, taken)

    nuisances = {name: free.pop(name) for name in list(free) if _is_nuisance(name)}
    covariates = _separable(nuisances, point) if covariates is None else covariates
    unclear = {n: x for n, x in free.items() if not _is_accounted_for(x, point, replicates, stated)}
    if unclear and not (is_given and groups):
        base = [times * 0 if conditions is None else conditions]
        raise ValueError(_question(unclear, times, base, factors, covariates, bool(replicates)))
    if unclear:
        log.warning(
            f"samples of one time and condition differ in {listing(unclear)}. As the conditions "
            "were given, that is taken for a covariate"
        )
        covariates = [*covariates, *(name for name, x in unclear.items() if x.notna().all())]
    # Replicate 1 of another batch is another replicate. That of another lane is the same.
    apart = [] if are_subjects else [sheet[n] for n in covariates if not _REPEAT.fullmatch(n)]
    return Roles(conditions, _labelled(replicates, point, apart), covariates, sheet)


def has_a_role(name: str) -> bool:
    """Tell whether the name of a column says what it is in a design."""
    patterns = (_CONDITION, _SUBJECT, _REPLICATE, _NUISANCE)
    return bool(
        unit_in(name)
        or re.fullmatch(r"time.?(point)?|age|dose", name, re.I)
        or any(pattern.fullmatch(name) for pattern in patterns)
    )


def _is_nuisance(name: str) -> bool:
    return bool(_NUISANCE.fullmatch(name) or _REPEAT.fullmatch(name))


def _free_columns(
    sheet: pd.DataFrame, times: np.ndarray, taken: Collection[str]
) -> dict[str, pd.Series]:
    """Return the columns that vary, and that the user has given no role."""
    free = {name: as_factor(sheet[name], times) for name in sheet if name not in taken}
    return {name: column for name, column in free.items() if _codes(column).max() > 0}


def _single_condition(sheet: pd.DataFrame, taken: Collection[str]) -> pd.Categorical | None:
    """Return the name that a sheet gives to the one condition of all samples."""
    is_named = "condition" in sheet and "condition" not in taken
    is_constant = is_named and sheet["condition"].nunique() == 1 and not sheet["condition"].hasnans
    return as_labels_in_order(sheet["condition"]) if is_constant else None


def _with_courses(
    columns: dict[str, pd.Series], times: np.ndarray, before: list[Any], names: list[str]
) -> list[str]:
    """Return those of some columns that split the conditions `before` into time courses."""
    found: list[str] = []
    for name in names:
        others, column = [*before, *map(columns.get, found)], columns[name]
        splits = not follows_from(column, times, *others)
        # A sheet's own "condition" counts even if it changes only with the time.
        splits |= name.lower() == "condition" and not found
        # Levels of one time each are no courses, unless they can start from a single baseline.
        is_by_time = follows_from(times, column) and column[times == times.min()].nunique() > 1
        has_courses = without_a_course(_codes(*others, column).tolist(), times) is None
        if splits and has_courses and not (is_by_time or column.hasnans):
            found.append(name)
    return found


def _replicates(free: dict[str, pd.Series], point: np.ndarray) -> tuple[list[Any] | None, bool]:
    """Return the labels of the column that names replicates, and whether those are subjects.

    Columns that call themselves so are no longer `free`.
    """
    counts = [free.pop(name) for name in list(free) if _REPLICATE.fullmatch(name)]
    # A plant or an animal that has a name, and replicates of its own, may be a species.
    subjects = [
        free.pop(name)
        for name in list(free)
        if _SUBJECT.fullmatch(name) and not _could_be_kinds(free[name], point, counts)
    ]
    if point.max() + 1 < len(point) and not any(map(_REPEAT.fullmatch, free)):
        # maSigPro's "Replicate" numbers the groups of replicates, and not their members.
        counts = [column for column in counts if not follows_from(column, point)]
    for column in (*subjects, *counts):
        if not column.hasnans:
            return list(column), not any(column is other for other in counts)
    return None, False


def _libraries(sheet: pd.DataFrame, point: np.ndarray) -> list[Any] | None:
    """Return the labels, under any name, of what is sampled once and measured in several lanes."""
    lanes = [sheet[name] for name in filter(_REPEAT.fullmatch, sheet.columns)]
    for _, column in sheet.items() if lanes else ():
        is_replicate = follows_from(point, column) and not follows_from(column, point)
        is_repeated = not column.is_unique and follows_from(range(len(point)), column, *lanes)
        if is_replicate and is_repeated and not column.hasnans:
            return list(column)
    return None


def _could_be_kinds(column: pd.Series, point: np.ndarray, counts: list[pd.Series]) -> bool:
    are_words = all(len(word) > 2 and word.isalpha() for word in map(as_text, column.unique()))
    return are_words and any(not follows_from(count, point, column) for count in counts)


def _is_accounted_for(
    column: pd.Series,
    point: np.ndarray,
    replicates: list[Any] | None,
    covariates: list[pd.Series],
) -> bool:
    """Tell whether a column says no more than the design does, or only describes single samples."""
    if any(is_equivalent(column, other) for other in [*covariates, *filter(None, [replicates])]):
        return True
    if follows_from(column, point):
        return True
    if _codes(column).max() >= max(len(column) / 2, 2):  # too many levels for each to be a course
        return True
    filled = column.notna().to_numpy()
    if filled.mean() < 0.2 and follows_from(np.flatnonzero(filled), point[filled]):
        return True  # remarks on a few samples, of which no two are replicates
    # Values that were measured, such as a RIN or a donor's age, include some that nobody shares.
    of_subjects = replicates is not None and follows_from(column, replicates)
    once_each = column[~pd.Index(replicates).duplicated()] if of_subjects else column
    return column.dtype.kind in "iuf" and (once_each.value_counts() == 1).sum() > 1


def _separable(nuisances: dict[str, pd.Series], point: np.ndarray) -> list[str]:
    """Return the nuisances whose effect can be estimated, and warn of the others."""
    found = []
    for name, column in nuisances.items():
        if follows_from(column, point):
            log.warning(
                f"{name!r} changes only with the time or the condition, so its effect cannot be "
                "told from theirs, and stays in the data"
            )
        elif column.hasnans:
            log.warning(f"{name!r} has empty cells, so its effect stays in the data")
        elif not column.is_unique:
            found.append(name)
    return found


def _labelled(
    replicates: list[Any] | None, point: np.ndarray, batches: list[pd.Series]
) -> list[Any] | None:
    """Return labels that tell the replicates of a point apart, if any point has several."""
    if replicates is None:
        numbers = pd.Series(point).groupby(point).cumcount() + 1
        return list(numbers) if numbers.max() > 1 else None
    if batches and not follows_from(_codes(*batches), point, replicates):
        return list(crossed([*batches, pd.Series(replicates)]))
    return replicates


def _require_courses(groups: Groups, sheet: pd.DataFrame, times: np.ndarray) -> None:
    if doubt := doubt_about(groups, list(sheet.index), times):
        if groups.like_subjects:
            raise ValueError(
                f"{doubt} If they are subjects, pass {argument('replicate', groups.conditions)}. "
                f"If conditions, pass that list as {argument('condition')}."
            )
        has_courses = without_a_course(groups.conditions or [], times) is None
        offer = argument("condition", groups.conditions if has_courses else [...])
        raise ValueError(f"{doubt} Give each sample's condition, with {offer}.")


def _question(
    unclear: dict[str, pd.Series],
    times: np.ndarray,
    conditions: list[Any],
    factors: list[str],
    covariates: list[str],
    has_replicates: bool,
) -> str:
    """Ask for the roles of some columns, with the answer that their layout suggests."""
    problem = (
        f"There are several values at one time, which differ in {listing(unclear, 20)} and would "
        "be averaged."
    )
    for name, column in unclear.items():
        if column.hasnans:
            return (
                f"{problem} Fill the empty cells of {name!r}, with a word such as 'control' for "
                "samples that have none, or drop that column."
            )
        if not has_replicates and could_be_subjects(set(map(as_text, column))):
            return (
                f"{problem} If {name!r} names the subjects, pass {argument('replicate', name)}. If "
                f"it makes separate time courses, name it as {argument('condition')} instead."
            )
    if more := _with_courses(unclear, times, conditions, list(unclear)):
        offer = argument("condition", [*factors, *more] if factors or more[1:] else more[0])
        return (
            f"{problem} If that makes separate time courses, pass {offer}. If it is a nuisance, "
            f"such as a batch, name it as {argument('covariates')} instead; if it names the "
            f"subjects, as {argument('replicate')}."
        )
    return (
        f"{problem} If that is a nuisance, such as a batch, pass "
        f"{argument('covariates', [*covariates, *unclear])}. If it makes separate time courses, "
        "give the samples a column of conditions that each have several times."
    )
