from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .._api.public import public
from .._experiment.design import design_of
from .._experiment.precision import read_weights
from .._results.preprocessing import design_entries
from .._results.store import Destination

PerColumn = str | Sequence[Any] | Mapping[str, Any] | None


@public()
def setup(
    adata: AnnData,
    *,
    layout: Literal["by_time", "by_sample"] | None = None,
    time: PerColumn = None,
    layers: Sequence[str] | None = None,
    condition: PerColumn = None,
    replicate: PerColumn = None,
    covariates: str | Sequence[str] | None = None,
    stages: Sequence[str] | None = None,
    baseline: str | Sequence[str] | Literal[False] | None = None,
    weights: str | Literal[False] | None = None,
    scale: Literal["log", "linear"] | None = None,
    unit: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Record which column or layer is which time, sample and condition.

    This is optional where the object speaks for itself: by a ``var["time"]``, or by column or layer
    names such as ``0h, 30min, 2d``. A later call changes only what it states.

    Parameters
    ----------
    adata
        Trajectories (genes, peaks, proteins) in rows.
    layout
        ``"by_time"``: columns are time points, and layers, if declared, are samples.
        ``"by_sample"``: columns are samples, and layers are time points. By default, whichever
        alone fits.
    time
        A `var` column, a sequence, or a mapping from column or layer name to time. Times are
        numbers, or text such as ``"2h"``. In by_time they may repeat.
    layers
        The layers that belong to the time course. In by_time they are averaged in place of `X`.
    condition, replicate
        The condition or replicate of each column: a `var` column, a sequence or a mapping. For
        crossed factors, `condition` takes a list of `var` columns.
    $design
    weights
        Precisions: a `var` column with one for each sample, or a layer with one for each value, as
        from voom. Means, tests and splines take them. False removes them.
    scale
        What the values are, where a look at them would mislead. With ``"linear"``, tools take
        counts as they are, instead of asking for :func:`normalize`.
    unit
        The unit of the times, for plots.
    copy
        Whether to return a changed copy instead of changing `adata`.

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``uns["tempoclust"]``
        The layout, the unit, the covariates, the weights, the layers and, in by_sample, their
        times.
    ``varm["tempoclust"]``
        Each column's time and the seconds in its unit, so that ``anndata.concat`` mixes no units.
    ``var["time"]``, ``var["replicate"]``, ``var["condition"]``
        Where they apply. A column of that name with other content moves to ``"{name}_original"``.
    """
    destination = Destination(adata, copy)
    design = design_of(
        adata,
        layout=layout,
        time=time,
        layers=layers,
        condition=condition,
        replicate=replicate,
        covariates=covariates,
        weights=weights,
        scale=scale,
        stages=stages,
        baseline=baseline,
    )
    if design.weights is not None:
        read_weights(adata, design.weights, np.arange(adata.n_vars))
    return destination.write(**design_entries(adata, design, unit))
