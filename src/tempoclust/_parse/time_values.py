"""Times from the cells of a column: numbers, dates, durations, text, or stages in an order."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from .._runtime.text import argument, as_text
from .dates import elapsed
from .errors import AmbiguousTimesError, NoTimesError
from .names import Labels
from .times import read_stages, read_times


def as_times(values: pd.Series, stages: Sequence[str] | None = None) -> Labels:
    """Return the time of each cell. That of a stage is its place in the order, from 0.

    Raises as `read_times` does.
    """
    if stages is not None:
        codes, distinct = pd.factorize(values)
        places = read_stages([as_text(value) for value in distinct], stages).values
        return Labels(places[codes], stages=tuple(stages))
    if (
        values.dtype.kind in "iuf"
        and np.isfinite(numbers := values.to_numpy(float, copy=True)).all()
    ):
        return Labels(numbers)
    if getattr(values.dtype, "ordered", False):
        order = [as_text(name) for name in values.cat.remove_unused_categories().cat.categories]
        with suppress(NoTimesError, AmbiguousTimesError):  # "2h" stays two hours
            return as_times(values.cat.as_unordered())
        return as_times(values, order)
    values = pd.Series(np.asarray(values)).infer_objects()
    if values.dtype.kind in "mM":
        return Labels(*elapsed(values))
    codes, distinct = pd.factorize(values)  # single cells: each spelling is read once
    numbers = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce").to_numpy(float)
    if np.isfinite(numbers).all():
        return Labels(numbers[codes])
    times = read_times([as_text(value) for value in distinct], known_times=True)
    return Labels(times.values[codes], times.unit)


def stated_times(values: pd.Series, stages: Sequence[str] | None, remedy: str) -> Labels:
    """Do as `as_times`, but refuse with a `remedy`, and with the order that words would need."""
    try:
        return as_times(values, stages)
    except (NoTimesError, AmbiguousTimesError) as error:
        order = "" if stages is not None else f" {offer_of_stages(map(as_text, pd.unique(values)))}"
        raise ValueError(f"{error} {remedy}{order}") from None


def offer_of_stages(names: Iterable[str]) -> str:
    """Say how to take words for stages, if they are few."""
    order = list(dict.fromkeys(names))
    stages = argument("stages", order if 1 < len(order) <= 20 else [...])
    return f"If they are stages, give their order, as in {stages}."
