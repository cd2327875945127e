import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._api.public import public
from .._arrays import cluster_means
from .._experiment.normalizing import Logged, as_logged
from .._experiment.quality import genes_by_level
from .._experiment.samples import Samples, qc_values
from .._experiment.stored import every_sample
from .._models.pca import sample_components
from .._models.quality import correlations
from .._results.colors import palette
from .._runtime import log
from . import _figure
from ._figure import LITERAL

_FAILED = "#c1272d"
#: Up to this many samples are named on an axis.
_LEGIBLE = 48


@public()
def samples(
    adata: AnnData,
    *,
    layer: str | None = None,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the samples' depth, their correlations, and their principal components over time.

    A path joins the times of each condition. Samples that failed :func:`tempoclust.pp.qc` are red,
    and play no part in the components. Where the depth is unknown, the genes detected stand for it.

    Parameters
    ----------
    $adata
    layer
        In the by_time layout, a layer to read instead of `X`.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the three axes.
    """
    stored = every_sample(adata, layer)
    if len(stored.samples) > 2000:
        raise ValueError(
            f"{len(stored.samples):,} samples are more than the limit of 2,000. Bin them with "
            "tc.pp.aggregate."
        )
    with log.quiet():
        logged = as_logged(stored)
    places = stored.places
    verdict = qc_values(adata, "qc_pass", [places.layers[i] for i in places.layer], places.column)
    passed = np.ones(len(stored.samples), bool) if verdict is None else verdict != 0
    names = np.array(places.names(adata), object)
    if ax is None:
        height = 4.6 if len(names) > _LEGIBLE else max(4.6, 0.115 * len(names) + 1.2)
        figure = plt.figure(figsize=(2.4 * height + 2, height), layout="constrained")
        ax = figure.subplots(1, 3, width_ratios=[0.5, 1, 1.05])
    axes = _figure.panels(ax, 3)
    _draw_depth(axes[0], logged, stored.samples, names, passed)
    some = logged.logs[genes_by_level(logged.logs)]
    _draw_correlations(axes[1], some, stored.samples, passed)
    _draw_components(axes[2], some, stored.samples, names, passed & (logged.detected > 0))
    return _figure.finish(axes, show)


def _colors(table: Samples) -> np.ndarray:
    # The second colour of the palette is too like that of failure.
    colors = palette(["", "", *table.time_axis.conditions])
    return np.array([colors[0], *colors[2:]])[table.condition]


def _draw_depth(
    ax: Axes, logged: Logged, table: Samples, names: np.ndarray, passed: np.ndarray
) -> None:
    has_depth = not np.isnan(logged.depth).any()
    amount = logged.depth if has_depth else logged.detected
    height = 1 if len(names) > _LEGIBLE else 0.8  # gaps thinner than a pixel would make stripes
    unit = 10**6 if amount.max() >= 10**6 else 1
    ax.barh(
        range(len(names)), amount / unit, height, color=np.where(passed, _colors(table), _FAILED)
    )
    what = "Genes detected" if not has_depth else "Counts" if logged.counts else "Total"
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=what + " (millions)" * (unit > 1))
    shown = np.flatnonzero(~passed)[:_LEGIBLE] if len(names) > _LEGIBLE else np.arange(len(names))
    ax.set_yticks(shown, list(map(_figure.shortened, names[shown])), size=7, **LITERAL)
    ax.set_ylabel(f"{len(names):,} samples, in the order of time" * (len(names) > _LEGIBLE))
    ax.locator_params(axis="x", nbins=4)
    for label, is_used in zip(ax.get_yticklabels(), passed[shown], strict=True):
        label.set_color("black" if is_used else _FAILED)
    ax.set_title("Depth" if has_depth else "Coverage", size="medium")


def _draw_correlations(ax: Axes, logs: np.ndarray, table: Samples, passed: np.ndarray) -> None:
    alike, axis = correlations(logs), table.time_axis
    good = alike[np.ix_(passed, passed)][~np.eye(passed.sum(), dtype=bool)]
    low, high = np.nanquantile(good, [0, 1]) if np.isfinite(good).any() else (-1, 1)
    image = ax.imshow(alike, "viridis", vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    firsts = np.searchsorted(table.point, np.arange(table.n_points + 1))
    middles, step = (firsts[:-1] + firsts[1:] - 1) / 2, math.ceil(table.n_points / 24)
    times = [axis.name_of(time, ".4g") for time in axis.times]
    ax.set_xticks(middles[::step], times[::step], rotation=90, size=7, **LITERAL)
    ax.set_xlabel(_figure.time_label(axis), **LITERAL)
    ax.set_yticks([])
    for bound in firsts[axis.bounds[1:-1]]:
        ax.axvline(bound - 0.5, c="white", lw=1.5)
        ax.axhline(bound - 0.5, c="white", lw=1.5)
    ax.spines[:].set_visible(False)
    extend: Any = "neither" if passed.all() else "min"
    ax.figure.colorbar(image, ax=ax, shrink=0.6, pad=0.02, aspect=25, extend=extend)
    ax.set_title("Correlation", size="medium")


def _draw_components(
    ax: Axes, logs: np.ndarray, table: Samples, names: np.ndarray, used: np.ndarray
) -> None:
    scores, shares = sample_components(logs, used)
    axis, colors = table.time_axis, _colors(table)
    ax.scatter(scores[used, 0], scores[used, 1], c=colors[used], s=16, alpha=0.55, lw=0)
    centres = cluster_means(scores[used], table.point[used], table.n_points)
    has_any, spots = np.bincount(table.point[used], minlength=table.n_points) > 0, np.empty((0, 2))
    by_condition = colors[np.unique(table.condition, return_index=True)[1]]
    for part, color in zip(axis.segments, by_condition, strict=True):
        path, times = centres[part][has_any[part]], axis.times[part][has_any[part]]
        ax.plot(*path.T, ".-", c=color, lw=1.2, ms=4)
        for place, time in zip(path, times, strict=True):
            spot = place / np.maximum(np.ptp(scores[used], axis=0), 1e-12)
            overlaps = (np.abs(spots - spot) < (0.07, 0.035)).all(axis=1).any()
            if not overlaps:
                spots = np.vstack([spots, spot])
                ax.annotate(
                    axis.name_of(time, ".4g"),
                    place,
                    (3, 3),
                    textcoords="offset points",
                    size=8,
                    c=color,
                    **LITERAL,
                )
    is_marked = ~used & np.isfinite(scores).all(axis=1) & ~np.isnan(logs).all(axis=0)
    for i in np.flatnonzero(is_marked)[:_LEGIBLE]:
        ax.plot(*scores[i], "x", c=_FAILED, ms=6)
        ax.annotate(
            _figure.shortened(names[i]),
            scores[i],
            (4, -8),
            textcoords="offset points",
            size=7,
            c=_FAILED,
            **LITERAL,
        )
    ax.set(xlabel=f"PC1 ({shares[0]:.0%})", ylabel=f"PC2 ({shares[1]:.0%})")
    ax.set_title(
        f"Samples, joined by "
        f"{_figure.time_label(axis).replace('Time', 'time').replace('Stage', 'stage')}",
        size="medium",
        **LITERAL,
    )
    if len(axis.conditions) > 1:
        _figure.key(ax, axis.conditions, by_condition, None)
