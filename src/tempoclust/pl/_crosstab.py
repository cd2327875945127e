import math
from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._api.public import public
from .._results.load import load_partition
from . import _figure
from ._figure import LITERAL

_MOST_CLUSTERS = 1000
#: Up to this many clusters a side, every one is labelled and every count is written.
_LEGIBLE = 24


@public()
def crosstab(
    adata: AnnData, keys: Sequence[str], *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot how two partitions cross: the number of trajectories in each pair of clusters.

    Parameters
    ----------
    $adata
    keys
        Two `obs` columns: the first for the rows, the second for the columns. Trajectories that
        are NaN in either are not counted.
    ax
        The axes to draw in.
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    if isinstance(keys, str) or len(keys) != 2:
        raise ValueError(f"keys must list two obs columns, not {keys!r}.")
    down, across = (
        load_partition(adata, key, check_input=False).labels.remove_unused_categories()
        for key in keys
    )
    shape = len(down.categories), len(across.categories)
    both = (down.codes >= 0) & (across.codes >= 0)
    if not both.any():
        raise ValueError(f"No row has a label in both of {keys}. Cluster the same rows in each.")
    if max(shape) > _MOST_CLUSTERS:
        raise ValueError(
            f"{max(shape):,} clusters are more than the limit of {_MOST_CLUSTERS:,}. Name columns "
            "of cluster labels."
        )
    cells = np.ravel_multi_index((down.codes[both], across.codes[both]), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    if ax is None:
        height, width = np.minimum(shape, _LEGIBLE) * 0.42
        ax = _figure.new_axes(max(width * 1.15, 2) + 1.7, max(height, 2) + 0.8)
    legible = max(shape) <= _LEGIBLE
    image = ax.pcolormesh(
        np.arange(shape[1] + 1) - 0.5,
        np.arange(shape[0] + 1) - 0.5,
        np.ma.masked_equal(counts, 0),
        cmap="Blues",
        vmin=0,
        edgecolors="white" if legible else "none",
        linewidth=1,
        rasterized=not legible,
    )
    ax.set_ylim(shape[0] - 0.5, -0.5)
    if legible:
        for row, column in np.argwhere(counts).tolist():
            count = counts[row, column]
            color = "white" if count > 0.6 * counts.max() else "black"
            size = "small" if counts.max() < 10_000 else "xx-small"
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=color, size=size)
    for side, key, labels in zip((ax.yaxis, ax.xaxis), keys, (down, across), strict=True):
        step = math.ceil(len(labels.categories) / _LEGIBLE)
        names = list(labels.categories[::step])
        upright = side is ax.xaxis and max(map(len, names)) > 4
        ticks = range(0, len(labels.categories), step)
        side.set_ticks(ticks, names, rotation=90 if upright else 0, **LITERAL)
        side.set_label_text(key, **LITERAL)
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_color("0.8")
    bar = ax.figure.colorbar(image, ax=ax, label="Trajectories")
    bar.ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    bar.ax.spines[:].set_visible(False)
    return _figure.finish(ax, show)
