"""Conditions that start from the samples of another: a shared time 0."""

from typing import cast

import numpy as np
import pandas as pd

from .._runtime.text import argument, listing, on_command_line


def lenders(
    conditions: pd.Categorical | None, times: np.ndarray, baseline: list[str] | None
) -> dict[int, int]:
    """Return, for each condition that borrows samples of the first time, the one that lends them.

    A condition that exists only at the first time always lends them. A whole course does so if
    `baseline` names it, or a level of it. With None, that is asked where it seems to be meant.
    """
    names = [] if conditions is None else list(conditions.categories)
    parts = [set(name.split("_")) for name in names]
    named = {
        c
        for given in baseline or ()
        for c, name in enumerate(names)
        if (name == given if given in names else given in parts[c])
    }
    if conditions is None or len(names) < 2:
        return {}
    codes, is_first = conditions.codes, times == times.min()
    early, later = set(codes[is_first].tolist()), set(codes[~is_first].tolist())
    lacking, holders = sorted(later - early), sorted((early - later) | (early & named))
    if lacking and not holders and baseline is None and times.min() <= 0:
        _ask(names, parts, codes, times, sorted(early), lacking)
    if not holders:
        return {}
    if not lacking and early - later:  # its samples then join those that the others have
        lacking, holders = sorted(later), sorted(early - later)
    found = {c: _closest(parts, c, holders) for c in lacking}
    if unclear := [names[c] for c, lender in found.items() if lender is None]:
        raise ValueError(
            f"{listing(unclear)} could start from any of {listing(names[c] for c in holders)}. "
            "Give the samples of the first time one condition, or that of the course which they "
            "start."
        )
    return {c: lender for c, lender in found.items() if lender is not None}


def _closest(parts: list[set[str]], condition: int, holders: list[int]) -> int | None:
    """Return the holder that shares most levels with a condition, as ko_mock does with ko_LPS."""
    shared = [len(parts[condition] & parts[holder]) for holder in holders]
    return holders[shared.index(max(shared))] if shared.count(max(shared)) == 1 else None


def _ask(
    names: list[str],
    parts: list[set[str]],
    codes: np.ndarray,
    times: np.ndarray,
    holders: list[int],
    lacking: list[int],
) -> None:
    """Refuse courses that run beside another, and lack only its first time."""
    found = {c: _closest(parts, c, holders) for c in lacking}
    beside = [
        c
        for c, h in found.items()
        if h is not None and times[codes == c].min() <= times[codes == h].max()
    ]
    if beside:
        offered = list(dict.fromkeys(names[cast(int, found[c])] for c in beside))
        raise ValueError(
            f"Only {listing(offered)} has samples at the time {times.min():g}, so a response of "
            f"{listing(names[c] for c in beside)} before its first sample would be missed. If all "
            f"start from those samples, pass "
            f"{argument('baseline', offered if len(offered) > 1 else offered[0])} when you read or "
            f"set up the data. If not, "
            f"{'pass --no-baseline' if on_command_line.get() else 'set it to False'}."
        )


def require_baseline(
    conditions: pd.Categorical | None, times: np.ndarray, baseline: list[str]
) -> None:
    """Refuse a baseline that is no condition of the first time, or that no other needs."""
    early = [] if conditions is None else list(dict.fromkeys(conditions[times == times.min()]))
    for name in baseline:
        if not any(name in (condition, *condition.split("_")) for condition in early):
            raise ValueError(
                f"baseline={name!r} must name a condition that has the first time: "
                f"{listing(early)}."
            )
    if baseline and not lenders(conditions, times, baseline):
        raise ValueError(
            "baseline has no effect, since every condition has the first time. Leave it out."
        )
