"""Giving other trajectories the nearest of existing clusters."""

import numpy as np

from .._arrays import cluster_means
from .._metrics import pairwise
from .._metrics.trajectories import Trajectories
from .._runtime.parallel import Workers

#: A trajectory is scattered if it lies further from a cluster than this share of its members.
_REACH = 0.99


def assign_to_nearest(
    members: Trajectories,
    codes: np.ndarray,
    is_medoid: np.ndarray,
    centres: np.ndarray | None,
    others: np.ndarray,
    may_scatter: bool,
    workers: Workers,
) -> np.ndarray:
    """Return a code, or −1, for each of the `others`.

    A cluster stands at its medoid if it has one. Otherwise it stands at its mean or, under a metric
    without vectors, at any of `centres`.
    """
    n, k, values = len(members), int(codes.max()) + 1, members.course.values
    space = members.space_with(others)
    old, new = space.take(np.arange(n)), space.take(np.arange(n, len(space)))
    if members.metric.entry.vectors:
        targets = cluster_means(old.points, codes, k).astype(space.points.dtype)
    else:
        centres = cluster_means(values, codes, k) if centres is None else centres
        targets = members.space_with(centres.astype(values.dtype)).points[n:]
        targets = targets.astype(space.points.dtype)
    targets[codes[is_medoid]] = old.points[is_medoid]
    nearest, distances = pairwise.nearest(new, targets, workers)
    if may_scatter:
        own = pairwise.nearest(old, targets, workers)[1][np.argsort(codes, kind="stable")]
        groups = np.split(own, np.bincount(codes).cumsum()[:-1])
        reach = np.array([np.quantile(group, _REACH) for group in groups])
        nearest[distances > reach[nearest]] = -1
    return nearest
