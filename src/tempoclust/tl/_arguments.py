"""From the arguments that tools share to arrays, and to the record of the call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cluster.methods import Method
from .._data.curves import DERIVATIVE, kind_of
from .._data.read import read
from .._data.selection import Selection, per_row
from .._data.write import record_of
from .._metrics.table import METRICS, Metric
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
        metric = "slope" if kind_of(adata, selection.use_rep) == "trajectories" else "euclidean"
    chosen = Metric(metric, {} if metric_kwds is None else metric_kwds)
    course, selection = read(adata, selection, rows, needs_variation=chosen.entry.needs_variation)
    params = {**selection.params(), "metric": chosen.name, "metric_kwds": chosen.options}
    return Measurable(course, chosen, params)


def by_shape(
    adata: AnnData,
    selection: Selection,
    rows: np.ndarray,
    metric: str | None,
    metric_kwds: Mapping[str, Any] | None,
) -> Measurable:
    """Read as `measurable` does, but by default z-scores under the Euclidean distance."""
    metric = "euclidean" if metric is None else metric
    if selection.standardize is None and kind_of(adata, selection.use_rep) == "trajectories":
        selection = replace(selection, standardize=not Metric(metric).entry.time_aware)
    return measurable(adata, selection, rows, metric, metric_kwds)


def inherited(adata: AnnData, key: str) -> dict[str, Any]:
    """Return the data and the metric that a partition was computed with."""
    earlier = record_of(adata, key)
    params = earlier["params"]
    if spline := earlier.get("spline"):
        params = {"use_rep": spline + DERIVATIVE, "condition": params.get("condition")}
    chosen = {name: params[name] for name in ("metric", "metric_kwds") if name in params}
    return Selection().over(params).params() | chosen


def as_clustered(adata: AnnData, params: dict[str, Any], rows: np.ndarray) -> Measurable:
    """Read rows as an earlier call did, or by shape if no metric is on record."""
    reader = measurable if "metric" in params else by_shape
    return reader(
        adata, Selection().over(params), rows, params.get("metric"), params.get("metric_kwds")
    )


def clusterer(method: Any, linkage: str | None, metric: Metric) -> Method:
    """Return a clusterer that suits the metric."""
    vectors = metric.entry.vectors
    if method is None:
        method = "hierarchical" if linkage else "kmeans" if vectors else "pam"
    chosen = Method(method, linkage or ("ward" if vectors else "average"))
    if linkage is not None and chosen.name != "hierarchical":
        raise ValueError(f"linkage has no effect on method={method!r}. Leave it out.")
    if chosen.needs_vectors and not vectors:
        able = ", ".join(name for name, entry in METRICS.items() if entry.vectors)
        raise ValueError(
            f"k-means, Ward's linkage and most of scikit-learn need vectors, as from {able}, "
            f"but not {metric.name!r}. Use PAM or linkage='average'."
        )
    return chosen


def require_distinct(labels: np.ndarray, k: int) -> None:
    """Refuse a partition with fewer clusters than were asked for."""
    if (found := np.count_nonzero(np.bincount(labels))) < k:
        raise ValueError(
            f"n_clusters={k} is more than the {found:,} distinct trajectories: the others are at "
            "distance 0 from these. Lower n_clusters."
        )


def require_shares(**shares: Any) -> None:
    """Refuse a value that is not above 0 and at most 1."""
    for name, share in shares.items():
        if not (isinstance(share, Real) and 0 < float(share) <= 1):
            raise ValueError(f"{name} must be above 0 and at most 1, not {share!r}.")


def require_counts(
    given: Any,
    default: range,
    least: int,
    most: int,
    of: str = "trajectories",
    name: str = "n_clusters",
) -> list[int]:
    """Return the numbers of clusters to try, ascending."""
    if given is None:
        given = [k for k in default if k <= most] or [least]
    ks = {
        require_count(name, k, least, most, of)
        for k in (given if isinstance(given, Iterable) else [given])
    }
    if not ks:
        raise ValueError(f"{name} is empty. Pass the numbers to try, such as range(2, 9).")
    return sorted(ks)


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
