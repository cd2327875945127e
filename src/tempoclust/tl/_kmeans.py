from collections.abc import Mapping, Sequence
from typing import Any, Literal

from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_distinct
from .._api.public import NoEffect, public
from .._arrays import cluster_means
from .._cluster import shapes
from .._cluster.kmeans import KMeans, refine
from .._cluster.method import require_vectors
from .._cluster.trees.tree import cut, tree
from .._results.labels import codes_in_order
from .._results.partitions import KMeansClusters


@public(NoEffect("n_init", lambda a: a.init == "ward" and a.n_init != 1, "Ward's is the one start"))
def kmeans(
    adata: AnnData,
    n_clusters: int,
    *,
    init: Literal["k-means++", "ward"] = "k-means++",
    n_init: int | None = None,
    max_iter: int = 300,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Partition trajectories around their means, minimising the summed squared distances.

    No cluster is empty. The metric must be Euclidean after a transform (euclidean, slope,
    correlation, spearman), or be dtw or frechet, whose centres are averaged along the couplings.

    Parameters
    ----------
    $adata
    n_clusters
        The number of clusters.
    init
        ``"k-means++"``, or ``"ward"`` for the centroids of Ward's tree, which takes quadratic time.
    n_init
        The number of k-means++ starts, of which the best is kept; by default 10.
    max_iter
        The most steps from one start.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"kmeans"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the cluster's mean peaks; NaN for rows not analysed.
    ``uns[key]``
        ``inertia``, the summed squared distances; ``centres``, clusters × times; ``params``.
    """
    call = Call(KMeansClusters, locals())
    n_starts = require_count("n_init", 10 if n_init is None else n_init, 1, 10**6, "starts")
    require_count("max_iter", max_iter, 1)
    data = call.trajectories()
    couples = data.metric.entry.couples and init != "ward"
    if not couples:
        require_vectors(data.metric)
    k, space = require_count("n_clusters", n_clusters, 1, len(data)), data.space()
    with call.workers() as workers:
        if couples:
            found = shapes.best(space, k, n_starts, max_iter, call.rng, workers)
        elif init == "ward":
            found = refine(space.points, cut(tree(space, "ward", workers), k), k, max_iter, workers)
        else:
            found = KMeans(space.points, workers).best(k, n_starts, call.rng, max_iter)
    require_distinct(found.labels, k)
    labels = call.labels(found.labels, data.course)
    if couples:
        centres = found.centres * space.scale
    else:
        centres = cluster_means(data.course.values, found.labels, k)
    centres = centres[codes_in_order(labels, found.labels, data.course.rows)]
    inertia = found.inertia * space.scale**2
    return call.store(KMeansClusters(labels=labels, inertia=inertia, centres=centres))
