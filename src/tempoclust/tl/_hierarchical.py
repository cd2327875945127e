from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_distinct
from .._api.public import public
from .._cluster.method import choose_method
from .._cluster.trees.tree import cut, tree
from .._results.partitions import Tree


@public()
def hierarchical(
    adata: AnnData,
    n_clusters: int,
    *,
    linkage: str | None = None,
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
    call = Call(Tree, locals())
    data = call.trajectories()
    rule = str(choose_method("hierarchical", data.metric, linkage).options.linkage)
    k = require_count("n_clusters", n_clusters, 1, len(data))
    with call.workers() as workers:
        merges = tree(data.space(), rule, workers)
    codes, rows = cut(merges, k), data.course.rows
    require_distinct(codes, k)
    labels = call.labels(codes, data.course)
    result = Tree(
        labels=labels,
        linkage=merges,
        leaves=np.asarray(adata.obs_names, object)[rows],
        leaf_clusters=labels.codes[rows].astype(np.int32),
    )
    return call.store(result, linkage=rule)
