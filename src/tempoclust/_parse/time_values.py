"""Times from the cells of a column: numbers, dates, durations or text."""

import numpy as np
import pandas as pd

from .._runtime.text import as_text
from .names import Labels
from .times import AmbiguousTimesError, NoTimesError, read_times


def as_times(values: pd.Series) -> Labels:
    """Read times from numbers, dates, durations or text such as "2h"."""
    if (
        values.dtype.kind in "iuf"
        and np.isfinite(numbers := values.to_numpy(float, copy=True)).all()
    ):
        return Labels(numbers)
    values = pd.Series(np.asarray(values)).infer_objects()
    if values.dtype.kind == "O" and not values.is_unique:  # cells: read each spelling once
        codes, distinct = pd.factorize(values)
        labels = as_times(pd.Series(distinct))
        return Labels(labels.times[codes], labels.unit)
    if values.dtype.kind == "M":
        values = values - values.min()
    if values.dtype.kind == "m":
        return Labels((values / pd.Timedelta(hours=1)).to_numpy(float), "h")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    if np.isfinite(numbers).all():
        return Labels(numbers)
    try:
        times = read_times([as_text(value) for value in values], known_times=True)
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(
            f"{error} Give the times as finite numbers, as in tc.pp.setup(adata, time=...)."
        ) from None
    return Labels(times.values, times.unit)
