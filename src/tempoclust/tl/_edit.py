from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.call import Call, as_trajectories, with_defaults
from .._api.checks import require_count, require_distinct
from .._api.public import public
from .._arrays import compacted
from .._cluster.assign import assign_to_nearest
from .._cluster.method import choose_method
from .._experiment.selection import Selection
from .._results.colors import SCATTERED, colors_of
from .._results.fingerprint import run_of
from .._results.labels import numbered
from .._results.load import load_partition
from .._results.partitions import Assigned, Merged, Split
from .._runtime.text import as_text, as_texts, listing
from .._timecourse import TimeCourse


def _codes(labels: pd.Categorical) -> np.ndarray:
    """Return the codes, with −1 for scattered and −2 for not analysed."""
    return np.select([labels == SCATTERED, labels.codes < 0], [-1, -2], labels.codes.astype(int))


def _named(labels: pd.Categorical, key: str, wanted: Any) -> np.ndarray:
    names = as_texts(wanted)
    present = list(labels.categories[np.flatnonzero(np.bincount(labels.codes[labels.codes >= 0]))])
    if not set(names) <= set(present):
        raise ValueError(
            f"obs[{key!r}] has the clusters {listing(present, 12)}, not all of {names}."
        )
    return np.r_[labels.categories.isin(names), False][labels.codes]


def _renumbered(call: Call, codes: np.ndarray, selection: Selection) -> pd.Categorical:
    """Return the edited clusters under new numbers."""
    rows = np.flatnonzero(codes >= -1)
    course = call.course_for_numbering(selection, np.flatnonzero(codes >= 0))
    return numbered(call.adata.n_obs, codes[rows], course, rows)


def _by_shape(params: dict[str, Any]) -> bool:
    """Tell whether to compare clusters as `kmeans` does, since no metric is on record."""
    return "metric" not in params


@public()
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
    call = Call(Merged, locals(), f"{key}_merged")
    earlier = call.partition(key)
    codes, chosen = _codes(earlier.labels), _named(earlier.labels, key, clusters)
    if len(set(as_texts(clusters))) < 2:
        raise ValueError(f"clusters must list two or more different clusters, not {clusters!r}.")
    codes[chosen] = codes[chosen].min()
    labels = _renumbered(call, codes, Selection.of(earlier.compared))
    return call.store(Merged(labels=labels), clusters=as_texts(clusters), **earlier.compared)


@public()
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
    call = Call(Split, locals(), f"{key}_split")
    earlier = call.partition(key)
    params, members = earlier.compared, np.flatnonzero(_named(earlier.labels, key, [cluster]))
    data = call.trajectories(_by_shape(params), params, members)
    k = require_count("n_clusters", n_clusters, 2, len(data))
    method = choose_method(None, data.metric).using(n_init=10)
    with call.workers() as workers:
        (parts,) = method.partitions(data.space(), [k], call.rng, workers)
    require_distinct(parts, k)
    codes = _codes(earlier.labels)
    codes[data.course.rows] = len(earlier.labels.categories) + parts
    labels = _renumbered(call, codes, Selection.of(params))
    # The whole is plotted and compared as before, whatever defaults served for the one cluster.
    recorded = dict.fromkeys(("metric", "metric_kwds")) | params
    return call.store(Split(labels=labels), cluster=as_text(cluster), **recorded)


@public()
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
    call = Call(Assigned, locals(), f"{key}_assigned")
    source = adata if reference is None else reference
    earlier = call.partition(key) if source is adata else load_partition(source, key)
    labels, params = earlier.labels, earlier.compared
    clustered = np.flatnonzero(_codes(labels) >= 0)
    if len(clustered) == 0:
        raise ValueError(f"No gene is in a cluster of obs[{key!r}], so there is none to assign to.")
    selection, metric = with_defaults(source, params, _by_shape(params))
    old = as_trajectories(earlier.measure(source, selection, clustered), metric)
    new = as_trajectories(call.measurements(selection), metric).course
    _require_same_axis(old.course, new)
    own = labels.codes[old.course.rows]
    present, centres = np.flatnonzero(np.bincount(own)), None
    if earlier.centres is not None and metric.entry.couples:  # averaged along the couplings
        centres = earlier.centres[labels.categories[present].astype(int)]
    is_medoid = np.zeros(len(own), bool)
    if earlier.medoids is not None:
        is_medoid = source.obs_names.isin(earlier.medoids)[old.course.rows]
    may_scatter = SCATTERED in labels.categories
    with call.workers() as workers:
        found = assign_to_nearest(
            old, compacted(own), is_medoid, centres, new.values, may_scatter, workers
        )
    codes = np.full(adata.n_obs, -1)
    codes[new.rows] = np.r_[present, labels.categories.get_indexer([SCATTERED])][found]
    if reference is None:
        codes = np.where(labels.codes >= 0, labels.codes, codes)
    result = Assigned(
        labels=pd.Categorical.from_codes(codes, labels.categories),
        colors=colors_of(source, key, list(labels.categories), store=False),
    )
    return call.store(result, run=run_of(source, key), **{"standardize": None} | params)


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
