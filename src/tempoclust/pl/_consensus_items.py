"""Plots of the items of a consensus, in the order of its tree."""

import math

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from .._api.public import public
from .._cluster.consensus import counts
from .._results.consensus import Consensus
from .._results.load import load_result
from .._runtime.parallel import Workers
from . import _figure
from ._dendrogram import draw_tree

#: More items than this are thinned evenly: a page has no more pixels.
_MOST_ITEMS = 1000


def _shown(result: Consensus, k: int) -> np.ndarray:
    leaves = result.leaves(k)
    return leaves[
        np.linspace(0, len(leaves) - 1, min(len(leaves), _MOST_ITEMS)).round().astype(int)
    ]


def _colors(adata: AnnData, result: Consensus, k: int, rows: np.ndarray) -> np.ndarray:
    labels = result.labels_at(adata, k)
    return to_rgba_array(result.colors_at(adata, k, labels.categories))[labels.codes[rows]]


def _label_items(ax: Axes, adata: AnnData, result: Consensus, k: int, rows: np.ndarray) -> None:
    total = np.count_nonzero(result.labels_at(adata, k).codes >= 0)
    ax.set_xticks([])
    ax.set_xlabel(f"{total:,} items" if len(rows) == total else f"{len(rows):,} of {total:,} items")


def _cluster_bar(
    ax: Axes, adata: AnnData, result: Consensus, k: int, rows: np.ndarray, height: float
) -> Axes:
    """Put the clusters above a panel, and name those that are wide enough."""
    bar = ax.inset_axes((0, 1.01, 1, height))
    bar.imshow(_colors(adata, result, k, rows)[None], aspect="auto", interpolation="nearest")
    labels = result.labels_at(adata, k)[rows]
    for name in labels.categories:
        if len(at := np.flatnonzero(labels == name)) > len(rows) / 30:
            bar.text(at.mean(), 0.05, name, ha="center", va="center", c="white", size="x-small")
    bar.set_axis_off()
    return bar


@public()
def consensus_matrix(
    adata: AnnData,
    k: int | None = None,
    *,
    key: str = "consensus",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot the consensus matrix under its tree and its clusters.

    Of a subset of the rows, it is drawn without the tree.

    Parameters
    ----------
    $adata
    $k
    $consensus
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    result = load_result(adata, key, Consensus)
    k = result.tried_k(k)
    rows, leaves = _shown(result, k), result.leaves(k)
    with Workers() as workers:
        values = counts.consensus_matrix(result.resamples_at(k)[:, rows], workers)
    ax = _figure.panel(ax, 4.8, 5)
    image = ax.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.spines[:].set(visible=True, color="0.8")
    ax.set_yticks([])
    _label_items(ax, adata, result, k, rows)
    top = _cluster_bar(ax, adata, result, k, rows, 0.045)
    if len(leaves) == result.n_leaves:
        top = ax.inset_axes((0, 1.06, 1, 0.18))
        merges = np.array(result.linkages[result.place(k)])
        draw_tree(top, merges, _colors(adata, result, k, leaves), 0)
        top.set_axis_off()
    top.set_title(f"k = {k}", size="medium")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.25, 0.035, 0.5)), label="Consensus")
    return _figure.finish(ax, show)


@public()
def consensus_data(
    adata: AnnData,
    k: int | None = None,
    *,
    key: str = "consensus",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot the data that was clustered, with the items in the order of the consensus matrix.

    Parameters
    ----------
    $adata
    $k
    $consensus
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    result = load_result(adata, key, Consensus)
    k, selection = result.tried_k(k), result.selection
    rows = _shown(result, k)
    course = result.measure(adata, selection, np.sort(rows)).course()
    rows = rows[np.isin(rows, course.rows)]
    values, axis = course.values[np.searchsorted(course.rows, rows)].T, course.axis
    ax = _figure.panel(ax, 5.8, 3.6)
    low, high = np.quantile(values, [0.01, 0.99])
    signed = low < 0 < high
    low, high = (-max(-low, high), max(-low, high)) if signed else (low, high)
    image = ax.imshow(
        values,
        "RdBu_r" if signed else "viridis",
        vmin=low,
        vmax=high,
        aspect="auto",
        interpolation="nearest",
    )
    ax.spines[:].set_visible(False)
    ax.set_ylabel("Column")
    if axis is not None:
        _figure.draw_time_cells(ax.yaxis, axis)
    _label_items(ax, adata, result, k, rows)
    _cluster_bar(ax, adata, result, k, rows, 0.06).set_title(f"k = {k}", size="medium")
    name = "z-score" if selection.standardize else "Value"
    ax.figure.colorbar(image, cax=ax.inset_axes((1.08, 0.2, 0.03, 0.6)), label=name)
    return _figure.finish(ax, show)


@public()
def consensus_tracking(
    adata: AnnData, *, key: str = "consensus", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot each item's cluster at every k. A colour follows a cluster from k to k.

    Parameters
    ----------
    $adata
    $consensus
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    result = load_result(adata, key, Consensus)
    ks = result.scores.index.tolist()
    rows = _shown(result, ks[-1])
    partitions = [result.labels_at(adata, k).codes[rows] for k in reversed(ks)]
    rows = rows[np.lexsort(partitions)]
    ax = _figure.panel(ax, 5.8, 3)
    ax.imshow([_colors(adata, result, k, rows) for k in ks], aspect="auto", interpolation="nearest")
    ax.hlines(np.arange(1, len(ks)) - 0.5, -0.5, len(rows) - 0.5, colors="white", lw=1)
    step = math.ceil(len(ks) / 12)
    ax.set_yticks(range(0, len(ks), step), list(map(str, ks[::step])))
    ax.set_ylabel("k")
    ax.spines[:].set_visible(False)
    _label_items(ax, adata, result, ks[-1], rows)
    return _figure.finish(ax, show)


@public()
def consensus_items(
    adata: AnnData,
    k: int | None = None,
    *,
    key: str = "consensus",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot each item's mean consensus with every cluster, stacked.

    Parameters
    ----------
    $adata
    $k
    $consensus
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    result = load_result(adata, key, Consensus)
    k = result.tried_k(k)
    rows = _shown(result, k)
    means = np.nan_to_num(np.asarray(adata.obsm[f"{key}_items_{k}"])[rows])
    colors = result.colors_at(adata, k, map(str, range(means.shape[1])))
    ax = _figure.panel(ax, 5.8, 3)
    heights = np.vstack([means, means[-1]]).T
    ax.stackplot(np.arange(len(rows) + 1), heights, colors=colors, step="post", lw=0)
    ax.set(xlim=(0, len(rows)), ylabel="Item consensus")
    _label_items(ax, adata, result, k, rows)
    _cluster_bar(ax, adata, result, k, rows, 0.07).set_title(f"k = {k}", size="medium")
    return _figure.finish(ax, show)
