from typing import Literal

import numpy as np
from anndata import AnnData

from .. import _logging
from .._data.missing import interpolated
from .._data.read import averaged
from .._data.values import Replacement
from .._data.write import Target, record
from .._docs import shared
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
    centre, scale = np.empty(means.shape), np.ones(means.shape)
    for part in axis.segments if conditions == "separate" else [slice(None)]:
        points = means[:, part] if method == "zscore" else means[:, part][:, is_first[part]]
        # A condition that a gene lacks altogether is NaN still.
        known = np.ma.masked_invalid(points.astype(np.float64))
        centre[:, part] = known.mean(axis=1, keepdims=True).filled(np.nan)
        if method == "zscore":
            usable = varies(np.where(known.mask, centre[:, part], points).astype(points.dtype))
            scale[:, part] = np.where(usable, known.std(axis=1).filled(np.nan), np.nan)[:, None]
    if lost := np.isnan(scale).any(axis=1).sum():
        _logging.warning(f"{lost:,} constant or empty trajectories have no z-scores, and are NaN")
    if len(axis.conditions) > 1:
        _logging.info(f"{method}, with conditions={conditions!r}")
    new = (old.values - centre[:, old.plan.point]) / scale[:, old.plan.point]
    params = {"method": method, "conditions": conditions, "layer": layer}
    return target.store(**old.slots(new, record("standardize", params)))
