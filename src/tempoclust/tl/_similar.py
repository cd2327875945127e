from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._metrics import pairwise
from .._parallel import Workers
from .._timecourse import spread
from ._arguments import by_shape
from ._profiles import pattern, with_rows


@shared
def similar(
    adata: AnnData,
    to: str | Sequence[str] | ArrayLike,
    *,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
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
    """Measure every gene against a gene, the mean of several, or a profile that you draw.

    ``adata.obs.nsmallest(20, "similar_distance")`` then lists the most alike.

    Parameters
    ----------
    $adata
    to
        An obs name, several, or a value for each column of :func:`tempoclust.get.trajectories`.
    $shape_metric
    $selection
    $mask_obs
    $n_jobs
    key_added
        The prefix of the results; by default ``"similar"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``obs[f"{key}_distance"]``, ``obs[f"{key}_rank"]``, which
    counts from 1, and ``uns[key]["params"]``.
    """
    target, key = Target(adata, copy), result_key(key_added, "similar")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    space = with_rows(data, pattern(adata, data, "to", to)[None])
    with Workers(n_jobs) as workers:
        found = pairwise.nearest(space, space.points[-1:], workers)[1][:-1]
    distances = spread(found, data.course.rows, adata.n_obs)
    ranks = pd.Series(distances).rank(method="min").to_numpy()
    return target.store(
        obs={f"{key}_distance": distances, f"{key}_rank": ranks},
        uns={key: record("similar", data.params | described(to=to, mask_obs=mask_obs))},
    )
