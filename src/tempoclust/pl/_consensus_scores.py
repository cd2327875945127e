"""Plots of consensus statistics, which are those of the whole run."""

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._api.public import public
from .._results.colors import palette
from .._results.consensus import Consensus
from .._results.load import load_result
from . import _figure


@public()
def consensus_cdf(
    adata: AnnData, *, key: str = "consensus", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot the distribution of the consensus at each k. It is flat between the ends if stable.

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
    ax, ks = _figure.panel(ax, 4.8, 3.4), result.scores.index
    colors = plt.get_cmap("viridis")(np.linspace(0, 0.9, len(ks)))
    ax.axvspan(*result.params["pac_bounds"], color="0.95", lw=0)
    for k, cdf, color in zip(ks, result.cdf, colors, strict=True):
        width = 2.4 if k == result.best_k else 1.1
        ax.step(np.linspace(0, 1, len(cdf)), cdf, where="post", c=color, lw=width)
    ax.set(xlabel="Consensus", ylabel="Share of pairs", xlim=(0, 1.01), ylim=(0, 1.02))
    _figure.key(ax, list(map(str, ks)), colors, "k")
    return _figure.finish(ax, show)


@public()
def consensus_delta(
    adata: AnnData, *, key: str = "consensus", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot the relative change in the area under the CDF; at the first k, the area itself.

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
    ax, scores = _figure.panel(ax, 4.2, 3.2), result.scores
    ax.plot(scores["delta_area"], "o-", ms=4, c=palette(["data"])[0])
    ax.set_ylabel("Relative change in area")
    _figure.draw_k_axis(ax, scores.index)
    return _figure.finish(ax, show)


@public()
def consensus_pac(
    adata: AnnData, *, key: str = "consensus", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot the proportion of ambiguous pairs, beside the mean ± SD of the references.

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
    ax, scores = _figure.panel(ax, 4.8, 3.2), result.scores
    (color, ring), best = palette(["data", "best"]), int(result.best_k)
    ax.plot(scores["pac"], "o-", ms=4, c=color, label="data", clip_on=False)
    if "reference_pac" in scores:
        mean, sd = scores["reference_pac"], scores["reference_pac_sd"]
        ax.fill_between(scores.index, mean - sd, mean + sd, color="0.9", lw=0)
        ax.plot(mean, ".--", c="0.45", label="no clusters")
        _figure.legend(ax, *ax.get_legend_handles_labels(), None)
    if best in scores.index:
        ax.plot(best, scores["pac"][best], "o", ms=10, mfc="none", mec=ring, mew=1.5, clip_on=False)
    ax.set(ylabel="PAC", ylim=(0, None))
    ax.set_title(f"Best k = {best}", size="medium")
    _figure.draw_k_axis(ax, scores.index)
    return _figure.finish(ax, show)


@public()
def consensus_clusters(
    adata: AnnData, *, key: str = "consensus", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Plot each cluster's mean consensus, at every k.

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
    ax, table = _figure.panel(ax, 5.8, 3), result.clusters
    ticks, start = [], 0
    for k, clusters in table.groupby("k"):
        colors = result.colors_at(adata, k, clusters["cluster"])
        ax.bar(start + np.arange(len(clusters)), clusters["consensus"], 0.9, color=colors)
        ticks.append(start + (len(clusters) - 1) / 2)
        start += len(clusters) + 1
    ax.set_xticks(ticks, list(map(str, result.scores.index)))
    ax.set(xlabel="k", ylabel="Cluster consensus", ylim=(0, 1))
    ax.margins(x=0.01)
    return _figure.finish(ax, show)
