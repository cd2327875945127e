from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_distinct
from .._api.profiles import profiles_of
from .._api.public import NoEffect, public
from .._arrays import at_rows
from .._cluster.method import require_vectors
from .._cluster.penalized import PenalizedKMeans, lam_for, prior_weights, variance
from .._results.partitions import PenalizedClusters
from .._runtime import log


@public(
    NoEffect(
        "prior_strength",
        lambda a: a.preferred is None and a.taboo is None,
        "no pattern is preferred or taboo",
    )
)
def penalized_kmeans(
    adata: AnnData,
    n_clusters: int,
    *,
    penalty: float | None = None,
    preferred: Mapping[str, Any] | Sequence[Any] | None = None,
    taboo: Mapping[str, Any] | Sequence[Any] | None = None,
    prior_strength: float = 2.0,
    n_init: int = 10,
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
    """Run k-means that may leave genes out, guided by prior knowledge (after Tseng 2007).

    It minimises Σ w·‖x − centre‖² over the clustered genes, plus λ for each scattered one. With V
    the mean squared distance to the overall mean, and a nearness exp(−(d²/V)²) to the nearest
    pattern of each kind, w = prior_strength^(nearness to taboo − nearness to preferred).

    Parameters
    ----------
    $adata
    n_clusters
        The number of clusters.
    penalty
        λ/V. For z-scores, a gene needs a correlation of about 1 − penalty/2 with its centre. By
        default it is estimated from the clusters' spread, and at most 0.6.
    preferred, taboo
        Patterns to favour and to avoid: one, a list, or a dict of them. A pattern is a set of gene
        names, such as a pathway, or a profile with a value for each time point.
    prior_strength
        The most by which a prior divides or multiplies a gene's cost.
    n_init
        The number of starts, of which the best is kept.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"penalized_kmeans"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the cluster's mean peaks; ``"scattered"``; NaN if not analysed.
    ``obs[f"{key}_weight"]``
        w.
    ``uns[key]``
        ``penalty``; ``objective``, in units of V, after each step; ``params``.
    """
    call = Call(PenalizedClusters, locals())
    if not (1 <= prior_strength < np.inf and (penalty is None or 0 < penalty < np.inf)):
        raise ValueError("prior_strength must be at least 1, and penalty above 0.")
    require_count("n_init", n_init, 1, 10**4, "starts")
    data = call.trajectories()
    require_vectors(data.metric)
    k = require_count("n_clusters", n_clusters, 1, len(data))
    liked = profiles_of(adata, data, "preferred", preferred)
    shunned = profiles_of(adata, data, "taboo", taboo)
    space = data.space_with(np.vstack([liked, shunned]))
    points, liked, shunned = np.split(space.points, [len(data), len(data) + len(liked)])
    weights, unit = prior_weights(points, liked, shunned, prior_strength), variance(points) or 1
    with call.workers() as workers:
        lam = lam_for(points, k, penalty, call.rng, workers)
        found = PenalizedKMeans(points, weights, workers).best(k, lam, n_init, call.rng)
    require_distinct(found.codes[found.codes >= 0], k)
    log.info(f"at penalty {lam / unit:.3g}, {(found.codes < 0).sum():,} genes are scattered")
    result = PenalizedClusters(
        labels=call.labels(found.codes, data.course),
        weight=at_rows(weights, data.course.rows, adata.n_obs),
        penalty=lam / unit,
        objective=found.objective / unit,
    )
    return call.store(result)
