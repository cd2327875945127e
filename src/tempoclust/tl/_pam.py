from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster import pam as exact
from .._cluster.clara import Effort, near_mean
from .._data.distances import stored_distances
from .._data.labels import labels_of
from .._data.read import read, read_if_possible
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record_of, result_key
from .._docs import shared
from .._metrics.space import Space
from .._parallel import Workers
from .._timecourse import TimeCourse
from ._arguments import generator, measurable, require_count, row_weights
from ._medoids import Found, entries, k_medoids, rows_that_fit, summary

_EFFORT = Effort(least_sample=4000, n_samples=4, n_refinements=8)


@shared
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
    target, key = Target(adata, copy), result_key(key_added, "pam")
    if distances is not None and senators is not None:
        raise ValueError("Pass either distances or senators, not both.")
    if key in (distances, senators):
        raise ValueError(f"key_added={key!r} would overwrite this call's input. Choose another.")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    rows, rng = masked_rows(adata, mask_obs), generator(random_state)
    with Workers(n_jobs) as workers:
        call = _Call(adata, n_clusters, metric, metric_kwds, weights, selection, rows, rng, workers)
        if distances is not None:
            found = call.on_distances(distances)
        elif senators is not None:
            found = call.on_senators(senators)
        else:
            found = call.on_trajectories()
    given = described(
        n_clusters=n_clusters,
        distances=distances,
        senators=senators,
        weights=weights,
        mask_obs=mask_obs,
        random_state=random_state,
    )
    return target.store(**entries(adata, key, "pam", found, given))


@dataclass(frozen=True)
class _Call:
    """The arguments of one call, and the three things that it can cluster."""

    adata: AnnData
    k: int
    metric: str | None
    metric_kwds: Mapping[str, Any] | None
    weights: Any
    selection: Selection
    rows: np.ndarray
    rng: np.random.Generator
    workers: Workers

    def _partition(
        self, space: Space, weights: np.ndarray, of: str
    ) -> tuple[exact.Medoids, dict[str, Any]]:
        k, fit = require_count("n_clusters", self.k, 1, len(space), of), rows_that_fit(space)
        partition, results = k_medoids(space, k, weights, self.workers, self.rng, _EFFORT, fit)
        if results["sampled"]:
            _logging.warning(
                f"PAM was sampled: tc.settings.max_memory and the free memory allow exact PAM on "
                f"{fit:,} {of}, and there are {len(space):,}"
            )
        return partition, results | summary(partition, weights, "n_clusters", k)

    def on_trajectories(self) -> Found:
        data = measurable(self.adata, self.selection, self.rows, self.metric, self.metric_kwds)
        rows, space = data.course.rows, data.metric.space(data.course)
        weights = row_weights(self.adata, self.weights, rows)
        found, results = self._partition(space, weights, "trajectories")
        return Found(rows, found.labels, rows[found.medoids], data.course, data.params, results)

    def on_distances(self, key: str) -> Found:
        matrix, rows = stored_distances(self.adata, key, self.rows)
        params = dict(record_of(self.adata, key)["params"])
        given = {"metric": self.metric, "metric_kwds": self.metric_kwds}
        if params:
            given |= self.selection.params()
        for name, value in given.items():
            if value is not None and (value or None) != (params.get(name) or None):
                raise ValueError(
                    f"{name}={value!r} can have no effect, since obsp[{key!r}] was not computed "
                    f"with it. Leave out either {name} or distances."
                )
        course: TimeCourse | None
        if self.selection.params() and not params:
            # For someone else's matrix, the selection says what to number clusters by, and plot.
            course, selection = read(self.adata, self.selection, rows)
            params = selection.params()
        else:
            course = read_if_possible(self.adata, Selection().over(params), rows)
        k = require_count("n_clusters", self.k, 1, len(rows))
        weights = row_weights(self.adata, self.weights, rows)
        found = exact.pam(matrix, k, weights, self.workers, rows)
        results = {"sampled": False, **summary(found, weights, "n_clusters", k)}
        return Found(rows, found.labels, rows[found.medoids], course, params, results)

    def on_senators(self, key: str) -> Found:
        adata, earlier = self.adata, record_of(self.adata, key)
        if "medoids" not in earlier:
            raise ValueError(f"There are no senators under {key!r}. Run tc.tl.senators first.")
        codes, params = labels_of(adata, key).codes, earlier["params"]
        metric, metric_kwds = self.metric or params.get("metric"), self.metric_kwds
        if metric_kwds is None and metric == params.get("metric"):
            metric_kwds = params.get("metric_kwds")
        represented = self.rows[codes[self.rows] >= 0]
        if len(represented) == 0:
            raise ValueError(f"None of these rows has a senator in obs[{key!r}]. Widen mask_obs.")
        data = measurable(adata, self.selection.over(params), represented, metric, metric_kwds)
        course, rows = data.course, data.course.rows
        groups, weights = codes[rows], row_weights(adata, self.weights, rows)

        seats = np.full(groups.max() + 1, -1)
        seated = np.flatnonzero(adata.obs_names.isin(earlier["medoids"])[rows])
        seats[groups[seated]] = seated
        # Where a senator was masked or subset away, a central member of its group stands in.
        for group in np.flatnonzero((seats < 0) & (np.bincount(groups) > 0)):
            members = np.flatnonzero(groups == group)
            points = data.metric.space(course.take(members)).points
            seats[group] = members[near_mean(points, weights[members], 1)[0]]
        senators = np.sort(seats[seats >= 0])

        votes = np.bincount(groups, weights)[groups[senators]]
        found, results = self._partition(
            data.metric.space(course.take(senators)), votes, "senators"
        )
        cluster_of_group = np.zeros(len(seats), np.intp)
        cluster_of_group[groups[senators]] = found.labels
        results["senators"] = adata.obs_names[rows[senators]]
        medoids = rows[senators[found.medoids]]
        return Found(rows, cluster_of_group[groups], medoids, course, data.params, results)
