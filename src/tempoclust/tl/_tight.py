from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from inspect import signature
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster.penalized import PenalizedKMeans, variance
from .._cluster.resample import draw
from .._cluster.tight import METHODS, Tight
from .._data.labels import examples, numbered
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._metrics import pairwise
from .._metrics.space import Space
from .._parallel import Workers
from ._arguments import (
    Measurable,
    by_shape,
    clusterer,
    generator,
    require_count,
    require_counts,
    require_shares,
)


@shared
def tight(
    adata: AnnData,
    n_clusters: int,
    *,
    k_start: int | None = None,
    method: Literal["kmeans", "pam", "penalized"] | None = None,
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
    method
        What clusters the resamples: ``"kmeans"``, ``"pam"`` (the default for a metric that k-means
        cannot take) or ``"penalized"``.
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
        For ``method="penalized"``, as in :func:`penalized_kmeans`.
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
    target, key = Target(adata, copy), result_key(key_added, "tight")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    options = {
        "method": method,
        "alpha": alpha,
        "beta": beta,
        "n_resamples": n_resamples,
        "fraction": fraction,
        "n_candidates": n_candidates,
        "min_remaining": min_remaining,
        "penalty": penalty,
    }
    n = len(data.course)
    count = require_count("n_clusters", n_clusters, 1, n)
    start = min(count + 10, max(n // 3, 1)) if k_start is None else k_start
    start = require_count("k_start", start, 1, n)
    codes, table = _search(data, count, start, random_state, n_jobs, **options)
    (_logging.info if len(table) == count else _logging.warning)(
        f"found {len(table)} of {count} tight clusters, which hold {(codes >= 0).sum():,} of "
        f"{n:,} genes"
    )
    labels = numbered(adata.n_obs, codes, data.course)
    order = codes[np.searchsorted(data.course.rows, examples(labels))]
    table = table.iloc[order].reset_index(drop=True).rename(index=str)
    params = data.params | options
    params |= described(
        n_clusters=count, k_start=start, mask_obs=mask_obs, random_state=random_state
    )
    return target.store(obs={key: labels}, uns={key: record("tight", params, clusters=table)})


def _search(
    data: Measurable,
    count: int,
    start: int,
    seed: Any,
    n_jobs: int | None,
    penalty: Any,
    **options: Any,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the codes, and a table of the clusters in their order of discovery."""
    vectors, rng, space = data.metric.entry.vectors, generator(seed), data.metric.space(data.course)
    options["method"] = options["method"] or ("kmeans" if vectors else "pam")
    search = Tight(**options)
    _check(search, penalty, data)
    with Workers(n_jobs) as workers:
        if penalty is not None:
            search = replace(search, lam=penalty * variance(space.points))
        elif search.method == "penalized":
            means = PenalizedKMeans(space.points, np.ones(len(space)), workers)
            search = replace(search, lam=means.estimate(count, rng))
        codes, notes = search.search(space, count, start, rng, workers)
        members = (np.flatnonzero(codes == c) for c in range(len(notes)))
        lines = [
            (order, len(rows), *note, _dispersion(space.take(rows), vectors, workers))
            for order, (rows, note) in enumerate(zip(members, notes, strict=True))
        ]
    kinds = {"order": int, "size": int, "k": int, "stability": float, "dispersion": float}
    return codes, pd.DataFrame(lines, columns=list(kinds)).astype(kinds)


def _check(search: Tight, penalty: float | None, data: Measurable) -> None:
    if search.method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {search.method!r}.")
    clusterer("pam" if search.method == "pam" else "kmeans", None, data.metric)
    require_shares(beta=search.beta, fraction=search.fraction)
    if not (0 <= search.alpha < 1 and 0 <= search.min_remaining < 1):
        raise ValueError("alpha and min_remaining must be at least 0, and below 1.")
    require_count("n_resamples", search.n_resamples, 2, 1000, "resamples")
    require_count("n_candidates", search.n_candidates, 1, 100, "candidates")
    if penalty is not None and not (search.method == "penalized" and 0 < penalty < np.inf):
        raise ValueError("penalty must be above 0, and is for method='penalized' alone.")


def _dispersion(space: Space, vectors: bool, workers: Workers) -> float:
    """Return the mean squared distance to the mean; without one, half that between members."""
    if vectors:
        return variance(space.points) * space.scale**2
    some = space.take(draw(np.random.default_rng(0), len(space), 1000 / len(space)))
    return float(np.square(pairwise.matrix(some, workers), dtype=np.float64).mean() / 2)


@shared
def tight_sweep(
    adata: AnnData,
    n_clusters: int,
    k_start: Iterable[int] | None = None,
    *,
    tight_kwds: Mapping[str, Any] | None = None,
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
    from sklearn.metrics import adjusted_rand_score

    target, key = Target(adata, copy), result_key(key_added, "tight_sweep")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    course, given = data.course, dict(tight_kwds or {})
    names = ("penalty", *(field.name for field in fields(Tight) if field.name != "lam"))
    if not given.keys() <= set(names):
        raise ValueError(f"tight_kwds takes {', '.join(names)}, not {list(given)}.")
    options = {name: signature(tight).parameters[name].default for name in names} | given
    count = require_count("n_clusters", n_clusters, 1, len(course))
    starts = require_counts(k_start, range(count, count + 21, 5), 1, len(course), name="k_start")
    lines, before = [], None
    for start in starts:
        codes, table = _search(data, count, start, random_state, n_jobs, **options)
        agreement = np.nan if before is None else adjusted_rand_score(before, codes)
        lines.append((len(table), (codes >= 0).mean(), table["dispersion"].mean(), agreement))
        before = codes
    columns = ["n_clusters", "coverage", "dispersion", "agreement"]
    scores = pd.DataFrame(lines, pd.Index(starts, name="k_start"), columns)
    params = data.params | options
    params |= described(n_clusters=count, mask_obs=mask_obs, random_state=random_state)
    return target.store(uns={key: record("tight_sweep", params, scores=scores)})
