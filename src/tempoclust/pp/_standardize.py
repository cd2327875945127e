from itertools import product
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .. import _logging
from .._data.missing import interpolated
from .._data.read import averaged
from .._data.values import Replacement
from .._data.write import Target, record
from .._docs import shared
from .._parallel import blocks
from .._timecourse import varies


@shared
def standardize(
    adata: AnnData,
    method: Literal["zscore", "change"] = "zscore",
    *,
    conditions: Literal["joint", "separate"] | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Put every trajectory on one scale.

    The centre and the scale are those of the means over replicates, and apply to every replicate.

    Parameters
    ----------
    $adata
    method
        ``"zscore"`` gives mean 0 and standard deviation 1 (divisor n) over time; a constant
        trajectory becomes NaN. ``"change"`` subtracts the value at the first time point.
    conditions
        ``"joint"`` treats a gene's conditions alike, so that their differences remain: the default
        for z-scores. ``"separate"`` gives each its own centre and scale: the default for changes.
    layer
        In the by_time layout, a layer to change instead of `X`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Replaces `X`, or the layers of the time course, and sets:

    ``layers["before_standardize"]``
        `X` before the first such call. That of a layer is in ``f"{layer}_before_standardize"``.
    ``uns["standardize"]``
        ``originals`` and ``params``.
    """
    target = Target(adata, copy)
    if method not in ("zscore", "change"):
        raise ValueError(f"method must be 'zscore' or 'change', not {method!r}.")
    if conditions not in (None, "joint", "separate"):
        raise ValueError(f"conditions must be 'joint' or 'separate', not {conditions!r}.")
    conditions = conditions or ("joint" if method == "zscore" else "separate")
    old = Replacement.of(adata, "standardize", layer, copy)
    axis = old.plan.axis
    means = interpolated(averaged(adata, old.plan, np.arange(adata.n_obs)), axis)
    is_first = np.isin(np.arange(len(axis.times)), axis.bounds)
    parts = axis.segments if conditions == "separate" else [slice(0, len(axis.times))]
    centre, scale = np.empty((adata.n_obs, len(parts))), np.ones((adata.n_obs, len(parts)))
    for rows, (i, part) in product(blocks(means), enumerate(parts)):
        points = means[rows, part] if method == "zscore" else means[rows, part][:, is_first[part]]
        centre[rows, i], spread = _moments(points)
        if method == "zscore":
            scale[rows, i] = spread
    if lost := np.isnan(scale).any(axis=1).sum():
        _logging.warning(f"{lost:,} constant or empty trajectories have no z-scores, and are NaN")
    if len(axis.conditions) > 1:
        _logging.info(f"{method}, with conditions={conditions!r}")
    own: Any = np.searchsorted([part.stop for part in parts], old.plan.point, side="right")
    own = own if len(parts) > 1 else slice(None)  # one column broadcasts
    new = np.empty_like(old.values)
    for rows in blocks(new):
        new[rows] = (old.values[rows] - centre[rows, own]) / scale[rows, own]
    params = {"method": method, "conditions": conditions, "layer": layer}
    return target.store(**old.slots(new, record("standardize", params)))


def _moments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean, and its standard deviation unless it is constant."""
    # A condition that a gene lacks altogether is NaN still.
    gaps = np.isnan(points)
    count: Any = points.shape[1]
    if has_gaps := gaps.any():
        count = np.where(gaps.all(axis=1), np.nan, count - gaps.sum(axis=1))
        points = np.where(gaps, 0, points)
    mean = np.einsum("ij->i", points, dtype=np.float64) / count
    if has_gaps:
        points = np.where(gaps, mean[:, None].astype(points.dtype), points)
    centred = points - mean[:, None]
    squares = np.einsum("ij,ij->i", centred, centred) / count
    return mean, np.where(varies(points), np.sqrt(squares), np.nan)
