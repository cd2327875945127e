"""What is on record of the precision of values: weights, quality, and the counts behind logs."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._models.counts import CountNoise
from .._models.scaling import count_units, sign_of_logs
from .format import is_ours
from .matrices import dense, layer_names
from .samples import qc_values
from .stored import StoredValues


def read_weights(adata: AnnData, name: str, columns: np.ndarray) -> np.ndarray:
    """Return the weights of some columns, from var or from a layer."""
    if name in adata.var:
        weights = pd.to_numeric(adata.var[name], errors="coerce").to_numpy(float, na_value=np.nan)
    else:
        weights = dense(adata.layers[name])
    weights = weights[..., columns].astype(np.float64, copy=False)
    if not ((weights > 0) & (weights < np.inf)).all():
        raise ValueError(
            f"The weights in {name!r} must all be finite numbers above 0. To leave a measurement "
            "out, set its value to NaN."
        )
    return weights


def user_weights(stored: StoredValues) -> np.ndarray | None:
    """Return the weights of `pp.setup`: by sample, or by value for these rows."""
    if stored.design is None or stored.design.weights is None:
        return None
    weights = read_weights(stored.adata, stored.design.weights, stored.places.column)
    return weights[stored.rows] if weights.ndim == 2 else weights


def stated_weights(stored: StoredValues) -> np.ndarray | None:
    """Return the user's weights times those of `pp.qc`."""
    if stored.design is None:
        return None
    adata, places, weights = stored.adata, stored.places, user_weights(stored)
    layers = [places.layers[i] for i in places.layer]
    if (quality := qc_values(adata, "qc_weight", layers, places.column)) is not None:
        # A sample that was let back in has no weight on record.
        quality = np.where(quality > 0, quality, 1)
        if np.ptp(quality) > 0:
            return quality if weights is None else weights * quality
    return weights


def count_noise(stored: StoredValues) -> CountNoise | None:
    """Return the counts behind the values, if those are still as `pp.normalize` made them."""
    entry, places = stored.adata.uns.get("normalize"), stored.places
    if stored.design is None or not is_ours(entry) or "dispersion" not in entry:
        return None
    table, originals = entry["size_factors"], [original_of(x, "normalize") for x in places.layers]
    if not (
        table.index.is_unique
        and set(originals) <= set(entry["originals"]) & set(layer_names(stored.adata))
    ):
        return None
    at = table.index.get_indexer(places.names(stored.adata, len(entry["originals"]) > 1))
    if (at < 0).any():
        return None
    depth, factors, some = (
        table["depth"].to_numpy(),
        table["size_factor"].to_numpy()[at],
        slice(0, 64),
    )
    for i, (matrix, original) in enumerate(zip(stored.matrices, originals, strict=True)):
        own = places.layer == i
        before = dense(stored.adata.layers[original][some])[:, places.column[own]]
        expected = np.log2(np.maximum(before, 0) / factors[own] + entry["pseudocount"])
        if not np.allclose(
            matrix[some][:, places.column[own]], expected, 1e-4, 1e-6, equal_nan=True
        ):
            return None
    if np.ptp(depth[at]) == 0:
        return None
    return CountNoise(depth[at], entry["typical_depth"], entry["pseudocount"], entry["dispersion"])


def original_of(layer: str | None, step: str) -> str:
    """Return the layer that keeps the values from before a step."""
    return f"before_{step}" if layer is None else f"{layer}_before_{step}"


def counting_pvalues(stored: StoredValues, counts: CountNoise | None) -> np.ndarray | None:
    """Return the chance that counting alone gives each row its course; None without counts.

    Logs of 1 + scaled counts that were made elsewhere show their counts in their smallest values.
    """
    logs, point = stored.values, stored.samples.point
    if counts is not None:
        return counts.pvalues(logs, point)
    if np.fmin.reduce(logs, axis=None) != 0 or sign_of_logs(logs) is None:
        return None
    for base in (2.0, np.exp(1.0)):
        units = count_units(base ** logs.astype(np.float64) - 1)
        if units is not None:
            return CountNoise(1 / units, 1, 1, 0).pvalues(logs * np.log2(base), point)
    return None
