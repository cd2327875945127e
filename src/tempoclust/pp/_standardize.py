from typing import Literal

from anndata import AnnData

from .._api.call import recorded
from .._api.public import public
from .._experiment.missing import interpolated
from .._models.standardizing import standardized
from .._results.preprocessing import Standardized
from .._results.replacement import Replacement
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
    old = Replacement.of(adata, "standardize", layer, copy)
    data, axis = old.whole, old.whole.samples.time_axis
    if data.samples.is_copy.any() and (method, conditions) == ("zscore", "separate"):
        raise ValueError(
            "The conditions share a baseline, which cannot have a scale for each. Pass "
            "conditions='joint'."
        )
    means = interpolated(data.means(), axis)
    new, n_lost = standardized(
        data.values, data.samples.point, means, axis, method, conditions == "joint"
    )
    if data is not old.data:
        new = new[:, ~data.samples.is_copy]
    if n_lost:
        log.warning(f"{n_lost:,} constant or empty trajectories have no z-scores, and are NaN")
    if len(axis.conditions) > 1:
        log.info(f"{method}, with conditions={conditions!r}")
    return destination.write(
        **old.changes(new, Standardized(params=params, originals=old.originals))
    )
