from collections.abc import Iterable, Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._api.public import NoEffect, public
from .._experiment.measurements import measure
from .._experiment.observations import observations
from .._experiment.selection import Selection
from .._models.curves import default_dfs, fit_curves
from .._results.analyses import SmoothingScan
from .._results.colors import palette
from .._results.load import load_result
from .._runtime.parallel import Workers
from .._runtime.text import listing
from . import _figure
from ._figure import LITERAL


@public(NoEffect("ncols", lambda a: a.ax is not None, "ax holds the panels"))
def spline_fits(
    adata: AnnData,
    genes: str | Sequence[str],
    *,
    df: Iterable[float] | None = None,
    ncols: int | None = None,
    log_time: bool | None = None,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot single genes' observations under splines of several smoothnesses.

    Parameters
    ----------
    $adata
    genes
        Obs names. Each gets a panel for each condition.
    df
        The degrees of freedom; by default three, from nearly a line to nearly interpolation.
    ncols
        The number of panels in a row.
    $log_time
    sample, condition, layer
        The data to draw, as in :func:`tempoclust.get.trajectories`.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    names = [genes] if isinstance(genes, str) else list(genes)
    if (absent := [name for name in names if name not in adata.obs_names]) or not names:
        raise ValueError(
            f"genes must be obs names, such as {listing(adata.obs_names, 3)}, not {absent}."
        )
    rows = np.flatnonzero(adata.obs_names.isin(names))
    data = observations(measure(adata, Selection(sample, condition, layer), rows))
    axis, found = data.axis, adata.obs_names[data.rows]
    dfs = np.unique(default_dfs(axis, 3) if df is None else np.array(df, float))
    with Workers(1) as workers:
        parts = data.smoothers(workers)
        fits = [fit_curves(data, parts, value, None, 1000).values for value in dfs]
    order = [i for name in names for i in np.flatnonzero(found == name)]
    several = len(axis.conditions) > 1
    ncols = ncols or (len(parts) if several else None)
    axes = _figure.panels(ax, len(order) * len(parts), ncols, "row" if several else False)
    for place, panel in enumerate(axes):
        i, c = order[place // len(parts)], place % len(parts)
        own = (data.point >= axis.bounds[c]) & (data.point < axis.bounds[c + 1])
        _figure.draw_time_axis(panel, axis, log_time)
        panel.plot(
            axis.times[data.point[own]], data.values[i, own], "o", ms=2.5, c="0.35", mew=0, zorder=3
        )
        lines = []
        for course, color in zip(fits, palette(list(dfs)), strict=True):
            assert course.axis is not None
            part = course.axis.segments[c]
            lines += panel.plot(course.axis.times[part], course.values[i, part], c=color, lw=1.4)
        title = f"{found[i]}, {axis.conditions[c]}" if several else found[i]
        panel.set_title(title, size="medium", **LITERAL)
    _figure.legend(_figure.top_right(axes), lines, [f"{value:.3g}" for value in dfs], "df")
    _figure.label(axes, _figure.time_label(axis), "Expression", own_grid=ax is None)
    return _figure.finish(axes, show)


@public()
def smoothing_scan(
    adata: AnnData,
    key: str = "smoothing_scan",
    *,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot, for each smoothness, the scree of the derivatives above their first two eigenvectors.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.smoothing_scan`.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the axes: the screes, then the eigenvectors.
    """
    scan = load_result(adata, key, SmoothingScan)
    axis, n, names = scan.axis, len(scan.df), ["PC1", "PC2"]
    axes = _figure.panels(ax, 2 * n, n, "row", scale=0.9)
    for i, (scree, over_time) in enumerate(zip(axes[:n], axes[n:], strict=True)):
        shares = 100 * scan.variance_ratio[i, :8]
        colors = [*palette(names), *["0.7"] * (len(shares) - 2)]
        scree.bar(range(1, len(shares) + 1), shares, color=colors)
        scree.set(xticks=range(1, len(shares) + 1), ylim=(0, 100), xlabel="Component")
        scree.set_title(f"df {scan.df[i]:.3g}  (GCV {scan.gcv[i]:.3g})", size="medium")
        over_time.axhline(0, c="0.8", lw=0.6)
        for c, part in enumerate(axis.segments):
            for vector, color in zip(scan.eigenvectors[i], colors, strict=False):
                over_time.plot(axis.times[part], vector[part], c=color, ls=_figure.dashes(c))
        over_time.set_xlabel(_figure.time_label(axis), **LITERAL)
    axes[0].set_ylabel("Variance (%)")
    axes[n].set_ylabel("Eigenvector")
    _figure.key(axes[-1], names, palette(names), None, axis.conditions)
    return _figure.finish(axes, show)
