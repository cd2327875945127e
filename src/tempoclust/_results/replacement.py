"""Preprocessing that replaces all values of a time course, and keeps the originals."""

from typing import Any

import numpy as np
from anndata import AnnData

from .._experiment.measurements import DETECTION_KEY
from .._experiment.precision import original_of
from .._experiment.scale import was_replaced
from .._experiment.stored import StoredValues, every_sample
from .preprocessing import design_entries
from .record import Result


def values_to_replace(adata: AnnData, step: str, layer: str | None, copy: bool) -> StoredValues:
    """Read every sample of the design, or of one layer."""
    if adata.isbacked and not copy:
        raise ValueError(
            f"{step} replaces the values, and those of a backed AnnData are in its file. Pass "
            "copy=True, or call .to_memory() first."
        )
    return every_sample(adata, layer)


def originals(old: StoredValues, step: str) -> list[str]:
    """Return the layers that keep the values from before a step."""
    return [original_of(layer, step) for layer in old.places.layers]


def replacement(old: StoredValues, new: np.ndarray, result: Result) -> dict[str, dict[Any, Any]]:
    """Return the new values, the originals and the record, for `Destination.write`."""
    adata, places, step = old.adata, old.places, result.tool
    layers: dict[str | None, Any] = {}
    is_first_time = not was_replaced(old, step)
    for i, (layer, original) in enumerate(zip(places.layers, originals(old, step), strict=True)):
        at = np.flatnonzero(places.layer == i)
        order = at[np.argsort(places.column[at])]
        in_place = np.array_equal(order, range(new.shape[1]))
        values = new if in_place else new.take(order, axis=1)
        layers[layer] = values.astype(old.values.dtype, copy=False)
        if is_first_time:
            layers[original] = old.matrices[i].copy()
    changes: dict[str, dict[Any, Any]] = {"uns": {}}
    if old.selection.layer is None and old.design is not None:
        # With the design on record, the added layers cannot be taken for samples or times.
        changes = design_entries(adata, old.design, None)
    changes["uns"] |= {step: result.entry(), DETECTION_KEY: None}
    return changes | {"layers": layers}
