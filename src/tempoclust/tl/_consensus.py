from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_counts, require_shares
from .._api.public import public
from .._cluster.consensus.counts import (
    MOST_RESAMPLES,
)
from .._cluster.consensus.resample import NOT_DRAWN, Replicates, Resampler
from .._cluster.consensus.run import agree, require_room_for_consensus
from .._cluster.method import choose_method
from .._cluster.trees.chain import Linkage
from .._experiment.measurements import Measurements
from .._results.consensus import Consensus
from .._runtime import log
from .._runtime.memory import require_memory


@public()
def consensus(
    adata: AnnData,
    n_clusters: Iterable[int] | None = None,
    *,
    method: Any = None,
    linkage: str | None = None,
    n_resamples: int = 100,
    fraction: float = 0.8,
    feature_fraction: float = 1.0,
    replicate_fraction: float = 1.0,
    final_linkage: Linkage = "average",
    pac_bounds: tuple[float, float] = (0.1, 0.9),
    n_references: int = 12,
    max_leaves: int = 5000,
    store_matrix: bool = False,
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
    """Cluster many random parts of the data at each k, and keep what they agree on.

    M(i, j) is the times that two items were together over the times that both were drawn. The
    partition at k is the tree of 1 − M, cut at k. The best k is the one that is most stable beside
    Gaussian data without clusters; it is 1 if none is significantly so.

    Under ``joblib.parallel_config`` the resamples run on that back end, such as a dask cluster.

    Parameters
    ----------
    $adata
    n_clusters
        The numbers to try, up to 254; by default 2 to 8.
    $method
    n_resamples
        The number of resamples, up to 2,000.
    fraction, feature_fraction, replicate_fraction
        The share of the items, of the columns or time points, and of each time point's replicates
        that a resample draws.
    final_linkage
        That of the tree of 1 − M: ``"average"``, ``"complete"``, ``"single"`` or ``"ward"``.
    pac_bounds
        The values of M between which a pair is ambiguous.
    n_references
        The number of reference data sets. With 0 the best k is the most stable one, and never 1.
    max_leaves
        Of more items, a random sample of this size forms the tree and the pairs for the statistics.
        Every other item joins the cluster with which its mean M is highest.
    store_matrix
        Whether to store M at the best k. :func:`tempoclust.get.consensus_matrix` gives it any time.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"consensus"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``, ``obs[f"{key}_{k}"]``
        The partition at the best k, and at each. Their colours follow clusters from k to k.
    ``obsm[f"{key}_items_{k}"]``
        Item consensus: each item's mean M with each cluster's other members.
    ``obsm[f"{key}_resamples"]``, ``obsm[f"{key}_order"]``
        The resampled labels, by k and then by resample, 255 where not drawn; and for each k, the
        item's place among the leaves, or −1.
    ``obsp[f"{key}_matrix"]``
        M, if `store_matrix`.
    ``uns[key]``
        ``best_k``; ``scores``, by k: ``pac``, ``area``, ``delta_area``, ``intra``, ``inter``,
        ``ambiguity``, ``score`` and, with references, ``pvalue``, ``reference_ambiguity``,
        ``reference_pac`` and ``reference_pac_sd``; ``clusters``, with each one's size and
        consensus; ``cdf``, at M = 0, 0.01, …, 1; ``linkages``; ``sampled``; ``n_leaves``;
        ``params``.
    """
    call = Call(Consensus, locals())
    require_count("n_resamples", n_resamples, 2, MOST_RESAMPLES, "resamples")
    if n_references != 0:
        require_count("n_references", n_references, 5, 1000, "references")
    require_shares(
        fraction=fraction, feature_fraction=feature_fraction, replicate_fraction=replicate_fraction
    )
    bounds = np.array(pac_bounds, float)
    if bounds.shape != (2,) or not 0 <= bounds[0] < bounds[1] <= 1:
        raise ValueError(f"pac_bounds must be two rising values from 0 to 1, not {pac_bounds!r}.")
    data = call.trajectories()
    # A k-means start that misses a cluster would pass for instability of the true k.
    chosen = choose_method(method, data.metric, linkage).using(seeding_effort=4)
    most = min(max(round(fraction * len(data)), 1), NOT_DRAWN - 1)
    ks = [k for k in require_counts(n_clusters, range(2, 9), 1, most, "clusters") if k > 1]
    if not ks:
        raise ValueError("n_clusters must hold a k of 2 or more, and there must be as many rows.")
    n_leaves = min(require_count("max_leaves", max_leaves, ks[-1]), len(data))
    require_room_for_consensus(adata.n_obs, ks, n_resamples, n_leaves)
    if store_matrix:
        require_memory(8 * adata.n_obs**2, "The consensus matrix", "Leave store_matrix out")
    replicates = None
    if replicate_fraction < 1:
        replicates = _replicates(call.input.take(data.course.rows), replicate_fraction)
    resampler = Resampler(data, chosen, ks, fraction, feature_fraction, replicates)

    with call.workers() as workers:
        found = agree(
            resampler, n_resamples, n_references, n_leaves, final_linkage, bounds, call.rng, workers
        )
        result, best = Consensus.of(found, ks, data.course, adata.n_obs), found.best_k
        if store_matrix:
            result = replace(result, matrix=result.matrix_at(best, workers))
    log.info(f"best k: {best}")
    if best == 1:
        log.warning(f"no k from {ks[0]} to {ks[-1]} is more stable than data without clusters")
    elif len(ks) > 1 and (best == ks[-1] or best == ks[0] > 2):
        log.warning(f"the best k, {best}, lies at the edge of the range: widen n_clusters")
    return call.store(result, n_clusters=np.array(ks), pac_bounds=bounds, **chosen.params())


def _replicates(data: Measurements, fraction: float) -> Replicates:
    samples = data.samples
    if len(samples) == samples.n_points:
        raise ValueError(
            "replicate_fraction needs replicates, and this data has none. Leave it out."
        )
    means = data.standardized(False).course().values
    deviations = data.values - means[:, samples.point]
    if data.selection.standardize:
        deviations /= means.std(axis=1, keepdims=True)
    weights = ~np.isnan(deviations) * (1 if data.weights is None else data.weights)
    return Replicates(
        np.nan_to_num(deviations), weights, samples.point, samples.replicate, fraction
    )
