import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._data.read import read, require_anndata
from .._data.selection import Selection, masked_rows
from .._docs import shared
from .._timecourse import spread


@shared
def trajectories(
    adata: AnnData,
    *,
    sample: str | int | None = None,
    condition: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the trajectories as the tools see them: averaged, in time order, with gaps filled.

    Parameters
    ----------
    $adata
    $selection
    $mask_obs

    Returns
    -------
    Trajectories × numeric times. Several conditions give the columns two levels, condition and
    time. A trajectory that tools leave out is all NaN.
    """
    require_anndata(adata)
    rows = masked_rows(adata, mask_obs)
    course, _ = read(adata, Selection(sample, condition, layer, use_rep, standardize), rows)
    values = spread(course.values, np.searchsorted(rows, course.rows), len(rows))
    axis, columns = course.axis, None
    if axis is not None and len(axis.conditions) > 1:
        conditions = np.repeat(axis.conditions, np.diff(axis.bounds))
        columns = pd.MultiIndex.from_arrays([conditions, axis.times], names=["condition", "time"])
    elif axis is not None:
        columns = pd.Index(axis.times, name="time")
    return pd.DataFrame(values, adata.obs_names[rows], columns, copy=values is course.values)
