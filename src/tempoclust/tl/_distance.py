from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._memory import require_memory
from .._metrics import pairwise
from .._parallel import Workers
from ._arguments import measurable


@shared
def distance(
    adata: AnnData,
    metric: str | None = None,
    *,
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
    target = Target(adata, copy)
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = measurable(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    key = result_key(key_added, f"{data.metric.name}_distances")
    n, dtype = adata.n_obs, data.course.values.dtype
    require_memory(
        n * n * dtype.itemsize,
        f"The {n:,} × {n:,} distance matrix",
        "Use tl.pam, tl.senators or tl.neighbors, which work without it, subset the AnnData",
    )
    matrix = np.empty((n, n), dtype)
    with Workers(n_jobs) as workers:
        pairwise.matrix(data.metric.space(data.course), workers, matrix)
    _spread(matrix, data.course.rows)
    params = data.params | described(mask_obs=mask_obs)
    return target.store(obsp={key: matrix}, uns={key: record("distance", params)})


def _spread(matrix: np.ndarray, rows: np.ndarray) -> None:
    """Move the top left corner out to `rows` and fill the rest with NaN, in place."""
    if len(rows) == len(matrix):
        return
    line = np.full(len(matrix), np.nan, matrix.dtype)
    for i in reversed(range(len(rows))):
        line[rows] = matrix[i, : len(rows)]
        matrix[rows[i]] = line
    matrix[np.setdiff1d(np.arange(len(matrix)), rows)] = np.nan
