from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count
from .._api.public import public
from .._metrics import graph
from .._metrics.neighbors import of_all, of_vectors
from .._results.analyses import Neighbors
from .._runtime.memory import require_memory

#: Peak memory for each edge, while the graph is made symmetric.
_BYTES_PER_EDGE = 80


@public()
def neighbors(
    adata: AnnData,
    n_neighbors: int = 15,
    *,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Build the exact nearest-neighbour graph, for ``sc.tl.leiden`` and ``sc.tl.umap``.

    Memory is linear in the number of trajectories, and time at worst quadratic. Trajectories that
    were not analysed have no edges, so Leiden gives each a cluster of its own.

    Parameters
    ----------
    $adata
    n_neighbors
        The size of a neighbourhood. As in scanpy, it counts the trajectory itself.
    $metric
    $selection
    $mask_obs
    $n_jobs
    key_added
        Where to store the result, for scanpy's ``neighbors_key``. By default ``"neighbors"``, and
        the two `obsp` keys then have no prefix.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obsp[f"{key}_distances"]``
        Sparse: each row holds the distances to its ``n_neighbors - 1`` nearest others.
    ``obsp[f"{key}_connectivities"]``
        Sparse and symmetric: UMAP's edge weights.
    ``obsm[f"X_{key}"]``
        The vectors that were compared, from which UMAP places disconnected parts of the graph.
    ``uns[key]["params"]``
        The call. ``metric``, ``metric_kwds`` and ``use_rep`` are there as UMAP needs them, and as
        they were given under ``trajectory_metric``, ``trajectory_metric_kwds`` and
        ``trajectory_use_rep``.
    """
    call = Call(Neighbors, locals())
    data = call.trajectories(by_shape=False)
    rows, n = data.course.rows, adata.n_obs
    count = require_count("n_neighbors", n_neighbors, 2, len(rows))
    require_memory(
        len(rows) * count * _BYTES_PER_EDGE,
        f"A graph of {len(rows):,} × {count:,} neighbours",
        "Lower n_neighbors",
    )
    space = data.space()
    with call.workers() as workers:
        search = of_vectors if data.metric.entry.vectors else of_all
        index, distances = search(space, count - 1, workers)
    weights = graph.memberships(distances)
    vectors = np.zeros((n, space.points.shape[1]), space.points.dtype)
    vectors[rows] = space.points
    result = Neighbors(
        vectors=vectors,
        distances=graph.as_graph(distances, index, rows, n),
        connectivities=graph.fuzzy_union(graph.as_graph(weights, index, rows, n)),
    )
    # sc.tl.umap hands these three to umap-learn, which knows neither our metrics nor our layouts.
    for_umap = {"metric": "euclidean", "metric_kwds": None, "use_rep": f"X_{call.key}"}
    ours = {f"trajectory_{name}": call.params[name] for name in for_umap}
    return call.store(result, also=None, method="umap", **for_umap, **ours)
