from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._data.colors import SCATTERED, colors_of
from .._data.labels import labels_of, numbered
from .._data.read import read_if_possible, require_anndata
from .._data.selection import Selection
from .._data.text import as_text, listing
from .._data.write import Target, described, record, record_of, result_key
from .._docs import shared
from .._metrics import pairwise
from .._parallel import Workers
from .._timecourse import TimeCourse, cluster_means
from ._arguments import (
    as_clustered,
    clusterer,
    generator,
    inherited,
    require_count,
    require_distinct,
)
from ._profiles import with_rows


def _codes(labels: pd.Categorical) -> np.ndarray:
    """Return the codes, with −1 for scattered and −2 for not analysed."""
    return np.select([labels == SCATTERED, labels.codes < 0], [-1, -2], labels.codes.astype(int))


def _named(labels: pd.Categorical, key: str, wanted: Any) -> np.ndarray:
    names = [as_text(name) for name in np.ravel(np.array(wanted, object))]
    present = list(labels.remove_unused_categories().categories)
    if not set(names) <= set(present):
        raise ValueError(
            f"obs[{key!r}] has the clusters {listing(present, 12)}, not all of {names}."
        )
    return np.asarray(labels.isin(names))


def _stored(
    target: Target, adata: AnnData, name: str, tool: str, codes: np.ndarray, params: dict[str, Any]
) -> AnnData | None:
    """Store the edited clusters under new numbers."""
    rows = np.flatnonzero(codes >= -1)
    course = read_if_possible(adata, Selection().over(params), np.flatnonzero(codes >= 0))
    labels = numbered(adata.n_obs, codes[rows], course, rows)
    return target.store(obs={name: labels}, uns={name: record(tool, params)})


@shared
def merge(
    adata: AnnData,
    key: str,
    clusters: Sequence[str | int],
    *,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Merge clusters into one, and number all anew by when their mean peaks.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    clusters
        Two or more of them. If ``"scattered"`` is among them, the others become scattered.
    key_added
        Where to store the result; by default ``f"{key}_merged"``. It may be `key`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``obs[key_added]`` and ``uns[key_added]["params"]``.
    """
    target, name = Target(adata, copy), result_key(key_added, f"{key}_merged")
    labels = labels_of(adata, key)
    codes, chosen = _codes(labels), _named(labels, key, clusters)
    if len(set(codes[chosen])) < 2:
        raise ValueError(f"clusters must list two or more different clusters, not {clusters!r}.")
    codes[chosen] = codes[chosen].min()
    params = inherited(adata, key) | {"key": key, "clusters": list(map(as_text, clusters))}
    return _stored(target, adata, name, "merge", codes, params)


@shared
def split(
    adata: AnnData,
    key: str,
    cluster: str | int,
    n_clusters: int = 2,
    *,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Split one cluster, and number all anew by when their mean peaks.

    It uses the data and the metric of the clustering: with k-means, or else with PAM.

    Parameters
    ----------
    $adata
    key, cluster
        The `obs` column of clusters, and the one to split.
    n_clusters
        The number of parts.
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``f"{key}_split"``. It may be `key`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``obs[key_added]`` and ``uns[key_added]["params"]``.
    """
    target, name = Target(adata, copy), result_key(key_added, f"{key}_split")
    labels, params = labels_of(adata, key), inherited(adata, key)
    data = as_clustered(adata, params, np.flatnonzero(_named(labels, key, [cluster])))
    k, rng = require_count("n_clusters", n_clusters, 2, len(data.course)), generator(random_state)
    method = replace(clusterer(None, None, data.metric), n_init=10)
    with Workers(n_jobs) as workers:
        (parts,) = method.partitions(data.metric.space(data.course), [k], rng, workers)
    require_distinct(parts, k)
    codes = _codes(labels)
    codes[data.course.rows] = len(labels.categories) + parts
    params |= described(key=key, cluster=as_text(cluster), n_clusters=k, random_state=random_state)
    return _stored(target, adata, name, "split", codes, params)


@shared
def assign(
    adata: AnnData,
    key: str,
    *,
    reference: AnnData | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Give genes that have no label the nearest existing cluster, under its data and metric.

    A cluster stands at its medoid if it has one, and else at its centre. If the clustering leaves
    genes scattered, so is a gene that lies further out than 99% of that cluster's members.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    reference
        Another time course, at the same times, that holds the clusters. All genes of `adata` are
        then assigned. By default the clusters are those in `adata` itself.
    $n_jobs
    key_added
        Where to store the result; by default ``f"{key}_assigned"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``obs[key_added]``, with the clusters' own labels and
    colours, and ``uns[key_added]["params"]``.
    """
    target, name = Target(adata, copy), result_key(key_added, f"{key}_assigned")
    source = adata if reference is None else reference
    require_anndata(source)
    labels, params = labels_of(source, key), inherited(source, key)
    clustered = np.flatnonzero(_codes(labels) >= 0)
    if len(clustered) == 0:
        raise ValueError(f"No gene is in a cluster of obs[{key!r}], so there is none to assign to.")
    old = as_clustered(source, params, clustered)
    new = as_clustered(adata, params, np.arange(adata.n_obs))
    _require_same_axis(old.course, new.course)
    present, own = np.unique(labels.codes[old.course.rows], return_inverse=True)
    space = with_rows(old, new.course.values)
    members, others = (space.take(part) for part in np.split(np.arange(len(space)), [len(own)]))
    means = cluster_means(
        members.points if old.metric.entry.vectors else old.course.values, own, len(present)
    )
    if not old.metric.entry.vectors:
        if "centres" in (earlier := record_of(source, key)):  # averaged along the couplings
            means = earlier["centres"][labels.categories[present].astype(int)]
        means = with_rows(old, means.astype(old.course.values.dtype)).points[len(own) :]
    medoids = source.obs_names[old.course.rows].isin(record_of(source, key).get("medoids", ()))
    means[own[medoids]] = members.points[medoids]
    centres = means.astype(space.points.dtype)
    with Workers(n_jobs) as workers:
        nearest, distances = pairwise.nearest(others, centres, workers)
        found = present[nearest]
        if SCATTERED in labels.categories:
            reach = (
                pd.Series(pairwise.nearest(members, centres, workers)[1])
                .groupby(own)
                .quantile(0.99)
            )
            found[distances > reach.to_numpy()[nearest]] = labels.categories.get_loc(SCATTERED)
    codes = np.full(adata.n_obs, -1)
    codes[new.course.rows] = found
    if reference is None:
        codes = np.where(labels.codes >= 0, labels.codes, codes)
    colors = colors_of(source, key, list(labels.categories), store=False)
    return target.store(
        obs={name: pd.Categorical.from_codes(codes, labels.categories)},
        uns={name: record("assign", params | {"key": key}), f"{name}_colors": colors},
    )


def _require_same_axis(old: TimeCourse, new: TimeCourse) -> None:
    a, b = (
        (c.values.shape[1], None if c.axis is None else (c.axis.times.tolist(), c.axis.conditions))
        for c in (old, new)
    )
    if a != b:
        raise ValueError(
            "The genes must be measured at the reference's times and conditions, in its unit. "
            "Compare the columns of tc.get.trajectories for the two."
        )
