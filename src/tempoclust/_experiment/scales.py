"""Whether layers are samples of one time course, or versions of the same data."""

import re

import numpy as np
from anndata import AnnData

from .._runtime.text import listing
from .matrices import dense

#: Layer names that stand for a stage of processing.
PROCESSING_STEP = re.compile(
    r"^(raw|counts?|raw_?counts?|log_?(1p|2|10|norm|counts)?|(log_?)?norm(ali[sz]ed)?|scaled?|"
    r"z_?scores?|[ct]pm|[fr]pkm|vst|rlog|original|(un)?spliced)$",
    re.I,
)


def require_one_scale(adata: AnnData, layers: list[str]) -> None:
    """Refuse to average layers that are plainly on different scales."""
    if len(layers) < 2:
        return
    spreads, whole = {}, set()
    for name in layers:
        values = dense(adata.layers[name][:: max(adata.n_obs // 2000, 1)])
        values = values[np.isfinite(values)]
        if values.size and (spread := np.ptp(np.quantile(values, [0.01, 0.99]))) > 0:
            spreads[name] = spread
            whole.add(bool((values == np.round(values)).all()))
    # Samples differ in level and somewhat in depth. Counts beside logs differ in spread.
    ratio = max(spreads.values()) / min(spreads.values()) if spreads else 1
    if ratio > (2 if len(whole) > 1 else 10) or any(map(PROCESSING_STEP.search, layers)):
        raise ValueError(
            f"X is None, and the layers {listing(layers)} seem to be on different scales, so they "
            f"are not averaged as samples. Pick one with layer={layers[0]!r}, or declare the "
            "samples with tc.pp.setup(adata, layers=[...])."
        )
