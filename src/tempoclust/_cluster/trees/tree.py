"""Agglomerative trees in scipy's form, and their cuts."""

from collections.abc import Sequence

import numpy as np

from ..._metrics import pairwise
from ..._metrics.pointwise import euclidean
from ..._metrics.space import Space
from ..._runtime.memory import require_few_rows
from ..._runtime.parallel import Workers
from ..options import Options
from .chain import agglomerate
from .ward import ward

#: Below this many rows, Ward's tree grows faster from a matrix.
_SMALL = 300


def tree(space: Space, linkage: str, workers: Workers) -> np.ndarray:
    """Return the tree. Ward's takes the points of the space as Euclidean vectors."""
    if linkage != "ward":
        matrix = pairwise.matrix_within_limit(
            space, workers, "Use linkage='ward', which needs none"
        )
        return agglomerate(matrix, linkage, workers)
    require_few_rows(len(space), "Ward's tree", "Keep the genes that change, use k-means")
    points = space.points.astype(np.float64, copy=False)
    if len(space) < _SMALL:
        merges = agglomerate(pairwise.matrix(euclidean(points), workers), linkage, workers)
    else:
        merges = ward(points, workers)
    merges[:, 2] *= space.scale
    return merges


def cut(merges: np.ndarray, k: int) -> np.ndarray:
    """Return labels from 0 for k clusters; for fewer where more would split equal rows."""
    n = len(merges) + 1
    made = max(n - k, int((merges[:, 2] <= 0).sum()))
    root = np.arange(2 * n - 1)
    root[merges[:made, :2].astype(np.intp)] = n + np.arange(made)[:, None]
    while not np.array_equal(higher := root[root], root):
        root = higher
    return np.unique(root[:n], return_inverse=True)[1]


def partitions(
    space: Space, ks: Sequence[int], options: Options, rng: np.random.Generator, workers: Workers
) -> list[np.ndarray]:
    """Cut one tree at each k."""
    merges = tree(space, options.linkage or "average", workers)
    return [cut(merges, k) for k in ks]
