"""What `pam` and `senators` share: exact or sampled k-medoids, and the storing of medoids."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from anndata import AnnData

from .._cluster.clara import Effort, clara
from .._cluster.pam import Medoids, pam
from .._data.labels import as_labels, numbering
from .._data.write import record
from .._memory import limit, require_memory
from .._metrics import pairwise
from .._metrics.space import Space
from .._parallel import Workers
from .._timecourse import TimeCourse


@dataclass(frozen=True)
class Found:
    """Clusters around medoids, by position in the AnnData."""

    rows: np.ndarray
    #: For each of `rows`, which of `medoids` is its own.
    labels: np.ndarray
    medoids: np.ndarray
    #: The trajectories by which to number the clusters, if there are any.
    course: TimeCourse | None
    params: dict[str, Any]
    results: dict[str, Any] = field(default_factory=dict)


def rows_that_fit(space: Space) -> int:
    """Return how many of the rows have a distance matrix within the memory limit."""
    return math.isqrt(limit(len(space) ** 2 * space.points.itemsize) // space.points.itemsize)


def k_medoids(
    space: Space,
    k: int,
    weights: np.ndarray,
    workers: Workers,
    rng: np.random.Generator,
    effort: Effort,
    exact_up_to: int,
) -> tuple[Medoids, dict[str, Any]]:
    """Run PAM, on samples if there are more rows than `exact_up_to`; say which it was."""
    if len(space) <= exact_up_to:
        return pam(pairwise.matrix(space, workers), k, weights, workers), {"sampled": False}
    require_memory(
        (2 * k) ** 2 * space.points.itemsize,
        f"The distances of the smallest sample for {k:,} medoids",
        "Ask for fewer",
    )
    size = min(effort.sample_size(k), rows_that_fit(space))
    found = clara(space, k, weights, workers, rng, size, effort)
    return found, {"sampled": True, "sample_size": size}


def summary(partition: Medoids, weights: np.ndarray, name: str, k: int) -> dict[str, float]:
    """Return the objective, or refuse a partition that has fewer clusters than were asked for."""
    if len(partition.medoids) < k:
        raise ValueError(
            f"{name}={k} is more than the {len(partition.medoids):,} distinct trajectories: the "
            f"others are at distance 0 from these under this metric, or weigh 0. Lower {name}."
        )
    return {"mean_distance": partition.cost(weights) / weights.sum()}


def entries(
    adata: AnnData, key: str, tool: str, found: Found, call: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Return the slots that hold a result, for `Target.store`."""
    numbers = numbering(found.labels, found.rows, found.course)
    medoids = adata.obs_names[found.medoids[np.argsort(numbers)]]
    return {
        "obs": {key: as_labels(adata.n_obs, found.rows, numbers[found.labels])},
        "uns": {key: record(tool, found.params | call, medoids=medoids, **found.results)},
    }
