from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_counts
from .._api.public import NoEffect, public
from .._cluster.criteria import CRITERIA, Scorer, scores
from .._cluster.method import choose_method
from .._results.analyses import ChoiceOfK
from .._runtime import log
from .._runtime.text import as_texts


@public(NoEffect("n_references", lambda a: "gap" not in a.criteria, "only the gap has references"))
def choose_k(
    adata: AnnData,
    n_clusters: Iterable[int] | None = None,
    *,
    method: Any = None,
    linkage: str | None = None,
    criteria: Sequence[str] = CRITERIA,
    n_references: int = 20,
    max_rows: int | None = 5000,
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
    """Score each number of clusters by five criteria.

    Calinski–Harabasz and the silhouette choose their maximum. Hartigan's rule takes the first k
    with H(k) < 10; the gap the first whose gap is within one standard error of that at k + 1; and
    prediction strength the last that reaches 0.8.

    Parameters
    ----------
    $adata
    n_clusters
        The numbers to try; by default 1 to 10.
    $method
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
    call = Call(ChoiceOfK, locals())
    criteria = as_texts(criteria)
    if not criteria or not set(criteria) <= set(CRITERIA):
        raise ValueError(f"criteria must be some of {', '.join(CRITERIA)}, not {criteria}.")
    require_count("n_references", n_references, 2, 10**4, "references")
    data = call.trajectories()
    course, chosen = data.course, choose_method(method, data.metric, linkage).using(n_init=10)
    if max_rows is not None and require_count("max_rows", max_rows, 2) < len(course):
        course = course.take(np.sort(call.rng.choice(len(course), max_rows, replace=False)))
    ks = require_counts(n_clusters, range(1, 11), 1, len(course))
    with call.workers() as workers:
        table, best = scores(
            Scorer(data.metric.space(course), chosen, ks, workers),
            criteria,
            course.values,
            lambda values: data.metric.space(replace(course, values=values)),
            n_references,
            call.rng,
        )
    log.info("best k: " + ", ".join(f"{name} {k}" for name, k in best.items()))
    # These two rules stop at the first k that meets them, so the range cannot have cut them short.
    if at_edge := [n for n, k in best.items() if k == ks[-1] and n not in ("hartigan", "gap")]:
        log.warning(f"{' and '.join(at_edge)} chose the largest k tried: widen n_clusters")
    result = ChoiceOfK(
        scores=pd.DataFrame(table, pd.Index(ks, name="k")),
        best_k=best,
        sampled=len(course) < len(data),
        n_rows=len(course),
    )
    return call.store(result, n_clusters=np.array(ks), criteria=criteria, **chosen.params())
