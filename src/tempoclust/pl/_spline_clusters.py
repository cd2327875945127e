from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from .._data.colors import colors_of, palette
from .._data.curves import DERIVATIVE
from .._data.labels import labels_of
from .._data.read import read, require_anndata
from .._data.selection import Selection
from .._data.write import record_of, result_of
from .._docs import shared
from .._stats.pca import principal_axes
from . import _figure
from ._figure import LITERAL
from ._lines import draw
from ._trajectories import bundles, read_clusters

_MOST_COLUMNS, _MOST_POINTS = 5, 20_000


def _spline_key(adata: AnnData, key: str) -> str:
    """Return where the curves are that a partition was computed from, or else those of smooth."""
    require_anndata(adata)
    earlier = record_of(adata, key)
    spline = earlier.get("spline") or earlier["params"].get("use_rep", "spline")
    spline = spline.removesuffix(DERIVATIVE)
    result_of(adata, spline, "smooth")
    return str(spline)


def _selection(adata: AnnData, key: str, use_rep: str) -> Selection:
    return Selection(use_rep=use_rep, condition=record_of(adata, key)["params"].get("condition"))


@shared
def spline_clusters(
    adata: AnnData,
    key: str = "spline_clusters",
    *,
    clusters: str | int | Sequence[str | int] | None = None,
    relative: bool = True,
    max_lines: int = 1000,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot each cluster's smoothed curves, and below them their derivatives.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.spline_clusters`; after :func:`tempoclust.tl.smooth`,
        any partition.
    clusters
        The clusters to draw; by default all.
    relative
        Whether to subtract each curve's mean, to which the derivative is blind.
    max_lines
        The most members to draw in a panel.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the axes: the curves, then the derivatives.
    """
    spline, every = _spline_key(adata, key), np.ones(adata.n_obs, bool)
    curves, axis = read_clusters(
        adata, key, clusters, _selection(adata, key, spline), every, relative
    )
    selection = _selection(adata, key, spline + DERIVATIVE)
    slopes, _ = read_clusters(adata, key, clusters, selection, every, False)
    assert axis is not None
    n = len(curves)
    if ax is None:
        # Bands of two rows, with blanks to fill the last.
        ncols = -(-n // -(-n // _MOST_COLUMNS))
        count = 2 * ncols * -(-n // ncols)
        grid = np.array(_figure.panels(None, count, ncols, "row")).reshape(-1, 2, ncols)
        for blank in grid[-1, :, (n - 1) % ncols + 1 :].flat:
            blank.remove()
        axes = [*grid[:, 0].flat[:n], *grid[:, 1].flat[:n]]
    else:
        axes, ncols = _figure.panels(ax, 2 * n), 1
    ylabels = ["Expression − gene mean" if relative else "Expression", "Rate of change"]
    for i, (panel, group) in enumerate(zip(axes, curves + slopes, strict=True)):
        draw(panel, bundles([group], axis), max_lines, bold=False)
        if i < n:
            panel.set_title(f"{group.name}  ({group.count})", size="medium", **LITERAL)
        else:
            panel.axhline(0, c="0.5", lw=0.6)
            panel.set_xlabel(_figure.time_label(axis), **LITERAL)
        panel.margins(x=0.02)
        panel.set_ylabel("" if i % n % ncols else ylabels[i // n])
    if len(axis.conditions) > 1:
        _figure.key(_figure.top_right(axes), axis.conditions, palette(axis.conditions), "condition")
    return _figure.finish(axes, show)


@shared
def spline_pca(
    adata: AnnData,
    key: str = "spline_clusters",
    *,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the PCA of the spline derivatives: the genes by cluster, and the time points.

    A time point stands at its correlations with the two components. Genes that lie in its direction
    rise at that time.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.spline_clusters`; after :func:`tempoclust.tl.smooth`,
        any partition.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the two axes.
    """
    selection = _selection(adata, key, _spline_key(adata, key) + DERIVATIVE)
    labels = labels_of(adata, key)
    course, _ = read(adata, selection, np.flatnonzero(labels.codes >= 0))
    axis, names = course.axis, list(labels.categories)
    assert axis is not None
    ratios, components = principal_axes(course.values)
    centred = course.values - course.values.mean(axis=0)
    scores = centred @ components[:2].T
    spread = centred.std(axis=0)[:, None]
    loadings = components[:2].T * scores.std(axis=0) / np.where(spread > 0, spread, 1)

    genes, times = axes = _figure.panels(ax, 2, sharey=False, scale=1.7)
    colors = colors_of(adata, key, names)
    # Shuffled, so that no cluster hides the others.
    some = np.random.default_rng(0).permutation(len(course))[:_MOST_POINTS]
    genes.scatter(
        scores[some, 0],
        scores[some, 1],
        c=to_rgba_array(colors)[labels.codes[course.rows[some]]],
        s=float(np.clip(6000 / len(some), 1, 16)),
        lw=0,
        rasterized=len(some) > 1000,
    )
    _figure.key(genes, names, colors, key)
    times.add_patch(plt.Circle((0, 0), 1, fill=False, ec="0.85", lw=0.8))
    for c, part in enumerate(axis.segments):
        times.plot(*loadings[part].T, c="0.6", lw=0.8, ls=_figure.dashes(c))
    dots = times.scatter(loadings[:, 0], loadings[:, 1], c=axis.times, s=22, zorder=3)
    bar = times.figure.colorbar(dots, ax=times, shrink=0.7)
    bar.set_label(_figure.time_label(axis), **LITERAL)
    if len(axis.conditions) > 1:
        handles = [
            Line2D([], [], c="0.6", ls=_figure.dashes(c)) for c in range(len(axis.conditions))
        ]
        for text in times.legend(handles, axis.conditions, frameon=False, fontsize="small").texts:
            text.set(**LITERAL)
    times.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect=1)
    for panel, title in zip(axes, ("Genes", "Time points"), strict=True):
        panel.set(xlabel=f"PC1 ({ratios[0]:.0%})", ylabel=f"PC2 ({ratios[1]:.0%})")
        panel.set_title(title, size="medium")
    return _figure.finish(axes, show)
