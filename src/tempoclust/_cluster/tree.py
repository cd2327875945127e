"""Agglomerative trees in scipy's form, and their cuts."""

import numpy as np
from scipy.cluster import hierarchy

from .._metrics import pairwise
from .._metrics.space import Space
from .._parallel import Workers
from .._settings import require_memory
from .ward import ward

LINKAGES = ("ward", "average", "complete", "single")
#: Below this many rows, scipy's Ward on the matrix is the faster.
_SMALL = 700


def tree(space: Space, linkage: str, workers: Workers) -> np.ndarray:
    """Return the tree. Ward's takes the points of the space as Euclidean vectors."""
    if len(space) == 1:
        return np.empty((0, 4))
    if linkage == "ward":
        small = len(space) < _SMALL
        merges = hierarchy.ward(space.points) if small else ward(space.points, workers)
        merges[:, 2] *= space.scale
        return merges
    require_memory(
        8 * len(space) ** 2,  # scipy works on a copy of the triangle
        f"The distances for {linkage} linkage of {len(space):,} rows",
        "Use linkage='ward', which needs none",
    )
    return hierarchy.linkage(pairwise.condensed(space, workers), linkage)


def cut(merges: np.ndarray, k: int) -> np.ndarray:
    """Return labels from 0 for k clusters; for fewer where more would split equal rows."""
    n = len(merges) + 1
    made = max(n - k, int((merges[:, 2] <= 0).sum()))
    root = np.arange(2 * n - 1)
    root[merges[:made, :2].astype(np.intp)] = n + np.arange(made)[:, None]
    while not np.array_equal(higher := root[root], root):
        root = higher
    return np.unique(root[:n], return_inverse=True)[1]
