from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call, recorded
from .._api.checks import require_count, require_counts, require_shares
from .._api.public import generator, public
from .._cluster.method import choose_method
from .._cluster.tight import TightCluster, TightSearch
from .._metrics.table import Metric
from .._results.analyses import TightSweep
from .._results.labels import codes_in_order
from .._results.partitions import TightClusters
from .._runtime import log


@public()
def tight(
    adata: AnnData,
    n_clusters: int,
    *,
    k_start: int | None = None,
    method: Any = None,
    linkage: str | None = None,
    alpha: float = 0.1,
    beta: float = 0.6,
    n_resamples: int = 10,
    fraction: float = 0.7,
    n_candidates: int = 7,
    min_remaining: float = 0.1,
    penalty: float | None = None,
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
    """Take out the most stable cluster again and again, and leave the other genes scattered.

    This is the method of Tseng and Wong (2005). It may find fewer clusters than were asked for.

    Parameters
    ----------
    $adata
    n_clusters
        The most clusters to find.
    k_start
        The k at which the search starts; by default ``n_clusters + 10``. A larger one gives smaller
        and tighter clusters. See :func:`tight_sweep`.
    $method
    alpha
        Every pair in a candidate must be together in all but this share of the resamples.
    beta
        The Jaccard similarity at which a candidate counts as recurring from one k to the next.
    n_resamples, fraction
        The resamples at each k, and the share of the rows in each.
    n_candidates
        How many of the largest candidates are compared.
    min_remaining
        The search ends when less than this share of the rows is left.
    penalty
        For ``method="penalized_kmeans"``, as in :func:`penalized_kmeans`.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"tight"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the cluster's mean peaks; ``"scattered"``; NaN if not analysed.
    ``uns[key]``
        ``clusters``, a table of each one's ``order`` of discovery from 0, ``size``, ``k``, Jaccard
        ``stability`` and ``dispersion``, the mean squared distance to its centre; ``params``.
    """
    call = Call(TightClusters, locals())
    data = call.trajectories()
    search, n = _search_of(call.arguments, data.metric), len(data)
    count = require_count("n_clusters", n_clusters, 1, n)
    start = min(count + 10, max(n // 3, 1)) if k_start is None else k_start
    require_count("k_start", start, 1, n)
    with call.workers() as workers:
        codes, found = search.search(data.space(), count, start, call.rng, workers)
    (log.info if len(found) == count else log.warning)(
        f"found {len(found)} of {count} tight clusters, which hold {(codes >= 0).sum():,} of "
        f"{n:,} genes"
    )
    labels = call.labels(codes, data.course)
    order = codes_in_order(labels, codes, data.course.rows)
    kinds = {"order": int, **TightCluster.__annotations__}
    table = pd.DataFrame([(i, *found[i]) for i in order], columns=list(kinds)).astype(kinds)
    result = TightClusters(labels=labels, clusters=table.rename(index=str))
    return call.store(result, k_start=start, **search.method.params())


_OPTIONS = ("linkage", *(field.name for field in fields(TightSearch)))


def _search_of(arguments: Mapping[str, Any], metric: Metric) -> TightSearch:
    """Return the search that the options of `tight` ask for."""
    options = {name: arguments[name] for name in _OPTIONS}
    linkage, penalty = options.pop("linkage"), options["penalty"]
    options["method"] = choose_method(options["method"], metric, linkage, penalty)
    search = TightSearch(**options)
    require_shares(beta=search.beta, fraction=search.fraction)
    if not (0 <= search.alpha < 1 and 0 <= search.min_remaining < 1):
        raise ValueError("alpha and min_remaining must be at least 0, and below 1.")
    require_count("n_resamples", search.n_resamples, 2, 1000, "resamples")
    require_count("n_candidates", search.n_candidates, 1, 100, "candidates")
    if penalty is not None and not 0 < penalty < np.inf:
        raise ValueError(f"penalty must be a number above 0, not {penalty!r}.")
    return search


@public()
def tight_sweep(
    adata: AnnData,
    n_clusters: int,
    k_start: Iterable[int] | None = None,
    *,
    tight_kwds: Mapping[str, Any] | None = None,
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
    """Run :func:`tight` from several `k_start`, in order to choose the resolution.

    Parameters
    ----------
    $adata
    n_clusters
        The most clusters to find.
    k_start
        The values to try; by default `n_clusters` plus 0, 5, 10, 15 and 20.
    tight_kwds
        Other options of :func:`tight`, such as ``method``.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"tight_sweep"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``uns[key]``, with ``params`` and ``scores``: by `k_start`,
    the ``n_clusters`` found, their ``coverage`` of the genes, their mean ``dispersion``, and their
    ``agreement`` (adjusted Rand index) with the run before.
    """
    call = Call(TightSweep, locals())
    from sklearn.metrics import adjusted_rand_score

    data, given = call.trajectories(), dict(tight_kwds or {})
    if not given.keys() <= set(_OPTIONS):
        raise ValueError(f"tight_kwds takes {', '.join(_OPTIONS)}, not {list(given)}.")
    options = {name: signature(tight).parameters[name].default for name in _OPTIONS} | given
    search, space = _search_of(options, data.metric), data.space()
    count = require_count("n_clusters", n_clusters, 1, len(data))
    starts = require_counts(k_start, range(count, count + 21, 5), 1, len(data), name="k_start")
    lines, before = [], None
    with call.workers() as workers:
        for start in starts:
            codes, found = search.search(space, count, start, generator(random_state), workers)
            agreement = np.nan if before is None else adjusted_rand_score(before, codes)
            dispersion = np.mean([one.dispersion for one in found] or np.nan)
            lines.append((len(found), (codes >= 0).mean(), dispersion, agreement))
            before = codes
    columns = ["n_clusters", "coverage", "dispersion", "agreement"]
    scores = pd.DataFrame(lines, pd.Index(starts, name="k_start"), columns)
    params = recorded(options) | search.method.params() | {"k_start": None, "tight_kwds": None}
    return call.store(TightSweep(scores=scores), **params)
