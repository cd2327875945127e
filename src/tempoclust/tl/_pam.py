from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_medoids
from .._api.public import NoEffect, public
from .._cluster.medoids import pam as exact
from .._cluster.medoids.pam import Medoids
from .._cluster.medoids.search import THOROUGH, k_medoids, rows_that_fit, seat_senators
from .._experiment.columns import row_weights
from .._experiment.selection import Selection
from .._metrics.space import Space
from .._results.analyses import Distances
from .._results.distances import stored_distances
from .._results.load import kind_under, load_result
from .._results.partitions import MedoidClusters
from .._runtime import log
from .._runtime.parallel import Workers
from .._timecourse import TimeCourse


@public(
    NoEffect(
        "senators",
        lambda a: a.distances is not None,
        "distances settles what is clustered",
        "Pass either, not both",
    )
)
def pam(
    adata: AnnData,
    n_clusters: int,
    *,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    distances: str | None = None,
    senators: str | None = None,
    weights: str | ArrayLike | None = None,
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
    """Partition trajectories around medoids, minimising Σ weight · distance to the medoid.

    This is exact PAM, with the medoids of R's ``cluster::pam``, while the distance matrix fits
    ``tempoclust.settings.max_memory``. Beyond that it runs on samples, refines the medoids against
    all rows, and sets ``uns[key]["sampled"]``.

    Parameters
    ----------
    $adata
    n_clusters
        The number of clusters.
    $metric
    distances
        An `obsp` entry to use instead of computing distances. It settles the metric and the data.
    senators
        A result of :func:`senators`. The senators are clustered, each weighted by the rows that it
        stands for, and every row joins its senator. The metric and the data default to theirs.
    weights
        How much each row counts: an array, or the name of an `obs` column.
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"pam"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the cluster's mean peaks; NaN for rows not analysed.
    ``uns[key]``
        ``medoids``, as obs names in the order of the clusters; ``mean_distance`` to them (of the
        senators, if those were clustered, whose names are then in ``senators``); ``sampled``, and
        if so ``sample_size``; ``params``.
    """
    call = Call(MedoidClusters, locals(), inputs=[distances, senators])
    require_count("n_clusters", n_clusters, 1)
    with call.workers() as workers:
        if distances is not None:
            result = _on_distances(call, distances, workers)
        elif senators is not None:
            result = _on_senators(call, senators, workers)
        else:
            data = call.trajectories(by_shape=False)
            counts = row_weights(adata, weights, data.course.rows)
            found, size = _search(call, data.space(), counts, "trajectories", workers)
            result = MedoidClusters.of(adata, found, counts, data.course.rows, data.course, size)
    return call.store(result)


def _search(
    call: Call, space: Space, weights: np.ndarray, of: str, workers: Workers
) -> tuple[Medoids, int | None]:
    k = require_count("n_clusters", call.arguments["n_clusters"], 1, len(space), of)
    most = rows_that_fit(space)
    found, sample_size = k_medoids(space, k, weights, workers, call.rng, THOROUGH, most)
    require_medoids(found, "n_clusters", k)
    if sample_size:
        log.warning(
            f"PAM was sampled: tc.settings.max_memory and the free memory allow exact PAM on "
            f"{most:,} {of}, and there are {len(space):,}"
        )
    return found, sample_size


def _on_distances(call: Call, key: str, workers: Workers) -> MedoidClusters:
    adata, arguments = call.adata, call.arguments
    matrix, rows = stored_distances(adata, key, call.rows)
    params = (
        load_result(adata, key, Distances).params if kind_under(adata, key) is Distances else {}
    )
    settled = ["metric", "metric_kwds", *(vars(call.selection) if params else ())]
    for name in settled:
        if (value := arguments[name]) is not None and (value or None) != (params.get(name) or None):
            raise ValueError(
                f"{name}={value!r} can have no effect, since obsp[{key!r}] was not computed "
                f"with it. Leave out either {name} or distances."
            )
    course: TimeCourse | None
    if call.selection.params() and not params:
        # For someone else's matrix, the selection says what to number clusters by, and plot.
        course = call.measurements(rows=rows).course()
    else:
        course = call.course_for_numbering(Selection.of(params), rows)
        call.params |= {name: params.get(name) for name in settled}
    k = require_count("n_clusters", arguments["n_clusters"], 1, len(rows))
    weights = row_weights(adata, arguments["weights"], rows)
    found = exact.pam(matrix, k, weights, workers, rows)
    require_medoids(found, "n_clusters", k)
    return MedoidClusters.of(adata, found, weights, rows, course, None)


def _on_senators(call: Call, key: str, workers: Workers) -> MedoidClusters:
    adata, arguments = call.adata, call.arguments
    earlier = call.partition(key) if key in adata.obs else None
    if earlier is None or earlier.medoids is None:
        raise ValueError(f"There are no senators under {key!r}. Run tc.tl.senators first.")
    metric, options = arguments["metric"] or earlier.params.get("metric"), arguments["metric_kwds"]
    if options is None and metric == earlier.params.get("metric"):
        options = earlier.params.get("metric_kwds")
    represented = call.rows[earlier.labels.codes[call.rows] >= 0]
    if len(represented) == 0:
        raise ValueError(f"None of these rows has a senator in obs[{key!r}]. Widen mask_obs.")
    params = call.selection.over(earlier.params).params() | {
        "metric": metric,
        "metric_kwds": options,
    }
    data = call.trajectories(False, params, represented)
    rows = data.course.rows
    groups, weights = earlier.labels.codes[rows], row_weights(adata, arguments["weights"], rows)
    seats = seat_senators(data, groups, adata.obs_names.isin(earlier.medoids)[rows], weights)
    votes = np.bincount(groups, weights)[groups[seats]]
    space = data.metric.space(data.course.take(seats))
    found, size = _search(call, space, votes, "senators", workers)
    seat_of_group = np.zeros(groups.max() + 1, np.intp)
    seat_of_group[groups[seats]] = np.arange(len(seats))
    # Each row is as far from its medoid as its senator is, so that the cost is that of the votes.
    seat = seat_of_group[groups]
    whole = Medoids(seats[found.medoids], found.labels[seat], found.distances[seat])
    result = MedoidClusters.of(adata, whole, weights, rows, data.course, size)
    return replace(result, senators=adata.obs_names[rows[seats]])
