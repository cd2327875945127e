from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.public import public
from .._arrays import at_rows
from .._experiment.columns import masked_rows
from .._experiment.measurements import measure
from .._experiment.selection import Selection
from .._timecourse import TimeAxis


@public()
def trajectories(
    adata: AnnData,
    *,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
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
    selection, rows = Selection.of(locals()), masked_rows(adata, mask_obs)
    course = measure(adata, selection, rows).course()
    values = at_rows(course.values, np.searchsorted(rows, course.rows), len(rows))
    columns = time_columns(course.axis)
    return pd.DataFrame(values, adata.obs_names[rows], columns, copy=values is course.values)


def time_columns(axis: TimeAxis | None) -> pd.Index | None:
    """Return the columns of a table over time: the times, under their conditions if several."""
    if axis is None or len(axis.conditions) < 2:
        return None if axis is None else pd.Index(axis.times, name="time")
    conditions = np.repeat(axis.conditions, np.diff(axis.bounds))
    return pd.MultiIndex.from_arrays([conditions, axis.times], names=["condition", "time"])
