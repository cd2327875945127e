"""k-medoids as the tools run it: exact while that is affordable, and sampled beyond."""

import math
from collections.abc import Sequence

import numpy as np

from ..._metrics import pairwise
from ..._metrics.space import Space
from ..._metrics.trajectories import Trajectories
from ..._runtime.memory import limit, require_memory
from ..._runtime.parallel import Workers
from ..options import Options
from .clara import Effort, clara, near_mean
from .pam import Medoids, pam

THOROUGH = Effort(least_sample=4000, n_samples=4, n_refinements=8)
#: Senators need to cover the data, not to be the best medoids there are.
COVERING = Effort(least_sample=2000, n_samples=1, n_refinements=2)
#: For each of many resamples.
_QUICK = Effort(least_sample=500, n_samples=1, n_refinements=2)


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
) -> tuple[Medoids, int | None]:
    """Run PAM, on samples if there are more rows than `exact_up_to`. Return their size too."""
    if len(space) <= exact_up_to:
        return pam(pairwise.matrix(space, workers), k, weights, workers), None
    require_memory(
        (2 * k) ** 2 * space.points.itemsize,
        f"The distances of the smallest sample for {k:,} medoids",
        "Ask for fewer",
    )
    size = min(effort.sample_size(k), rows_that_fit(space))
    found = clara(space, k, weights, workers, rng, size, effort)
    return found, size


def seat_senators(
    data: Trajectories, groups: np.ndarray, is_senator: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the ascending positions of one senator for each group.

    Where a senator was masked or subset away, a central member of its group stands in.
    """
    seats = np.full(groups.max() + 1, -1)
    seats[groups[is_senator]] = np.flatnonzero(is_senator)
    for group in np.flatnonzero((seats < 0) & (np.bincount(groups) > 0)):
        members = np.flatnonzero(groups == group)
        points = data.metric.space(data.course.take(members)).points
        seats[group] = members[near_mean(points, weights[members], 1)[0]]
    return np.sort(seats[seats >= 0])


def partitions(
    space: Space, ks: Sequence[int], options: Options, rng: np.random.Generator, workers: Workers
) -> list[np.ndarray]:
    """Run exact PAM at each k."""
    matrix = pairwise.matrix_within_limit(space, workers, "Use method='kmeans'")
    return [pam(matrix, k, np.ones(len(space)), workers).labels for k in ks]


def label_all(
    part: Space, whole: Space, k: int, options: Options, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """Give every point the nearest medoid of a part."""
    found, _ = k_medoids(part, k, np.ones(len(part)), workers, rng, _QUICK, _QUICK.sample_size(k))
    return pairwise.nearest(whole, part.points[found.medoids], workers)[0]
