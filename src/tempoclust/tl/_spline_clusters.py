from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_distinct
from .._api.public import NoEffect, public
from .._cluster.kmeans import refine
from .._cluster.trees.tree import cut, tree
from .._experiment.curves import DERIVATIVE, axis_of
from .._experiment.measurements import measure
from .._experiment.observations import observations
from .._experiment.scale import refuse_counts
from .._metrics.pointwise import euclidean
from .._models.curves import fit_curves
from .._results.analyses import Splines
from .._results.labels import as_labels, numbering
from .._results.partitions import SplineClusters
from .._runtime import log
from .._timecourse import TimeAxis


def _is_smoothed(arguments: Any) -> bool:
    return arguments.use_rep is not None and axis_of(arguments.adata, arguments.use_rep) is not None


@public(
    NoEffect("lam", lambda a: a.df is not None, "df sets the smoothness", "Pass one of them"),
    NoEffect(
        "standardize", lambda a: a.standardize and _is_smoothed(a), "use_rep is smoothed already"
    ),
    *(NoEffect(n, _is_smoothed, "use_rep is smoothed already") for n in ("df", "lam", "n_points")),
)
def spline_clusters(
    adata: AnnData,
    n_clusters: int,
    *,
    df: float | None = None,
    lam: float | None = None,
    n_points: int = 20,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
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
    call = Call(SplineClusters, locals())
    fitted = None
    with call.workers() as workers:
        if use_rep is None or axis_of(adata, use_rep) is None:
            data, spline = observations(call.measurements()), f"{call.key}_spline"
            refuse_counts(call.input.stored)
            found = fit_curves(data, data.smoothers(workers), df, lam, n_points)
            curves, derivatives = found.values, found.derivatives
            _report_crowding(data.axis, n_points)
            params = call.params | {"n_clusters": None}
            fitted = replace(Splines.of(found, adata.n_obs), params=params)
        else:
            spline = use_rep.removesuffix(DERIVATIVE)
            rows = call.measurements().course().rows
            curves, derivatives = (
                measure(adata, replace(call.input.selection, use_rep=name), rows).course()
                for name in (spline, spline + DERIVATIVE)
            )
        k = require_count("n_clusters", n_clusters, 1, len(curves))
        space = euclidean(derivatives.values)
        merges = tree(space, "ward", workers)
        ward = cut(merges, k)
        require_distinct(ward, k)
        final = refine(space.points, ward, k, 1000, workers)
    numbers = numbering(final.labels, curves.rows, curves)
    labels, first = (as_labels(adata.n_obs, curves.rows, numbers[x]) for x in (final.labels, ward))
    moved = labels.codes != first.codes
    log.info(f"k-means moved {moved.sum():,} of {len(curves):,} genes from their Ward cluster")
    result = SplineClusters(
        labels=labels,
        ward=first,
        moved=moved,
        spline=spline,
        curves=fitted,
        inertia=final.inertia * space.scale**2,
        linkage=merges,
        leaves=np.asarray(adata.obs_names, object)[curves.rows],
        leaf_clusters=numbers[ward].astype(np.int32),
    )
    return call.store(result)


def _report_crowding(axis: TimeAxis, n_points: int) -> None:
    """Say so if the method's even grid steps over much of what was measured."""
    times = np.unique(axis.times)
    most = np.histogram(times, n_points - 1)[0].max()
    if most > max(len(times) / 3, 5):
        log.warning(
            f"{most} of the {len(times)} times lie between two of the {n_points} evenly spaced "
            "points that are compared. To give them weight, put the times on a log scale"
        )
