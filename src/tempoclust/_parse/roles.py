"""A role for every column of a sample sheet, and for every part of the samples' names.

Known words only spare a question where the column says what it is. A column that tells apart
samples which would be averaged, and has no role, stops the call.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._runtime import log
from .._runtime.text import argument, listing
from .labels import as_labels_in_order, joint_codes
from .names import Groups, doubt_about, without_a_course
from .times import BATCH_WORDS, SUBJECT_WORDS, unit_in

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

    conditions: pd.Categorical | list[str] | None
    replicates: list[Any] | None
    covariates: list[str]
    #: The sheet, with any covariates that only the names held.
    sheet: pd.DataFrame


def _codes(*columns: Any) -> np.ndarray:
    """Return a code for each combination of values. A missing value is one more."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        own = pd.factorize(np.asarray(column, object), use_na_sentinel=False)[0]
        codes = pd.factorize(codes * len(own) + own)[0]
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


def assign_roles(
    sheet: pd.DataFrame,
    times: np.ndarray,
    groups: Groups | None,
    *,
    conditions: pd.Categorical | None,
    replicates: list[Any] | None,
    covariates: list[str] | None,
    taken: Collection[str],
) -> Roles:
    """Complete a design of which the user may have given the conditions, replicates or covariates.

    `groups` is what the names say; without names, as in a long table, no condition is guessed.
    `taken` are the columns that were named for the time, the conditions and the replicates.
    """
    sheet, has_names = sheet.copy(), groups is not None
    if groups is not None:
        sheet = sheet.assign(**{w: x for w, x in groups.batches.items() if w not in sheet})
    taken = [*taken, *(covariates or ())]
    free = [name for name in sheet if name not in taken and _codes(sheet[name]).max() > 0]
    factors: list[str] = []
    if conditions is None and has_names:
        factors = _known_factors(sheet, free, times)
    is_subject = replicates is not None
    if replicates is None:
        replicates, is_subject = _known_replicates(
            sheet, free, _codes(times, *(sheet[f] for f in factors))
        )
    explicit = [] if conditions is None else [conditions]

    def point() -> np.ndarray:
        return _codes(times, *explicit, *(sheet[name] for name in factors))

    def is_harmless(column: Any) -> bool:
        """Tell whether a column describes the time or the condition, a replicate, or one sample."""
        describes = follows_from(column, point()) or _codes(column).max() >= max(len(sheet) / 2, 2)
        return describes or (replicates is not None and is_equivalent(column, replicates))

    if groups is not None and groups.conditions is not None:
        named = pd.Series(groups.conditions, sheet.index)
        if not (
            is_harmless(named) or any(is_equivalent(named, sheet[c]) for c in covariates or ())
        ):
            sheet[_FROM_NAMES] = named
            free.append(_FROM_NAMES)
            if conditions is None and not any(
                is_equivalent(named, sheet[c]) for c in free[:-1] if is_nuisance(c)
            ):
                _require_courses(groups, sheet, times)
                factors.append(_FROM_NAMES)
    if replicates is None and groups is not None:
        replicates = groups.replicates

    nuisances = [name for name in free if is_nuisance(name)]
    for name in nuisances:
        if covariates is None and follows_from(sheet[name], point()):
            log.warning(
                f"{name!r} changes only with the time or the condition, so its effect cannot be "
                "told from theirs, and stays in the data"
            )
    used = [
        name
        for name in nuisances
        if not follows_from(sheet[name], point())
        and not sheet[name].is_unique
        and sheet[name].notna().all()
    ]
    accounted = [sheet[name] for name in [*used, *(covariates or ())]]
    open_ = [
        name
        for name in free
        if name not in (*factors, *nuisances)
        and not (_SUBJECT.fullmatch(name) or _REPLICATE.fullmatch(name) or is_harmless(sheet[name]))
        and not any(is_equivalent(sheet[name], other) for other in accounted)
    ]
    if open_ and (conditions is None or not has_names):
        raise ValueError(
            _question(
                sheet,
                times,
                open_,
                [
                    *factors,
                    *(
                        c
                        for c in taken
                        if conditions is not None and follows_from(sheet[c], conditions)
                    ),
                ],
                covariates or used,
            )
        )
    if open_:
        log.warning(
            f"samples of one time and condition differ in {listing(open_)}. As the conditions were "
            "given, that is taken for a covariate"
        )
    complete = [name for name in open_ if sheet[name].notna().all()]
    covariates = [*(used if covariates is None else covariates), *complete]

    if factors:
        conditions = crossed([sheet[name] for name in factors])
    elif (
        conditions is None
        and "condition" in sheet
        and "condition" not in taken
        and sheet["condition"].nunique() == 1
    ):
        conditions = as_labels_in_order(sheet["condition"])
    # Replicate 1 of another batch is another replicate. That of another lane is the same.
    apart = [sheet[name] for name in covariates if not _REPEAT.fullmatch(name)]
    if (
        replicates is not None
        and not is_subject
        and apart
        and not follows_from(_codes(*apart), point(), replicates)
    ):
        replicates = list(crossed([*apart, pd.Series(replicates)]))
    if replicates is None and point().max() + 1 < len(sheet):
        replicates = list(pd.Series(point()).groupby(point()).cumcount() + 1)
    if _FROM_NAMES not in covariates:
        sheet = sheet.drop(columns=_FROM_NAMES, errors="ignore")
    return Roles(conditions, replicates, covariates, sheet)


