"""From nearest neighbours to the weighted graph that Leiden and UMAP take.

The weights are UMAP's (McInnes, Healy and Melville 2018). umap-learn would compute them too, but
importing and compiling it takes seconds, against milliseconds for this.
"""

import numpy as np
from scipy import sparse


def memberships(distances: np.ndarray) -> np.ndarray:
    """Weigh each row's neighbours by exp(−excess/σ).

    The excess is the distance beyond the nearest distinct neighbour, and σ makes a row's weights
    sum to log₂ of the neighbourhood's size, the point itself included.
    """
    mean = distances.mean(axis=1, keepdims=True, dtype=np.float64)
    relative = distances / np.where(mean > 0, mean, 1)
    first = np.take_along_axis(relative, (relative > 0).argmax(axis=1)[:, None], axis=1)
    shortfall = np.minimum(first - relative, 0)
    size = distances.shape[1] + 1
    # Bisect log σ. UMAP floors σ at a thousandth of the mean distance.
    sigma, factor = np.ones_like(mean), 1e3
    for _ in range(22):
        factor **= 0.5
        too_wide = np.exp(shortfall / sigma).sum(axis=1, keepdims=True) > np.log2(size)
        sigma *= np.where(too_wide, 1 / factor, factor)
    return np.exp(shortfall / sigma)


def as_graph(values: np.ndarray, index: np.ndarray, rows: np.ndarray, n: int) -> sparse.csr_matrix:
    """Lay one value for each neighbour out as an n × n matrix, where `rows` places the points."""
    starts = np.zeros(n + 1, np.intp)
    starts[rows + 1] = index.shape[1]
    return sparse.csr_matrix((values.ravel(), rows[index].ravel(), starts.cumsum()), shape=(n, n))


def fuzzy_union(graph: sparse.csr_matrix) -> sparse.csr_matrix:
    """Make directed weights symmetric: the chance that either direction holds."""
    return (graph + graph.T - graph.multiply(graph.T)).tocsr()
