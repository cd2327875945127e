"""From the arguments that tools share to arrays, and to the record of the call."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._data.read import read
from .._data.selection import Selection, per_row
from .._metrics.table import Metric
from .._timecourse import TimeCourse


@dataclass(frozen=True)
class Measurable:
    """Trajectories with their metric."""

    course: TimeCourse
    metric: Metric
    #: What a later call needs in order to read and measure the same.
    params: dict[str, Any]


def measurable(
    adata: AnnData,
    selection: Selection,
    rows: np.ndarray,
    metric: str | None,
    metric_kwds: Mapping[str, Any] | None,
) -> Measurable:
    """Read the trajectories among `rows` that the metric can measure."""
    if metric is None:
        metric = "slope" if selection.use_rep is None else "euclidean"
    chosen = Metric(metric, {} if metric_kwds is None else metric_kwds)
    course, selection = read(adata, selection, rows, needs_variation=chosen.entry.needs_variation)
    params = {**selection.params(), "metric": chosen.name, "metric_kwds": chosen.options}
    return Measurable(course, chosen, params)


def require_count(name: str, value: Any, least: int, most: int, of: str = "trajectories") -> int:
    """Return a count that lies between `least` and the number of items at hand."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    if int(value) > most:
        raise ValueError(
            f"{name}={value} is more than the {most:,} {of} that can be used. Lower {name}."
        )
    return int(value)


def generator(random_state: Any) -> np.random.Generator:
    """Return the generator for a seed."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be a whole number of at least 0, or None, not {random_state!r}."
        ) from None


def row_weights(adata: AnnData, weights: Any, rows: np.ndarray) -> np.ndarray:
    """Return the weights of `rows`."""
    if weights is None:
        return np.ones(len(rows))
    numbers = pd.to_numeric(per_row(adata, "weights", weights), errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)[rows]
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise ValueError("weights must be finite numbers, none negative and not all 0.")
    return values
