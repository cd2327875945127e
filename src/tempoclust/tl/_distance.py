from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call, with_defaults
from .._api.public import public
from .._arrays import move_to_rows
from .._metrics import pairwise
from .._results.analyses import Distances
from .._runtime.memory import require_memory


@public()
def distance(
    adata: AnnData,
    metric: str | None = None,
    *,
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
    """Compute the distance between every two trajectories.

    A matrix larger than ``tempoclust.settings.max_memory`` is refused.

    Parameters
    ----------
    $adata
    $metric
    $selection
    $mask_obs
    $n_jobs
    key_added
        Where to store the result; by default ``f"{metric}_distances"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obsp[key]``
        The dense matrix: float32 for float32 input, else float64. The rows and columns of
        trajectories that were not analysed are NaN.
    ``uns[key]["params"]``
        The call.
    """
    arguments = dict(locals())
    name = with_defaults(adata, arguments, by_shape=False)[1].name
    call = Call(Distances, arguments, f"{name}_distances")
    data = call.trajectories(by_shape=False)
    n, dtype = adata.n_obs, data.course.values.dtype
    require_memory(
        n * n * dtype.itemsize,
        f"The {n:,} × {n:,} distance matrix",
        "Use tl.pam, tl.senators or tl.neighbors, which work without it, subset the AnnData",
    )
    matrix = np.empty((n, n), dtype)
    with call.workers() as workers:
        pairwise.matrix(data.space(), workers, matrix)
    move_to_rows(matrix, data.course.rows)
    return call.store(Distances(matrix=matrix))
