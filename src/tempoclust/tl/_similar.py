from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.profiles import profile_of
from .._api.public import public
from .._arrays import at_rows
from .._metrics import pairwise
from .._results.analyses import Similarity


@public()
def similar(
    adata: AnnData,
    to: str | Sequence[str] | ArrayLike,
    *,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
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
    call = Call(Similarity, locals())
    data = call.trajectories()
    space = data.space_with(profile_of(adata, data, "to", to)[None])
    with call.workers() as workers:
        found = pairwise.nearest(space, space.points[-1:], workers)[1][:-1]
    distances = at_rows(found, data.course.rows, adata.n_obs)
    ranks = pd.Series(distances).rank(method="min").to_numpy()
    return call.store(Similarity(distance=distances, rank=ranks))
