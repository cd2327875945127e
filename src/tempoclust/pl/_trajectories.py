import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._data.colors import colors_of, palette
from .._data.labels import labels_of
from .._data.read import read, require_anndata
from .._data.selection import Selection
from .._data.text import as_text, listing
from .._data.write import record_of
from .._docs import shared
from .._timecourse import TimeAxis
from . import _figure
from ._figure import LITERAL
from ._lines import Bundle, draw

_MOST_PANELS = 100
_MOST_IN_LEGEND = 32
_DASHES: tuple[Any, ...] = (
    "-",
    (0, (3, 1.2)),
    (0, (1, 1)),
    (0, (4, 1, 1, 1)),
    (0, (7, 2)),
    (0, (3, 1, 1, 1, 1, 1)),
)


@dataclass(frozen=True)
class _Cluster:
    name: str
    color: Any
    values: np.ndarray
    lines: np.ndarray

    @property
    def count(self) -> str:
        return f"n = {len(self.values):,}"


@shared
def trajectories(
    adata: AnnData,
    key: str,
    *,
    clusters: str | int | Sequence[str | int] | None = None,
    panels: bool | None = None,
    senators: bool = False,
    relative: bool = False,
    log_time: bool = False,
    max_lines: int = 1000,
    ncols: int | None = None,
    ylabel: str | None = None,
    sample: str | int | None = None,
    condition: str | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> Axes | list[Axes] | None:
    """Plot each cluster's members, mean and size over time.

    It draws the data that the clusters were computed from; `sample` and the keywords after it
    override that. Conditions are overlaid: by colour for a single cluster, and otherwise by dash.
    The colours of clusters are those in ``uns[f"{key}_colors"]``.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters, from any tool.
    clusters
        One cluster, or a list to draw as panels. By default all, overlaid.
    panels
        True gives each cluster a panel, and False overlays them, whatever `clusters` is.
    senators
        Whether to draw the senators alone, instead of all members.
    relative
        Whether to subtract each trajectory's mean. That shows slope clusters as the metric sees
        them, without their levels.
    log_time
        Whether to spread early times out, on an axis that is logarithmic away from 0.
    max_lines
        The most members to draw in a panel. Beyond it they are a sample, and a single cluster gets
        dotted lines at the 10th and 90th percentile. Those, the mean and the count are of all.
    ncols
        The number of panels in a row.
    ylabel
        The label of the values.
    $selection
    ax
        The axes to draw in, or one for each panel.
    $show

    Returns
    -------
    Unless the figure is shown, the axes; for panels, a list of them.
    """
    require_anndata(adata)
    if max_lines < 0 or (ncols is not None and ncols < 1):
        raise ValueError("max_lines must be at least 0, and ncols at least 1.")
    earlier = record_of(adata, key)
    selection = Selection(sample, condition, layer, use_rep, standardize).over(earlier["params"])
    lines = _senators(adata, key, earlier) if senators else np.ones(adata.n_obs, bool)
    groups, axis = _clusters(adata, key, clusters, selection, lines, relative)
    if ylabel is None:
        ylabel = "z-score" if selection.standardize else "Expression"
        ylabel += " − gene mean" if relative else ""
    if panels is None:
        panels = np.ndim(ax) > 0 or (ax is None and np.size(clusters) > 1)  # type: ignore[arg-type]
    timed = axis is not None
    if axis is None:
        n_columns = groups[0].values.shape[1]
        axis = TimeAxis(np.arange(float(n_columns)), np.array([0, n_columns]))

    axes = _axes(ax, len(groups) if panels else 1, ncols)
    contents = [[group] for group in groups] if panels else [groups]
    for panel, content in zip(axes, contents, strict=True):
        _figure.tidy(panel)
        if timed:
            _figure.draw_time_axis(panel, axis, log_time)
        centres = draw(panel, _bundles(content, axis), max_lines, bold=senators)
        if len(content) > 1:
            _legend_of_clusters(panel, key, content, axis)
            continue
        panel.set_title(f"{key} {content[0].name}  ({content[0].count})", size="medium", **LITERAL)
        if len(axis.conditions) > 1 and panel is _top_right(axes):
            _figure.legend(panel, centres, axis.conditions, "condition")
    _label(axes, _figure.time_label(axis) if timed else "Column", ylabel, own_grid=ax is None)
    return _figure.finish(axes if panels else axes[0], show)


def _senators(adata: AnnData, key: str, earlier: dict[str, Any]) -> np.ndarray:
    names = earlier.get("medoids" if earlier.get("tool") == "tempoclust.senators" else "senators")
    if names is None:
        raise ValueError(
            f"obs[{key!r}] was not computed from senators. Use tc.tl.senators and "
            "tc.tl.pam(senators=...), or leave senators=True out."
        )
    return adata.obs_names.isin(names)


def _clusters(
    adata: AnnData, key: str, wanted: Any, selection: Selection, lines: np.ndarray, relative: bool
) -> tuple[list[_Cluster], TimeAxis | None]:
    """Read the members of the wanted clusters."""
    labels = labels_of(adata, key)
    names = list(labels.categories)
    present = [names[code] for code in np.unique(labels.codes) if code >= 0]
    if wanted is not None:
        wanted = [as_text(name) for name in np.ravel(np.array(wanted, object))]
    wanted = present if wanted is None else wanted
    if not wanted or not set(wanted) <= set(present):
        raise ValueError(
            f"Cannot draw the clusters {listing(wanted)}. Choose from those in obs[{key!r}]: "
            f"{listing(present, 12)}."
        )
    course, _ = read(adata, selection, np.flatnonzero(labels.isin(wanted)))
    colors = dict(zip(names, colors_of(adata, key, names), strict=True))
    by_code = pd.Series(course.rows).groupby(labels.codes[course.rows]).indices
    members = {names[code]: positions for code, positions in by_code.items()}
    values = course.values
    if relative:
        values = values - values.mean(axis=1, keepdims=True)
    groups = [
        _Cluster(name, colors[name], values[at], np.flatnonzero(lines[course.rows[at]]))
        for name in wanted
        if (at := members.get(name)) is not None
    ]
    return groups, course.axis


def _bundles(groups: list[_Cluster], axis: TimeAxis) -> list[Bundle]:
    by_condition = len(groups) == 1 and len(axis.conditions) > 1
    colors = palette(axis.conditions)
    return [
        Bundle(
            axis.times[segment],
            group.values[:, segment],
            group.lines,
            colors[i] if by_condition else group.color,
            "-" if by_condition else _DASHES[i % len(_DASHES)],
        )
        for group in groups
        for i, segment in enumerate(axis.segments)
    ]


def _axes(given: Any, count: int, ncols: int | None) -> list[Axes]:
    if given is not None:
        axes = list(np.ravel(given))
        if len(axes) != count:
            raise ValueError(f"There are {count} panels to draw, but ax holds {len(axes)}.")
        return axes
    if count == 1:
        return [_figure.new_axes(5.8, 3.6)]
    if count > _MOST_PANELS:
        raise ValueError(
            f"{count:,} panels are more than the limit of {_MOST_PANELS}. Pick some with "
            "clusters=[...], or pass panels=False."
        )
    ncols = min(ncols or (count if count <= 4 else math.ceil(count**0.5)), count)
    nrows = -(-count // ncols)
    size = (2.5 * ncols + 0.7, 1.95 * nrows + 0.6)
    figure = plt.figure(figsize=size, layout="constrained")
    axes = [figure.add_subplot(nrows, ncols, 1)]
    return axes + [figure.add_subplot(nrows, ncols, i + 1, sharey=axes[0]) for i in range(1, count)]


def _top_right(axes: list[Axes]) -> Axes:
    return max(axes, key=lambda ax: (round(ax.get_position().x1, 3), ax.get_position().y1))


def _label(axes: list[Axes], xlabel: str, ylabel: str, own_grid: bool) -> None:
    """Label the axes; in a grid of our own making, only along its left and bottom edges."""
    ncols = axes[0].get_gridspec().ncols if own_grid else 1  # type: ignore[union-attr]
    for i, ax in enumerate(axes):
        if not own_grid or i + ncols >= len(axes):
            ax.set_xlabel(xlabel, **LITERAL)
        if i % ncols == 0:
            ax.set_ylabel(ylabel, **LITERAL)
        else:
            ax.tick_params(labelleft=False)


def _legend_of_clusters(ax: Axes, key: str, groups: list[_Cluster], axis: TimeAxis) -> None:
    entries = []
    if len(groups) <= _MOST_IN_LEGEND:
        entries += [(f"{group.name}  ({group.count})", group.color, "-") for group in groups]
    else:
        total = sum(len(group.values) for group in groups)
        ax.set_title(f"{key}: {len(groups):,} clusters  (n = {total:,})", size="medium", **LITERAL)
    if len(axis.conditions) > 1:
        entries += zip(axis.conditions, cycle(["0.2"]), cycle(_DASHES))
    if entries:
        handles = [Line2D([], [], color=color, ls=dashes, lw=2) for _, color, dashes in entries]
        title = key if len(groups) <= _MOST_IN_LEGEND else None
        _figure.legend(ax, handles, [entry[0] for entry in entries], title)
