import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from scipy.cluster.hierarchy import leaves_list

from .._api.public import public
from .._results.colors import colors_by_name
from .._results.load import load_result
from .._results.partitions import Tree
from . import _figure
from ._figure import LITERAL

#: Lower merges are too close to tell apart on a page.
_MOST_MERGES = 2000


def draw_tree(ax: Axes, merges: np.ndarray, leaf_colors: np.ndarray, cut: float) -> None:
    """Draw a tree with leaf i of its order at i + ½. Branches below `cut` take their colour."""
    n = len(merges) + 1
    sizes, heights = np.r_[np.ones(n), merges[:, 3]], np.r_[np.zeros(n), merges[:, 2]]
    nodes = range(max(n, 2 * n - 1 - _MOST_MERGES), 2 * n - 1)
    start = {2 * n - 2: 0.0}
    for node in reversed(nodes):
        a, b = merges[node - n, :2].astype(int)
        start[a], start[b] = start[node], start[node] + sizes[a]
    x = {node: first + sizes[node] / 2 for node, first in start.items()}
    links, colors = [], []
    for node in nodes:
        a, b = merges[node - n, :2].astype(int)
        x[node], top = (x[a] + x[b]) / 2, heights[node]
        links.append([(x[a], heights[a]), (x[a], top), (x[b], top), (x[b], heights[b])])
        colors.append(leaf_colors[int(start[node])] if top < cut else (0.25, 0.25, 0.25, 1))
    ax.add_collection(LineCollection(links, colors=colors, linewidths=0.9 if n < 300 else 0.6))
    ax.set(xlim=(0, n), ylim=(0, heights[-1] * 1.03 or 1), xticks=[])


@public()
def dendrogram(
    adata: AnnData, key: str = "hierarchical", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot a tree with its cut.

    It is the tree of all rows that were clustered, also after subsetting. Of a large tree, the top
    2,000 merges are drawn; of a small one, the names too.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.hierarchical` or :func:`tempoclust.tl.spline_clusters`.
    ax
        The axes to draw in.
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    result = load_result(adata, key, Tree)
    if len(result.linkage) == 0:
        raise ValueError(f"uns[{key!r}] holds no tree of two rows or more. Cluster more rows.")
    merges = np.array(result.linkage, np.float64)
    order = leaves_list(merges)
    clusters, n = np.asarray(result.leaf_clusters)[order], len(order)
    sizes = np.bincount(clusters)
    names = [str(i) for i in range(len(sizes))]
    colors = colors_by_name(adata, key, names)
    heights = np.r_[0, merges[:, 2], 1.05 * merges[-1, 2]]
    cut = heights[n - len(sizes) : n - len(sizes) + 2].mean()

    ax = _figure.panel(ax, 5.8, 3.6)
    draw_tree(ax, merges, to_rgba_array(colors)[clusters], cut)
    if len(sizes) > 1:
        ax.axhline(cut, c="0.3", lw=0.8, ls="--")
    if n <= 60:
        leaves = np.asarray(result.leaves)[order]
        ax.set_xticks(np.arange(n) + 0.5, leaves, rotation=90, size="xx-small", **LITERAL)
    ax.tick_params(bottom=False)
    ax.spines["bottom"].set_visible(False)
    ax.set_ylabel(f"Height ({result.params.get('linkage', 'ward')} linkage)")
    entries = [f"{name}  (n = {size:,})" for name, size in zip(names, sizes, strict=True)]
    _figure.key(ax, entries, colors, result.cut_name)
    return _figure.finish(ax, show)
