"""Agglomerative trees in scipy's form, and their cuts."""

import numpy as np

from .._memory import require_memory
from .._metrics import pairwise
from .._metrics.pointwise import euclidean
from .._metrics.space import Space
from .._parallel import Workers
from .._settings import require_few_rows
from .chain import agglomerate
from .ward import ward

#: Below this many rows, Ward's tree grows faster from a matrix.
_SMALL = 300


def tree(space: Space, linkage: str, workers: Workers) -> np.ndarray:
    """Return the tree. Ward's takes the points of the space as Euclidean vectors."""
    if linkage != "ward":
        require_memory(
            len(space) ** 2 * space.points.itemsize,
            f"The distances for {linkage} linkage of {len(space):,} rows",
            "Use linkage='ward', which needs none",
        )
        return agglomerate(pairwise.matrix(space, workers), linkage, workers)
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
