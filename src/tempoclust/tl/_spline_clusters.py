from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster.kmeans import KMeans
from .._cluster.tree import cut, tree
from .._data.curves import DERIVATIVE, kind_of
from .._data.labels import as_labels, numbering
from .._data.observations import observations
from .._data.read import read
from .._data.selection import Selection, masked_rows
from .._data.splines import fit, smoothers
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._metrics.pointwise import euclidean
from .._parallel import Workers
from .._timecourse import TimeAxis, cluster_means
from ._arguments import require_count, require_distinct
from ._hierarchical import tree_entries


@shared
def spline_clusters(
    adata: AnnData,
    n_clusters: int,
    *,
    df: float | None = None,
    lam: float | None = None,
    n_points: int = 20,
    sample: str | int | None = None,
    condition: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cluster the derivatives of smoothing splines (Déjean et al. 2007), which ignores level.

    It cuts Ward's tree, and runs k-means from the centroids of that cut. To cluster the result of
    :func:`smooth` instead of fitting anew, pass its key as `use_rep`.

    Parameters
    ----------
    $adata
    n_clusters
        The number of clusters.
    $smoothness
    $selection
    $mask_obs
    $n_jobs
    key_added
        Where to store the result; by default ``"spline_clusters"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``, ``obs[f"{key}_ward"]``
        The k-means clusters, by when their mean curve peaks; and those that they started from,
        under the same numbers.
    ``obs[f"{key}_moved"]``
        Whether the two differ.
    ``obsm[f"{key}_spline"]``, ``obsm[f"{key}_spline_derivative"]``, ``uns[f"{key}_spline"]``
        As :func:`smooth` writes them, unless `use_rep` was given.
    ``uns[key]``
        ``spline``, the key of the curves; ``inertia``; ``params``; and the tree, as
        :func:`hierarchical` stores it.
    """
    target, key = Target(adata, copy), result_key(key_added, "spline_clusters")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    rows, call = masked_rows(adata, mask_obs), described(df=df, lam=lam, n_points=n_points)
    slots: dict[str, dict[str, Any]] = {"uns": {}}
    with Workers(n_jobs) as workers:
        if kind_of(adata, use_rep) == "plain" or use_rep is None:
            data, spline = observations(adata, selection, rows), f"{key}_spline"
            fitted = fit(data, smoothers(data, workers), df, lam, n_points)
            curves, derivatives, selection = fitted.values, fitted.derivatives, data.selection
            _report_crowding(data.axis, n_points)
            slots = fitted.slots(spline, adata.n_obs, selection.params() | call)
        elif (df, lam, n_points) != (None, None, 20) or standardize:
            raise ValueError(
                f"use_rep={use_rep!r} is smoothed already, so df, lam, n_points and standardize "
                "have no effect. Pass them to tc.tl.smooth, or leave use_rep out."
            )
        else:
            spline = use_rep.removesuffix(DERIVATIVE)
            curves, _ = read(adata, replace(selection, use_rep=spline), rows)
            derivatives, _ = read(
                adata, replace(selection, use_rep=spline + DERIVATIVE), curves.rows
            )
        k = require_count("n_clusters", n_clusters, 1, len(curves))
        space = euclidean(derivatives.values)
        merges = tree(space, "ward", workers)
        ward = cut(merges, k)
        require_distinct(ward, k)
        start = cluster_means(space.points, ward, k)
        found = KMeans(space.points, workers).fit(start, 1000, to_the_end=True)
    numbers = numbering(found.labels, curves.rows, curves)
    labels, first = (as_labels(adata.n_obs, curves.rows, numbers[x]) for x in (found.labels, ward))
    moved = labels.codes != first.codes
    _logging.info(f"k-means moved {moved.sum():,} of {len(curves):,} genes from their Ward cluster")
    params = selection.params() | call | described(n_clusters=k, mask_obs=mask_obs)
    results = {"spline": spline, "inertia": found.inertia * space.scale**2}
    results |= tree_entries(adata, merges, curves.rows, numbers[ward])
    slots["uns"][key] = record("spline_clusters", params, **results)
    slots["uns"][f"{key}_ward"] = record("spline_clusters", params, spline=spline)
    return target.store(obs={key: labels, f"{key}_ward": first, f"{key}_moved": moved}, **slots)


def _report_crowding(axis: TimeAxis, n_points: int) -> None:
    """Say so if the method's even grid steps over much of what was measured."""
    times = np.unique(axis.times)
    most = np.histogram(times, n_points - 1)[0].max()
    if most > max(len(times) / 3, 5):
        _logging.warning(
            f"{most} of the {len(times)} times lie between two of the {n_points} evenly spaced "
            "points that are compared. To give them weight, put the times on a log scale"
        )
