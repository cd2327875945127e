"""From nearest neighbours to the weighted graph that Leiden and UMAP take.

The weights are UMAP's (McInnes, Healy and Melville 2018). umap-learn would compute them too, but
importing and compiling it takes seconds, against milliseconds for this.
"""

import numpy as np
from scipy import sparse

from .._runtime.parallel import blocks


def memberships(distances: np.ndarray) -> np.ndarray:
    """Weigh each row's neighbours by exp(−excess/σ).

    The excess is the distance beyond the nearest distinct neighbour, and σ makes a row's weights
    sum to log₂ of the neighbourhood's size, the point itself included.
    """
    weights = np.empty(distances.shape, np.float32)
    for rows in blocks(distances):
        some = distances[rows].T
        mean = some.mean(axis=0, dtype=np.float64)
        relative = some / np.where(mean > 0, mean, 1)
        first = np.take_along_axis(relative, (relative > 0).argmax(axis=0)[None], axis=0)
        shortfall = np.minimum(first - relative, 0).astype(np.float32, order="C")
        # Bisect log σ. UMAP floors σ at a thousandth of the mean distance.
        sigma, factor = np.ones(len(mean), np.float32), 1e3
        for _ in range(22):
            factor **= 0.5
            # Below this, float32 turns denormal, and slow.
            total = np.exp(np.maximum(shortfall / sigma, -80)).sum(axis=0)
            sigma *= np.where(total > np.log2(len(some) + 1), 1 / factor, factor)
        weights[rows] = np.exp(shortfall / sigma).T
    return weights


def as_graph(values: np.ndarray, index: np.ndarray, rows: np.ndarray, n: int) -> sparse.csr_matrix:
    """Lay one value for each neighbour out as an n × n matrix, where `rows` places the points."""
    starts = np.zeros(n + 1, np.intp)
    starts[rows + 1] = index.shape[1]
    return sparse.csr_matrix((values.ravel(), rows[index].ravel(), starts.cumsum()), shape=(n, n))


def fuzzy_union(graph: sparse.csr_matrix) -> sparse.csr_matrix:
    """Make directed weights symmetric: the chance that either direction holds."""
    return (graph + graph.T - graph.multiply(graph.T)).tocsr()
