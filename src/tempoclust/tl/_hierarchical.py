from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._cluster.tree import cut, tree
from .._data.labels import numbered
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._parallel import Workers
from ._arguments import (
    by_shape,
    clusterer,
    require_count,
    require_distinct,
)


@shared
def hierarchical(
    adata: AnnData,
    n_clusters: int,
    *,
    linkage: Literal["ward", "average", "complete", "single"] | None = None,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    sample: str | int | None = None,
    condition: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Build an agglomerative tree, and cut it into clusters.

    Time is quadratic. Memory is linear for Ward's linkage, and quadratic for the others.

    Parameters
    ----------
    $adata
    n_clusters
        The number of clusters.
    linkage
        By default ``"ward"`` for the metrics that suit it (euclidean, slope, correlation and
        spearman), and ``"average"`` for the others.
    $shape_metric
    $selection
    $mask_obs
    $n_jobs
    key_added
        Where to store the result; by default ``"hierarchical"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the cluster's mean peaks; NaN for rows not analysed.
    ``uns[key]``
        ``linkage``, the tree in scipy's form; ``leaves`` and ``leaf_clusters``, the obs name and
        the cluster of each of its leaves; ``params``.
    """
    target, key = Target(adata, copy), result_key(key_added, "hierarchical")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    method = clusterer("hierarchical", linkage, data.metric)
    k = require_count("n_clusters", n_clusters, 1, len(data.course))
    with Workers(n_jobs) as workers:
        merges = tree(data.metric.space(data.course), method.linkage, workers)
    codes = cut(merges, k)
    require_distinct(codes, k)
    labels, rows = numbered(adata.n_obs, codes, data.course), data.course.rows
    params = data.params | described(n_clusters=k, linkage=method.linkage, mask_obs=mask_obs)
    entry = record("hierarchical", params, **tree_entries(adata, merges, rows, labels.codes[rows]))
    return target.store(obs={key: labels}, uns={key: entry})


def tree_entries(
    adata: AnnData, merges: np.ndarray, rows: np.ndarray, clusters: np.ndarray
) -> dict[str, Any]:
    """Return a tree as it is recorded: whole, so that it can be drawn after subsetting."""
    leaves = np.asarray(adata.obs_names, object)[rows]
    return {"linkage": merges, "leaves": leaves, "leaf_clusters": clusters.astype(np.int32)}
