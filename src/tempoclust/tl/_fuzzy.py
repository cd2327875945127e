from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster.fuzzy import c_means, fuzzifier
from .._cluster.kmeans import KMeans
from .._data.labels import numbered
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._memory import require_memory
from .._parallel import Workers
from .._timecourse import spread
from ._arguments import (
    by_shape,
    clusterer,
    generator,
    require_count,
    require_distinct,
    require_shares,
)


@shared
def fuzzy(
    adata: AnnData,
    n_clusters: int,
    *,
    m: float | None = None,
    init: ArrayLike | None = None,
    n_init: int | None = None,
    max_iter: int = 300,
    tol: float = 1e-3,
    core: float = 0.7,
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
    target, key = Target(adata, copy), result_key(key_added, "fuzzy")
    if not ((m is None or 1 < m < np.inf) and tol >= 0):
        raise ValueError("m must be above 1, and tol at least 0.")
    if init is not None and n_init not in (None, 1):
        raise ValueError("With init the start is always the same, so n_init has no effect.")
    require_shares(core=core)
    starts = require_count("n_init", 3 if n_init is None else n_init, 1, 10**4, "starts")
    max_iter = require_count("max_iter", max_iter, 1, 10**9, "steps")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    clusterer("kmeans", None, data.metric)
    course, rng, space = data.course, generator(random_state), data.metric.space(data.course)
    k = require_count("n_clusters", n_clusters, 1, len(course))
    require_memory(32 * k * adata.n_obs, f"The memberships of {k:,} clusters", "Ask for fewer")
    power = fuzzifier(*course.values.shape) if m is None else m
    with Workers(n_jobs) as workers:
        if init is None:
            means = KMeans(space.points, workers, greed=4)
            rough = [means.fit(means.start(k, rng), 5) for _ in range(starts)]
            require_distinct(rough[0].labels, k)
            centres = [found.centres for found in rough]
        else:
            given = np.asarray(init, float)
            if given.shape != (adata.n_obs, k) or not (given[course.rows] >= 0).all():
                raise ValueError(f"init must be {adata.n_obs:,} × {k} memberships, none negative.")
            given = given[course.rows]
            weights = (given / given.sum(axis=1, keepdims=True)).T ** power
            centres = [weights @ space.points / weights.sum(axis=1, keepdims=True)]
        fits = (c_means(space.points, start, power, max_iter, tol, workers) for start in centres)
        found = min(fits, key=lambda fit: float(f"{fit.objective:.8g}"))
    codes = found.memberships.argmax(axis=0)
    labels = numbered(adata.n_obs, codes, course)
    # A centre that is no gene's nearest has no label, and its column comes last.
    numbers = np.full(k, k)
    numbers[codes] = labels.codes[course.rows]
    if (numbers == k).any():
        _logging.warning(
            f"{(numbers == k).sum()} centres are no gene's nearest: lower m or n_clusters"
        )
    ordered = found.memberships[np.argsort(numbers, kind="stable")].T
    shares = spread(np.ascontiguousarray(ordered), course.rows, adata.n_obs)
    params = data.params | described(
        n_clusters=k,
        m=m,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        core=core,
        mask_obs=mask_obs,
        random_state=random_state,
    )
    results = {"m": power, "objective": found.objective * space.scale**2, "n_iter": found.n_iter}
    highest = shares.max(axis=1)
    return target.store(
        obs={key: labels, f"{key}_confidence": highest, f"{key}_core": highest >= core},
        obsm={f"{key}_membership": shares},
        uns={key: record("fuzzy", params, **results)},
    )
