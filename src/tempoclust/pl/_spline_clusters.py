import math
from collections.abc import Sequence
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from .._api.checks import require_count
from .._api.public import public
from .._experiment.curves import DERIVATIVE
from .._experiment.measurements import measure
from .._experiment.selection import Selection
from .._models.pca import principal_axes
from .._results.analyses import Splines
from .._results.colors import colors_of, palette
from .._results.load import load_partition, load_result
from .._results.partitions import Partition, SplineClusters
from . import _figure
from ._figure import LITERAL
from ._lines import draw
from ._trajectories import bundles, read_clusters

_MOST_COLUMNS, _MOST_POINTS = 5, 20_000


def _clusters(adata: AnnData, key: str) -> Partition:
    """Return any partition. If there is none, the error says to run `spline_clusters`."""
    return (
        load_partition(adata, key) if key in adata.obs else load_result(adata, key, SplineClusters)
    )


def _curves_of(adata: AnnData, result: Partition) -> tuple[Selection, Selection]:
    """Return the curves behind a partition, or else those of smooth; and their derivatives."""
    key = (result.spline or result.selection.use_rep or Splines.default_key).removesuffix(
        DERIVATIVE
    )
    load_result(adata, key, Splines)
    curves = Selection(use_rep=key, condition=result.selection.condition)
    return curves, replace(curves, use_rep=key + DERIVATIVE)


@public()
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
    require_count("max_lines", max_lines, 0)
    result = _clusters(adata, key)
    of_curves, of_slopes = _curves_of(adata, result)
    curves, axis = read_clusters(adata, result, clusters, of_curves, relative=relative)
    slopes, _ = read_clusters(adata, result, clusters, of_slopes)
    assert axis is not None
    n = len(curves)
    if ax is None:
        # Bands of two rows, with blanks to fill the last.
        n_bands = math.ceil(n / _MOST_COLUMNS)
        ncols = math.ceil(n / n_bands)
        count = 2 * ncols * n_bands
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


@public()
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
    result = _clusters(adata, key)
    labels, (_, selection) = result.labels, _curves_of(adata, result)
    course = measure(adata, selection, np.flatnonzero(labels.codes >= 0)).course()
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
