"""The colours of clusters, which live in ``uns[f"{key}_colors"]`` as in scanpy."""

import colorsys
from collections.abc import Iterable, Sequence
from itertools import cycle

from anndata import AnnData

SCATTERED = "scattered"

# Okabe and Ito's colours, then Paul Tol's: both stay apart under colour blindness.
_PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#117733", "#aa4499", "#44aa99"),
)


def palette(labels: Sequence[str]) -> list[str]:
    """Return a colour for each label, distinct up to a thousand, and grey for scattered genes."""
    colors = list(_PALETTE[: len(labels)])
    for i in range(min(len(labels), 1000) - len(colors)):
        # Steps of the golden angle keep each new hue far from the last ones.
        rgb = colorsys.hls_to_rgb((i * 0.381966) % 1, (0.62, 0.32, 0.47)[i % 3], 0.6)
        colors.append("#" + "".join(f"{round(255 * part):02x}" for part in rgb))
    return ["#b3b3b3" if label == SCATTERED else c for label, c in zip(labels, cycle(colors))]


def colors_of(adata: AnnData, key: str, labels: Sequence[str], store: bool = True) -> list[str]:
    """Return the stored colours, or new ones, which are stored unless that would copy a view."""
    stored = adata.uns.get(f"{key}_colors", ())
    if len(stored) >= len(labels):
        return list(stored[: len(labels)])
    if store and not adata.is_view:
        adata.uns = {**adata.uns, f"{key}_colors": palette(labels)}
    return palette(labels)


def colors_by_name(adata: AnnData, key: str, names: Iterable[str]) -> list[str]:
    """Return the colours of clusters, and grey for those that subsetting has taken away."""
    present = list(adata.obs[key].cat.categories) if key in adata.obs else []
    known = dict(zip(present, colors_of(adata, key, present), strict=True))
    return [known.get(name, "#c8c8c8") for name in names]
