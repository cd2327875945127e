from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._api.public import public
from .._cluster.criteria import HARTIGAN, STRONG
from .._results.analyses import ChoiceOfK
from .._results.colors import palette
from .._results.load import load_result
from . import _figure

_TITLES = {
    "calinski_harabasz": "Calinski–Harabasz",
    "hartigan": "Hartigan",
    "gap": "Gap",
    "prediction_strength": "Prediction strength",
    "silhouette": "Silhouette",
}


@public()
def choose_k(
    adata: AnnData,
    key: str = "choose_k",
    *,
    ax: Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the dispersion and each criterion against k, and ring each criterion's choice.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.choose_k`.
    $axes
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    result = load_result(adata, key, ChoiceOfK)
    scores, best = result.scores.replace(np.inf, np.nan), result.best_k
    names = ["within", *(name for name in _TITLES if name in best)]
    axes = _figure.panels(ax, len(names), sharey=False)
    line, ring = palette(["line", "ring"])
    for panel, name in zip(axes, names, strict=True):
        error = scores["gap_se"] if name == "gap" else None
        panel.errorbar(scores.index, scores[name], error, marker="o", ms=3, lw=1.2, c=line)
        title, k = _TITLES.get(name, "Dispersion within clusters"), best.get(name)
        if k is not None:
            title += ": no k" if np.isnan(k) else f": k = {k}"
            panel.plot(k, scores[name].get(k, np.nan), "o", ms=9, mfc="none", mec=ring, mew=1.5)
        if bar := {"hartigan": HARTIGAN, "prediction_strength": STRONG}.get(name):
            panel.axhline(bar, c="0.5", lw=0.8, ls="--")
        if name == "hartigan":
            panel.set_yscale("symlog", linthresh=1)
            panel.set_ylim(bottom=min(0, 1.5 * scores[name].min()))
            panel.yaxis.set_major_formatter("{x:g}")
        panel.set_title(title, size="medium")
        _figure.draw_k_axis(panel, scores.index)
    return _figure.finish(axes, show)
