from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster.criteria import CRITERIA, Judge, scores
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._parallel import Workers
from ._arguments import (
    by_shape,
    clusterer,
    generator,
    require_count,
    require_counts,
)


@shared
def choose_k(
    adata: AnnData,
    n_clusters: Iterable[int] | None = None,
    *,
    method: Literal["kmeans", "pam", "hierarchical"] | None = None,
    linkage: str | None = None,
    criteria: Sequence[str] = CRITERIA,
    n_references: int = 20,
    max_rows: int | None = 5000,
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
    """Score each number of clusters by five criteria.

    Calinski–Harabasz and the silhouette choose their maximum. Hartigan's rule takes the first k
    with H(k) < 10; the gap the first whose gap is within one standard error of that at k + 1; and
    prediction strength the last that reaches 0.8.

    Parameters
    ----------
    $adata
    n_clusters
        The numbers to try; by default 1 to 10.
    method
        By default ``"kmeans"``, or ``"pam"`` for a metric that k-means cannot take.
    linkage
        For ``method="hierarchical"``, as in :func:`hierarchical`.
    criteria
        Any of ``"calinski_harabasz"``, ``"hartigan"``, ``"gap"``, ``"prediction_strength"`` and
        ``"silhouette"``. The gap takes most of the time.
    n_references
        The number of reference data sets for the gap.
    max_rows
        A larger input is judged by a random sample of this size. None takes all rows.
    $shape_metric
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"choose_k"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``uns[key]``, with:

    ``scores``
        A table by k: a column for each criterion, ``gap_se``, and the dispersion ``within``.
    ``best_k``
        Each criterion's choice; NaN if no k meets its rule.
    ``sampled``, ``n_rows``, ``params``
        Whether a sample was judged, and how many rows.
    """
    target, key = Target(adata, copy), result_key(key_added, "choose_k")
    criteria = [criteria] if isinstance(criteria, str) else list(criteria)
    if not criteria or not set(criteria) <= set(CRITERIA):
        raise ValueError(f"criteria must be some of {', '.join(CRITERIA)}, not {criteria}.")
    n_references = require_count("n_references", n_references, 2, 10**4, "references")
    selection, rng = (
        Selection(sample, condition, layer, use_rep, standardize),
        generator(random_state),
    )
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    course, chosen = data.course, replace(clusterer(method, linkage, data.metric), n_init=10)
    if max_rows is not None and require_count("max_rows", max_rows, 2, 2**62) < len(course):
        course = course.take(np.sort(rng.choice(len(course), max_rows, replace=False)))
    ks = require_counts(n_clusters, range(1, 11), 1, len(course))
    with Workers(n_jobs) as workers:
        table, best = scores(
            Judge(data.metric.space(course), data.metric.entry.vectors, chosen, ks, workers),
            criteria,
            course.values,
            lambda values: data.metric.space(replace(course, values=values)),
            n_references,
            rng,
        )
    _logging.info("best k: " + ", ".join(f"{name} {k}" for name, k in best.items()))
    if at_edge := [
        name for name, k in best.items() if k == ks[-1] and name not in ("hartigan", "gap")
    ]:
        _logging.warning(f"{' and '.join(at_edge)} chose the largest k tried: widen n_clusters")
    params = data.params | {"n_clusters": np.array(ks), "criteria": criteria}
    params |= described(
        method=chosen.name,
        linkage=chosen.linkage if chosen.name == "hierarchical" else None,
        n_references=n_references,
        max_rows=max_rows,
        mask_obs=mask_obs,
        random_state=random_state,
    )
    entry = record(
        "choose_k",
        params,
        scores=pd.DataFrame(table, pd.Index(ks, name="k")),
        best_k=best,
        sampled=len(course) < len(data.course),
        n_rows=len(course),
    )
    return target.store(uns={key: entry})
