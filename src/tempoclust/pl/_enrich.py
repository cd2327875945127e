import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from natsort import natsorted

from .._api.checks import require_count
from .._api.public import public
from .._results.analyses import Enrichment
from .._results.load import load_result
from . import _figure
from ._figure import LITERAL


@public()
def enrich(
    adata: AnnData,
    key: str = "enrich",
    *,
    n_terms: int = 3,
    fdr: float = 0.05,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot each cluster's top terms as dots: size for the share of its genes, colour for the FDR.

    Parameters
    ----------
    $adata
    key
        The result of :func:`tempoclust.tl.enrich`.
    n_terms
        The most terms to take from one cluster.
    fdr
        The largest false discovery rate to show.
    ax
        The axes to draw in.
    $show

    Returns
    -------
    Unless the figure is shown, the axes.
    """
    require_count("n_terms", n_terms, 1)
    result = load_result(adata, key, Enrichment)
    table, names = result.table, natsorted(set(result.table["cluster"]))
    shown = table[table["fdr"] <= fdr]
    terms = list(dict.fromkeys(shown.groupby("cluster", observed=True).head(n_terms)["term"]))
    if not terms:
        raise ValueError(
            f"No term has an FDR of {fdr:g} or less. Raise fdr to {table['fdr'].min():.2g}."
        )
    shown = shown[shown["term"].isin(terms)]
    labels = list(map(_figure.shortened, terms))
    size = 0.35 * len(names) + 0.075 * max(map(len, labels)) + 2.4, max(0.24 * len(terms) + 0.9, 3)
    ax = _figure.panel(ax, *size)
    dots = ax.scatter(
        list(map(names.index, shown["cluster"])),
        list(map(terms.index, shown["term"])),
        s=15 + 160 * shown["overlap"] / shown["cluster_size"],
        c=-np.log10(np.maximum(shown["fdr"], 1e-300)),
        zorder=3,
    )
    ax.set_xticks(range(len(names)), names, **LITERAL)
    ax.set_yticks(range(len(terms)), labels, size="small", **LITERAL)
    ax.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(terms) - 0.4, -0.6))
    ax.set_xlabel(result.params["key"], **LITERAL)
    ax.grid(color="0.92")
    shares = (0.05, 0.25, 0.75)
    handles = [Line2D([], [], ls="", marker="o", c="0.4", ms=(15 + 160 * s) ** 0.5) for s in shares]
    _figure.legend(ax, handles, [f"{share:.0%}" for share in shares], "of the cluster")
    ax.figure.colorbar(dots, cax=ax.inset_axes((1.06, 0, 0.05, 0.4)), label="−log₁₀ FDR")
    return _figure.finish(ax, show)
