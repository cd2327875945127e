from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster.calibration import Evidence, Reference, choose, looseness
from .._cluster.chain import LINKAGES
from .._cluster.consensus import (
    MOST_RESAMPLES,
    Pairs,
    item_consensus,
    matrix,
    partition,
)
from .._cluster.resample import NOT_DRAWN, Replicates, Resampler, draw, run, spawn
from .._data.consensus import cluster_table, row_slots
from .._data.read import read
from .._data.selection import Selection, masked_rows, plan
from .._data.values import measured
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._memory import limit, require_memory, require_room
from .._parallel import Workers, spans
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
    final_linkage: str = "average",
    pac_bounds: tuple[float, float] = (0.1, 0.9),
    n_references: int = 12,
    max_leaves: int = 5000,
    store_matrix: bool = False,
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
    """Cluster many random parts of the data at each k, and keep what they agree on.

    M(i, j) is the times that two items were together over the times that both were drawn. The
    partition at k is the tree of 1 − M, cut at k. The best k is the one that is most stable beside
    Gaussian data without clusters; it is 1 if none is significantly so.

    Under ``joblib.parallel_config(backend="dask")`` the resamples run on the dask cluster.

    Parameters
    ----------
    $adata
    n_clusters
        The numbers to try, up to 254; by default 2 to 8.
    method
        ``"kmeans"`` (the default, or ``"pam"`` for a metric that k-means cannot take),
        ``"hierarchical"``, or a scikit-learn clusterer with ``n_clusters`` or ``n_components``.
    linkage
        For ``method="hierarchical"``, as in :func:`hierarchical`.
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
    target, key = Target(adata, copy), result_key(key_added, "consensus")
    n_resamples = require_count("n_resamples", n_resamples, 2, MOST_RESAMPLES, "resamples")
    if n_references != 0:
        require_count("n_references", n_references, 5, 1000, "references")
    shares = {
        "fraction": fraction,
        "feature_fraction": feature_fraction,
        "replicate_fraction": replicate_fraction,
    }
    require_shares(**shares)
    bounds = np.array(pac_bounds, float)
    if bounds.shape != (2,) or not 0 <= bounds[0] < bounds[1] <= 1:
        raise ValueError(f"pac_bounds must be two rising values from 0 to 1, not {pac_bounds!r}.")
    if final_linkage not in LINKAGES:
        raise ValueError(f"final_linkage must be one of {LINKAGES}, not {final_linkage!r}.")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    course, rng, chosen = (
        data.course,
        generator(random_state),
        clusterer(method, linkage, data.metric),
    )
    # A k-means start that misses a cluster would pass for instability of the true k.
    chosen = replace(chosen, greed=4)
    n, most = len(course), min(max(round(fraction * len(course)), 1), NOT_DRAWN - 1)
    ks = [k for k in require_counts(n_clusters, range(2, 9), 1, most, "clusters") if k > 1]
    if not ks:
        raise ValueError("n_clusters must hold a k of 2 or more, and there must be as many rows.")
    n_leaves = min(require_count("max_leaves", max_leaves, ks[-1], 2**62), n)
    require_memory(8 * n_leaves**2, f"The consensus of {n_leaves:,} leaves", "Lower max_leaves")
    require_memory(
        adata.n_obs * len(ks) * n_resamples,
        f"The labels of {len(ks) * n_resamples:,} clusterings",
        "Lower n_resamples, try fewer k",
    )
    # While they are sorted, the labels exist three times, beside each item's mean consensus.
    working = adata.n_obs * (3 * len(ks) * n_resamples + 24 * sum(ks)) + 12 * n_leaves**2
    require_room(working, "The consensus", "Lower n_resamples or max_leaves, try fewer k")
    if store_matrix:
        require_memory(8 * adata.n_obs**2, "The consensus matrix", "Leave store_matrix out")
    standardized = bool(data.params.get("standardize"))
    replicates = _replicates(adata, data, replicate_fraction) if replicate_fraction < 1 else None
    resampler = Resampler(
        course, data.metric, standardized, chosen, ks, fraction, feature_fraction, replicates
    )
    seeds, leaves = spawn(rng, n_resamples), draw(rng, n, n_leaves / n)

    with Workers(n_jobs) as workers:
        labels = np.stack(run(resampler, seeds, workers, "resamples"), axis=1)
        pairs, serial = Pairs(labels[0][:, leaves], workers), workers.serial()
        # Each tree needs a matrix of its own, so only as many grow at once as the limit holds.
        found, size = [], 8 * n_leaves**2
        for some in spans(len(ks), max(limit(len(ks) * size) // size, 1)):
            found += workers.map(
                lambda i: partition(pairs, labels[i][:, leaves], ks[i], final_linkage, serial),
                range(len(ks))[some],
                "trees",
            )
        items = item_consensus(labels, leaves, found, workers)
        references = run(Reference(resampler), spawn(rng, n_references), workers, "references")
        own = Evidence([p.spread for p in found], looseness(resampler, labels))
        best, scores = _scores(ks, [own, *references], bounds)
        slots = row_slots(adata, key, course, ks, best, labels, leaves, found, items)
        if store_matrix:
            whole = np.full((adata.n_obs,) * 2, np.nan) if n < adata.n_obs or best == 1 else None
            shown = matrix(labels[ks.index(best)], workers) if best > 1 else 1
            if whole is not None:
                whole[np.ix_(course.rows, course.rows)] = shown
            slots["obsp"] = {f"{key}_matrix": shown if whole is None else whole}
    _logging.info(f"best k: {best}")
    if best == 1:
        _logging.warning(f"no k from {ks[0]} to {ks[-1]} is more stable than data without clusters")
    elif len(ks) > 1 and (best == ks[-1] or best == ks[0] > 2):
        _logging.warning(f"the best k, {best}, lies at the edge of the range: widen n_clusters")

    params = data.params | shares | {"n_clusters": np.array(ks), "pac_bounds": bounds}
    params |= described(
        method=chosen.name,
        linkage=chosen.linkage if chosen.name == "hierarchical" else None,
        n_resamples=n_resamples,
        final_linkage=final_linkage,
        n_references=n_references,
        max_leaves=max_leaves,
        mask_obs=mask_obs,
        random_state=random_state,
    )
    clusters = cluster_table(ks, slots, key)
    by_k = clusters.assign(weighted=clusters["outside"] * clusters["size"]).groupby("k")
    scores["intra"], scores["inter"] = (
        by_k["consensus"].mean(),
        by_k["weighted"].sum(min_count=1) / n,
    )
    slots["uns"] |= {f"{key}_{k}": record("consensus", params) for k in ks}
    slots["uns"][key] = record(
        "consensus",
        params,
        best_k=best,
        scores=scores,
        clusters=clusters,
        cdf=np.array([p.spread.cdf(np.linspace(0, 1, 101)) for p in found]),
        linkages=np.array([p.merges for p in found]),
        sampled=n_leaves < n,
        n_leaves=n_leaves,
    )
    return target.store(**slots)


def _replicates(adata: AnnData, data: Measurable, fraction: float) -> Replicates:
    selection, rows = Selection().over(data.params), data.course.rows
    chosen = None if selection.use_rep else plan(adata, selection)
    if chosen is None or len(chosen.point) == len(chosen.axis.times):
        raise ValueError(
            "replicate_fraction needs replicates, and this data has none. Leave it out."
        )
    means = read(adata, replace(selection, standardize=False), rows)[0].values
    deviations = measured(adata, chosen, rows) - means[:, chosen.point]
    if selection.standardize:
        deviations /= means.std(axis=1, keepdims=True)
    return Replicates(deviations, chosen.point, chosen.sample, fraction)


def _scores(
    ks: list[int], evidence: list[Evidence], bounds: np.ndarray
) -> tuple[int, pd.DataFrame]:
    pac = np.array([[np.ptp(spread.cdf(bounds)) for spread in one.spreads] for one in evidence])
    area = np.array([spread.area for spread in evidence[0].spreads])
    change = np.r_[area[0], np.diff(area) / np.where(area > 0, area, np.nan)[:-1]]
    best, columns = choose(ks, evidence)
    if len(evidence) > 1:
        columns |= {"reference_pac": pac[1:].mean(axis=0), "reference_pac_sd": pac[1:].std(axis=0)}
    columns = {"pac": pac[0], "area": area, "delta_area": change} | columns
    return best, pd.DataFrame(columns, pd.Index(ks, name="k"))
