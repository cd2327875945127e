"""A role for every column of a sample sheet, and for every part of the samples' names.

Known words only spare a question where the column says what it is. A column that tells apart
samples which would be averaged, and has no role, stops the call.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
    replicates: pd.Categorical | list[Any] | None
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
    draft = _Draft(sheet, times, _free_columns(sheet, times, taken), factors, conditions)
    draft.stated = [sheet[name] for name in covariates or ()]
    if groups and conditions is None:
        draft.take_known_factors()
    draft.take_replicates(replicates)
    if groups:
        draft.take_names(groups, may_split=conditions is None)
    covariates = draft.take_nuisances(covariates)

    # What is left would be averaged over.
    if unclear := draft.unclear():
        if conditions is None or not groups:
            raise ValueError(_question(draft, unclear, covariates))
        log.warning(
            f"samples of one time and condition differ in {listing(unclear)}. As the conditions "
            "were given, that is taken for a covariate"
        )
        covariates = [*covariates, *(name for name, x in unclear.items() if not x.hasnans)]
    return Roles(
        _constant(sheet, "condition", taken) if draft.conditions is None else draft.conditions,
        draft.replicate_labels(covariates) or _constant(sheet, "replicate", taken),
        covariates,
        sheet,
    )


@dataclass
class _Draft:
    """A design while its columns get their roles."""

    sheet: pd.DataFrame
    times: np.ndarray
    #: The varying columns that have no role yet.
    free: dict[str, pd.Series]
    #: The columns that make the conditions.
    factors: list[str]
    conditions: pd.Categorical | None
    #: The covariates that the user named.
    stated: list[pd.Series] = field(default_factory=list)
    replicates: list[Any] | None = None
    #: Whether a replicate's label means the same in every batch, as a donor's does.
    are_subjects: bool = True

    @property
    def point(self) -> np.ndarray:
        """A code for each time in each condition. The samples of one are averaged."""
        return _codes(self.times, *([] if self.conditions is None else [self.conditions]))

    def splitting(self, names: list[str]) -> list[str]:
        """Return those of some free columns that split the conditions into time courses."""
        times, found = self.times, []
        before: list[Any] = [np.zeros(len(times)) if self.conditions is None else self.conditions]
        for name in names:
            column = self.free[name]
            # Levels that never meet at one time count if each has a course, or the sheet says so.
            is_course = pd.Series(times).groupby(_codes(column)).nunique().min() > 1
            counts = is_course or name.lower() == "condition"
            splits = not follows_from(column, *before, *([] if counts else [times]))
            # Levels of one time each are no courses, unless they can start from a single baseline.
            is_by_time = follows_from(times, column) and column[times == times.min()].nunique() > 1
            has_courses = without_a_course(_codes(*before, column).tolist(), times) is None
            if splits and has_courses and not (is_by_time or column.hasnans):
                found.append(name)
                before.append(column)
        return found

    def take_known_factors(self) -> None:
        """Cross the columns that call themselves conditions."""
        known = filter(_CONDITION.fullmatch, self.free)
        self.factors = self.splitting(sorted(known, key=lambda name: name.lower() != "condition"))
        if self.factors:
            self.conditions = crossed([self.free.pop(name) for name in self.factors])

    def take_replicates(self, given: list[Any] | None) -> None:
        """Label the replicates as `given`, or by their subjects, their numbers or libraries."""
        free, point = self.free, self.point
        numbers = [free.pop(name) for name in list(free) if _REPLICATE.fullmatch(name)]
        # A plant or an animal that has a name, and replicates of its own, may be a species.
        subjects = [
            free.pop(name)
            for name in list(free)
            if _SUBJECT.fullmatch(name) and not _could_be_kinds(free[name], point, numbers)
        ]
        if point.max() + 1 < len(point) and not any(map(_REPEAT.fullmatch, free)):
            # maSigPro's "Replicate" numbers the groups of replicates, and not their members.
            numbers = [column for column in numbers if not follows_from(column, point)]
        subject, number = (
            next((list(column) for column in some if not column.hasnans), None)
            for some in (subjects, numbers)
        )
        self.replicates = given or subject or number or _libraries(self.sheet, point)
        self.are_subjects = self.replicates is not None and self.replicates is not number

    def take_names(self, groups: Groups, may_split: bool) -> None:
        """Add what the names say and the sheet does not: as conditions if they `may_split` them."""
        part = self._beyond_sheet(groups.conditions or [""] * len(self.times))
        # cold_1h, heat_2h, cold_3h and heat_4h are two courses, though none would be averaged.
        take_turns = self.conditions is None and follows_from(part, self.times)
        if part.nunique() > 1 and (take_turns or not self.accounts_for(part)):
            if may_split:
                _require_courses(replace(groups, conditions=list(part)), self.sheet, self.times)
                before = [] if self.conditions is None else [pd.Series(self.conditions)]
                self.conditions = crossed([*before, part])
            elif not any(is_equivalent(part, column) for column in self.free.values()):
                self.sheet[_FROM_NAMES] = self.free[_FROM_NAMES] = part
        self.replicates = self.replicates or groups.replicates

    def _beyond_sheet(self, labels: list[str]) -> pd.Series:
        """Return labels less what columns with a role say: wt, of wt_F beside a column of sexes."""
        words = [label.split("_") for label in labels]
        for name, column in self.sheet.items() if any(labels) else ():
            if name in self.free and not is_nuisance(name):
                continue
            said = [set(re.split(r"[\W_]+", as_text(cell).lower())) for cell in column]
            rests = [
                [w for w in own if w.lower() not in x] for own, x in zip(words, said, strict=True)
            ]
            is_in_all = all(len(a) < len(b) for a, b in zip(rests, words, strict=True))
            words = rests if is_in_all and not column.is_unique else words
        part = pd.Series(["_".join(own) or "unnamed" for own in words], self.sheet.index)
        # "wild type, male" may be what the sheet calls WT and M.
        nuisances = [x for n, x in self.sheet.items() if is_nuisance(n) and not x.is_unique]
        is_said = self.conditions is not None and follows_from(part, self.conditions, *nuisances)
        return pd.Series("", part.index) if is_said else part

    def unclear(self) -> dict[str, pd.Series]:
        """Return the columns that tell apart samples of one point, those of titles last."""
        left = {name: x for name, x in self.free.items() if not self.accounts_for(x)}
        titles = {name: left.pop(name) for name in list(left) if self.sheet[name].is_unique}
        parts = {name: self._beyond_sheet(list(map(as_text, x))) for name, x in titles.items()}
        return left | {name: titles[name] for name, x in parts.items() if not self.accounts_for(x)}

    def take_nuisances(self, given: list[str] | None) -> list[str]:
        """Return the covariates: those `given`, or else the columns that call themselves so."""
        nuisances = {name: self.free.pop(name) for name in list(self.free) if is_nuisance(name)}
        return separable(nuisances, self.point) if given is None else given

    def accounts_for(self, column: pd.Series) -> bool:
        """Tell whether a column says no more than the design, or only describes single samples."""
        known = [*self.stated, *filter(None, [self.replicates])]
        return (
            follows_from(column, self.point)
            or any(is_equivalent(column, other) for other in known)
            or _has_too_many_levels(column, self.times)
            or _holds_remarks(column, self.point)
            or _was_measured(column, self.replicates)
        )

    def replicate_labels(self, covariates: list[str]) -> list[Any] | None:
        """Return labels that tell the replicates of a point apart, if any point has several."""
        point = self.point
        if self.replicates is None:
            numbers = pd.Series(point).groupby(point).cumcount() + 1
            return list(numbers) if numbers.max() > 1 else None
        # Replicate 1 of another batch is another replicate. That of another lane is the same.
        batches = [self.sheet[name] for name in covariates if not _REPEAT.fullmatch(name)]
        if self.are_subjects or all(follows_from(x, point, self.replicates) for x in batches):
            return self.replicates
        return list(crossed([*batches, pd.Series(self.replicates)]))


def has_a_role(name: str) -> bool:
    """Tell whether the name of a column says what it is in a design."""
    patterns = (_CONDITION, _SUBJECT, _REPLICATE, _NUISANCE)
    return bool(
        unit_in(name)
        or re.fullmatch(r"time.?(point)?|age|dose", name, re.I)
        or any(pattern.fullmatch(name) for pattern in patterns)
    )


def is_nuisance(name: str) -> bool:
    return bool(_NUISANCE.fullmatch(name) or _REPEAT.fullmatch(name))


def _free_columns(
    sheet: pd.DataFrame, times: np.ndarray, taken: Collection[str]
) -> dict[str, pd.Series]:
    """Return the columns that vary, and that the user has given no role."""
    free = {name: as_factor(sheet[name], times) for name in sheet if name not in taken}
    return {name: column for name, column in free.items() if _codes(column).max() > 0}


def _constant(sheet: pd.DataFrame, name: str, taken: Collection[str]) -> pd.Categorical | None:
    """Return a column that gives all samples one label, if the sheet has it."""
    if name not in sheet or name in taken or sheet[name].hasnans or sheet[name].nunique() > 1:
        return None
    return as_labels_in_order(sheet[name])


def _libraries(sheet: pd.DataFrame, point: np.ndarray) -> list[Any] | None:
    """Return the labels, under any name, of what is sampled once and measured in several lanes."""
    lanes = [x for name, x in sheet.items() if _REPEAT.fullmatch(name) and not x.is_unique]
    for _, column in sheet.items() if lanes else ():
        is_replicate = follows_from(point, column) and not follows_from(column, point)
        is_repeated = not column.is_unique and follows_from(range(len(point)), column, *lanes)
        if is_replicate and is_repeated and not column.hasnans:
            return list(column)
    return None


def _could_be_kinds(column: pd.Series, point: np.ndarray, counts: list[pd.Series]) -> bool:
    are_words = all(len(word) > 2 and word.isalpha() for word in map(as_text, column.unique()))
    return are_words and any(not follows_from(count, point, column) for count in counts)


def _has_too_many_levels(column: pd.Series, times: np.ndarray) -> bool:
    """Tell whether there are too many levels for each to be a course. A baseline needs none."""
    later = column[times > times.min()]
    n_levels = column.nunique(dropna=False)
    return 2 * later.nunique(dropna=False) > len(later) and n_levels > max(len(column) / 2, 2)


def _holds_remarks(column: pd.Series, point: np.ndarray) -> bool:
    """Tell whether a column is filled for only a few samples, of which no two are replicates."""
    filled = column.notna().to_numpy()
    return bool(filled.mean() < 0.2) and pd.Index(point[filled]).is_unique


def _was_measured(column: pd.Series, replicates: list[Any] | None) -> bool:
    """Tell whether numbers are like a RIN or a donor's age: unlike doses, some are not shared."""
    if replicates is not None and follows_from(column, replicates):
        column = column[~pd.Index(replicates).duplicated()]
    return column.dtype.kind in "iuf" and bool((column.value_counts() == 1).sum() > 1)


def separable(nuisances: dict[str, pd.Series], point: np.ndarray) -> list[str]:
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


def _require_courses(groups: Groups, sheet: pd.DataFrame, times: np.ndarray) -> None:
    if doubt := doubt_about(groups, list(sheet.index), times):
        if groups.like_subjects:
            raise ValueError(
                f"{doubt} If they are subjects, pass {argument('replicate', groups.conditions)}. "
                f"If conditions, pass that list as {argument('condition')}."
            )
        raise ValueError(
            f"{doubt} Give each sample's condition, with {argument('condition', [...])}."
        )


def _question(draft: _Draft, unclear: dict[str, pd.Series], covariates: list[str]) -> str:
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
        if draft.replicates is None and could_be_subjects(set(map(as_text, column))):
            return (
                f"{problem} If {name!r} names the subjects, pass {argument('replicate', name)}. If "
                f"it makes separate time courses, name it as {argument('condition')} instead."
            )
    if more := draft.splitting(list(unclear)):
        factors = [*draft.factors, *more]
        offer = argument("condition", factors if len(factors) > 1 else factors[0])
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
