from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._cluster import shapes
from .._cluster.kmeans import KMeans
from .._cluster.tree import cut, tree
from .._data.labels import examples, numbered
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._parallel import Workers
from .._timecourse import cluster_means
from ._arguments import by_shape, clusterer, generator, require_count, require_distinct


@shared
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
    condition: str | None = None,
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
    target, key = Target(adata, copy), result_key(key_added, "kmeans")
    if init not in ("k-means++", "ward"):
        raise ValueError(f"init must be 'k-means++' or 'ward', not {init!r}.")
    if init == "ward" and n_init not in (None, 1):
        raise ValueError("Ward's start is always the same, so n_init has no effect. Leave it out.")
    starts = require_count("n_init", 10 if n_init is None else n_init, 1, 10**6, "starts")
    max_iter = require_count("max_iter", max_iter, 1, 10**9, "steps")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    couples = data.metric.entry.couples and init != "ward"
    if not couples:
        clusterer("kmeans", None, data.metric)
    k, rng = require_count("n_clusters", n_clusters, 1, len(data.course)), generator(random_state)
    space = data.metric.space(data.course)
    with Workers(n_jobs) as workers:
        if couples:
            found = shapes.best(space, k, starts, max_iter, rng, workers)
        elif init == "ward":
            start = cluster_means(space.points, cut(tree(space, "ward", workers), k), k)
            found = KMeans(space.points, workers).fit(start, max_iter, to_the_end=True)
        else:
            found = KMeans(space.points, workers).best(k, starts, rng, max_iter)
    require_distinct(found.labels, k)
    params = data.params | described(
        n_clusters=k,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        mask_obs=mask_obs,
        random_state=random_state,
    )
    labels = numbered(adata.n_obs, found.labels, data.course)
    order = found.labels[np.searchsorted(data.course.rows, examples(labels))]
    centres = (
        found.centres * space.scale
        if couples
        else cluster_means(data.course.values, found.labels, k)
    )
    results = {"inertia": found.inertia * space.scale**2, "centres": centres[order]}
    return target.store(obs={key: labels}, uns={key: record("kmeans", params, **results)})
