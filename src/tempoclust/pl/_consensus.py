from collections.abc import Sequence

from anndata import AnnData
from matplotlib.axes import Axes

from .._api.public import public
from .._results.consensus import Consensus
from .._results.load import load_result
from . import _consensus_items as items
from . import _consensus_scores as scores
from . import _figure


@public()
def consensus(
    adata: AnnData,
    k: int | None = None,
    *,
    key: str = "consensus",
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot an overview of a consensus: its eight plots in one figure.

    Parameters
    ----------
    $adata
    $k
    key
        The result of :func:`tempoclust.tl.consensus`.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the axes: matrix, data, items, tracking, CDF, change in area, PAC
    and clusters.
    """
    k = load_result(adata, key, Consensus).tried_k(k)
    axes = _figure.panels(ax, 8, 4, sharey=False, scale=1.6)
    for panel, plot in zip(
        axes, (items.consensus_matrix, items.consensus_data, items.consensus_items), strict=False
    ):
        plot(adata, k, key=key, ax=panel, show=False)
    others = (
        items.consensus_tracking,
        scores.consensus_cdf,
        scores.consensus_delta,
        scores.consensus_pac,
        scores.consensus_clusters,
    )
    for panel, other in zip(axes[3:], others, strict=True):
        other(adata, key=key, ax=panel, show=False)
    return _figure.finish(axes, show)
