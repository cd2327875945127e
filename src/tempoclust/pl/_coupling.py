from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._api.public import public
from .._experiment.measurements import measure
from .._experiment.selection import Selection
from .._metrics import elastic
from .._metrics.table import METRICS, Metric
from .._results.colors import palette
from .._runtime.text import listing
from . import _figure
from ._figure import LITERAL


@public()
def coupling(
    adata: AnnData,
    names: Sequence[str],
    *,
    metric: str = "frechet",
    metric_kwds: Mapping[str, Any] | None = None,
    log_time: bool | None = None,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot two trajectories, and which of their points a best coupling joins.

    For the Fréchet distance, the longest link, which is the distance, is drawn in black.

    Parameters
    ----------
    $adata
    names
        The obs names of the two trajectories.
    metric
        ``"frechet"`` or ``"dtw"``.
    metric_kwds
        The metric's options, as in :func:`tempoclust.tl.distance`.
    $log_time
    $selection
    ax
        The axes to draw in.
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    chosen = Metric(metric, metric_kwds or {})
    if not chosen.entry.couples:
        able = listing(name for name, entry in METRICS.items() if entry.couples)
        raise ValueError(f"The metric {metric!r} couples no time points. Choose from {able}.")
    rows = np.flatnonzero(adata.obs_names.isin(np.ravel(names)))
    if np.shape(names) != (2,) or len(set(adata.obs_names[rows])) != 2 or len(rows) != 2:
        raise ValueError(
            f"names must be two different obs names that each occur once, not {names!r}. "
            f"The names are {listing(adata.obs_names, 3)}."
        )
    course = measure(
        adata, Selection(sample, condition, layer, use_rep, standardize), rows
    ).course()
    if len(course) < 2:
        left_out = adata.obs_names[np.setdiff1d(rows, course.rows)]
        raise ValueError(f"{listing(left_out)} is constant or lacks too many values. Pick another.")
    space, axis = chosen.space(course), course.axis
    assert axis is not None  # or the metric would have refused
    if len(axis.conditions) > 1:
        raise ValueError(
            f"Each condition has its own coupling. Pick one of {listing(axis.conditions)} with "
            "condition=."
        )
    pairs = elastic.coupling(space)
    links = np.stack([axis.times[pairs], course.values[[0, 1], pairs]], axis=-1)

    ax = _figure.panel(ax, 5.8, 3.6)
    _figure.draw_time_axis(ax, axis, log_time)
    labels, handles = list(names), []
    for name, color in zip(labels, palette(labels), strict=True):
        values = course.values[adata.obs_names[rows].get_loc(name)]
        handles += ax.plot(axis.times, values, "o-", color=color, ms=3.5, lw=1.6, zorder=3)
    ax.add_collection(LineCollection(list(links), colors="0.65", linewidths=0.7))
    if metric == "frechet":
        handles += ax.plot(*links[elastic.longest_link(space, pairs)].T, color="black", lw=1.6)
        labels.append("longest link")
    distance = space.between(space.points[:1], space.points[1:])[0, 0]
    title = {"frechet": "Fréchet", "dtw": "DTW"}.get(metric, metric)
    ax.set_title(f"{title} distance {distance:.4g}", size="medium")
    ax.set_xlabel(_figure.time_label(axis), **LITERAL)
    ax.set_ylabel("z-score" if standardize else "Expression")
    _figure.legend(ax, handles, labels, None)
    return _figure.finish(ax, show)