def has_a_role(name: str) -> bool:
    """Tell whether the name of a column says what it is in a design."""
    patterns = (
        _CONDITION,
        _SUBJECT,
        _REPLICATE,
        _NUISANCE,
        re.compile(r"time.?(point)?|days?|age|dose", re.I),
    )
    return bool(unit_in(name)) or any(pattern.fullmatch(name) for pattern in patterns)


def subject_column(sheet: pd.DataFrame) -> str | None:
    """Return the column that names the subjects, if any does."""
    return next(filter(_SUBJECT.fullmatch, sheet.columns), None)


def is_nuisance(name: str) -> bool:
    """Tell whether a column calls itself a batch, a lane or the like."""
    return bool(_NUISANCE.fullmatch(name) or _REPEAT.fullmatch(name))


def _with_courses(
    sheet: pd.DataFrame, times: np.ndarray, factors: list[str], more: list[str]
) -> list[str]:
    """Add those of `more` that tell samples apart, and leave every condition a time course."""
    for name in more:
        before = [sheet[factor] for factor in factors]
        splits = not follows_from(sheet[name], times, *before) or name.lower() == "condition"
        if (
            splits
            and without_a_course(_codes(*before, sheet[name]).tolist(), times) is None
            and sheet[name].notna().all()
        ):
            factors = [*factors, name]
    return factors


def _known_factors(sheet: pd.DataFrame, free: list[str], times: np.ndarray) -> list[str]:
    known = sorted(filter(_CONDITION.fullmatch, free), key=lambda name: name.lower() != "condition")
    return _with_courses(sheet, times, [], known)


def _known_replicates(
    sheet: pd.DataFrame, free: list[str], point: np.ndarray
) -> tuple[list[Any] | None, bool]:
    """Return the labels of a column that names replicates, and whether those are subjects."""
    for pattern in (_SUBJECT, _REPLICATE):
        for name in filter(pattern.fullmatch, free):
            # maSigPro's "Replicate" numbers the groups of replicates, and not their members.
            numbers_groups = (
                pattern is _REPLICATE
                and point.max() + 1 < len(point)
                and follows_from(sheet[name], point)
                and not any(map(_REPEAT.fullmatch, free))
            )
            if not numbers_groups and sheet[name].notna().all():
                return list(sheet[name]), pattern is _SUBJECT
    return None, False


def _require_courses(groups: Groups, sheet: pd.DataFrame, times: np.ndarray) -> None:
    if doubt := doubt_about(groups, list(sheet.index), times):
        if groups.like_subjects:
            remedy = f"If they are subjects, pass {argument('replicate', groups.conditions)}."
        else:
            remedy = f"Give each sample's condition, with {argument('condition', [...])}."
        also = f" If conditions, pass that list as {argument('condition')}." * groups.like_subjects
        raise ValueError(f"{doubt} {remedy}{also}")


def _question(
    sheet: pd.DataFrame,
    times: np.ndarray,
    open_: list[str],
    factors: list[str],
    covariates: list[str],
) -> str:
    """Ask for the roles of some columns, with the answer that their layout suggests."""
    problem = (
        f"There are several values at one time, which differ in {listing(open_, 20)} and would be "
        "averaged."
    )
    more = _with_courses(sheet, times, factors, open_)
    if more == factors:
        return (
            f"{problem} If that is a nuisance, such as a batch, pass "
            f"{argument('covariates', [*covariates, *open_])}. If it makes separate time courses, "
            "give the samples a column of conditions that each have several times."
        )
    return (
        f"{problem} If that makes separate time courses, pass "
        f"{argument('condition', more if len(more) > 1 else more[0])}. If it is a nuisance, such "
        f"as a batch, name it as {argument('covariates')} instead."
    )
