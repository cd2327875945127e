from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_distinct, require_shares
from .._api.public import NoEffect, public
from .._arrays import at_rows
from .._cluster.fuzzy import (
    MAX_ITER,
    TOLERANCE,
    best_c_means,
    centres_of,
    fuzzifier,
    rough_starts,
)
from .._cluster.method import require_vectors
from .._results.partitions import FuzzyClusters
from .._runtime import log
from .._runtime.memory import require_memory


@public(NoEffect("n_init", lambda a: a.init is not None and a.n_init != 1, "init is the one start"))
def fuzzy(
    adata: AnnData,
    n_clusters: int,
    *,
    m: float | None = None,
    init: ArrayLike | None = None,
    n_init: int | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOLERANCE,
    core: float = 0.7,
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
    """Run fuzzy c-means, as Mfuzz does: minimise Σ uᵐ·‖x − centre‖² over memberships u.

    Parameters
    ----------
    $adata
    n_clusters
        The number of clusters.
    m
        The fuzzifier, above 1. By default Schwämmle and Jensen's estimate from the data's size.
    init
        Rows × clusters memberships to start from, instead of k-means++.
    n_init
        The number of starts, of which the best is kept; by default 3.
    max_iter, tol
        It stops after that many steps, or once the norm of the memberships' change is below `tol`.
    core
        The membership from which a gene is in its cluster's core.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"fuzzy"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        The cluster of highest membership, numbered by when its mean peaks.
    ``obs[f"{key}_confidence"]``, ``obs[f"{key}_core"]``
        That membership, and whether it reaches `core`.
    ``obsm[f"{key}_membership"]``
        Rows × clusters.
    ``uns[key]``
        ``m``, ``objective``, ``n_iter`` and ``params``.
    """
    call = Call(FuzzyClusters, locals())
    if not ((m is None or 1 < m < np.inf) and tol >= 0):
        raise ValueError("m must be above 1, and tol at least 0.")
    require_shares(core=core)
    n_starts = require_count("n_init", 3 if n_init is None else n_init, 1, 10**4, "starts")
    require_count("max_iter", max_iter, 1)
    data = call.trajectories()
    require_vectors(data.metric)
    course, space = data.course, data.space()
    k = require_count("n_clusters", n_clusters, 1, len(course))
    require_memory(32 * k * adata.n_obs, f"The memberships of {k:,} clusters", "Ask for fewer")
    power = fuzzifier(*course.values.shape) if m is None else m
    with call.workers() as workers:
        if init is None:
            rough = rough_starts(space.points, k, n_starts, call.rng, workers)
            require_distinct(rough[0].labels, k)
            starts = [one.centres for one in rough]
        else:
            given = np.asarray(init, float)
            if given.shape != (adata.n_obs, k) or not (given[course.rows] >= 0).all():
                raise ValueError(f"init must be {adata.n_obs:,} × {k} memberships, none negative.")
            starts = [centres_of(space.points, given[course.rows], power)]
        found = best_c_means(space.points, starts, power, max_iter, tol, workers)
    codes = found.memberships.argmax(axis=0)
    labels = call.labels(codes, course)
    # A centre that is no gene's nearest has no label, and its column comes last.
    numbers = np.full(k, k)
    numbers[codes] = labels.codes[course.rows]
    if n_unused := (numbers == k).sum():
        log.warning(f"{n_unused} centres are no gene's nearest: lower m or n_clusters")
    ordered = found.memberships[np.argsort(numbers, kind="stable")]
    highest = at_rows(ordered.max(axis=0), course.rows, adata.n_obs)
    result = FuzzyClusters(
        labels=labels,
        confidence=highest,
        core=highest >= core,
        membership=at_rows(np.ascontiguousarray(ordered.T), course.rows, adata.n_obs),
        m=power,
        objective=found.objective * space.scale**2,
        n_iter=found.n_iter,
    )
    return call.store(result)
