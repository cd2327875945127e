from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._api.public import public
from .._results.analyses import TightSweep
from .._results.colors import palette
from .._results.load import load_result
from . import _figure

_LABELS = {
    "n_clusters": "Clusters found",
    "coverage": "Share of genes in clusters",
    "dispersion": "Mean squared distance to centre",
    "agreement": "Agreement with the run before",
}


@public()
def tight_sweep(
    adata: AnnData,
    key: str = "tight_sweep",
    *,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot how tight clusters change with `k_start`: their number, coverage, spread and agreement.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.tight_sweep`.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the four axes.
    """
    scores = load_result(adata, key, TightSweep).scores
    axes = _figure.panels(ax, len(_LABELS), 2, sharey=False, scale=1.15)
    for panel, (name, title) in zip(axes, _LABELS.items(), strict=True):
        panel.plot(scores[name], "o-", ms=4, c=palette([name])[0], clip_on=False)
        _figure.draw_k_axis(panel, scores.index)
        top = 1 if name in ("coverage", "agreement") else None
        panel.set(xlabel="k_start", ylim=(np.fmin(scores[name].min(), 0), top))
        panel.set_title(title, size="medium")
    axes[0].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _figure.finish(axes, show)
