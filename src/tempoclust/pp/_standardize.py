from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.call import recorded
from .._api.public import public
from .._experiment.measurements import Measurements, measure
from .._experiment.missing import interpolated
from .._experiment.scale import refuse_counts
from .._experiment.stored import StoredValues
from .._models.standardizing import standardized
from .._results.preprocessing import Standardized
from .._results.replacement import originals, replacement, values_to_replace
from .._results.store import Destination
from .._runtime import log


@public()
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
    conditions = conditions or ("joint" if method == "zscore" else "separate")
    params, destination = recorded(locals()), Destination(adata, copy)
    old = values_to_replace(adata, "standardize", layer, copy)
    data = measure(adata, old.selection)
    axis, is_joint = data.samples.time_axis, conditions == "joint"
    if data.samples.is_copy.any() and method == "zscore" and not is_joint:
        raise ValueError(
            "The conditions share a baseline, which cannot have a scale for each. Pass "
            "conditions='joint'."
        )
    refuse_counts(old)
    own = pd.Index(axis.conditions).get_indexer(old.samples.time_axis.conditions)
    part = (
        np.zeros(len(old.samples), int) if is_joint or not len(own) else own[old.samples.condition]
    )
    means = interpolated(data.means(), axis)
    new, n_lost = standardized(_as_analysed(old, data), part, means, axis, method, is_joint)
    if n_lost:
        log.warning(f"{n_lost:,} constant or empty trajectories have no z-scores, and are NaN")
    if len(axis.conditions) > 1:
        log.info(f"{method}, with conditions={conditions!r}")
    result = Standardized(params=params, originals=originals(old, "standardize"))
    return destination.write(**replacement(old, new, result))


def _as_analysed(old: StoredValues, data: Measurements) -> np.ndarray:
    """Return all samples' values with the corrections that their scale will no longer show."""
    if data.counts is None and (not np.isnan(old.values).any() or data.detection is None):
        return old.values
    values, analysed = old.values.copy(), data.each_once()
    places = [
        pd.Index([f"{p.layers[i]}/{column}" for i, column in zip(p.layer, p.column, strict=True)])
        for p in (old.places, analysed.stored.places)
    ]
    values[:, places[0].get_indexer(places[1])] = analysed.by_column[0]
    return values
