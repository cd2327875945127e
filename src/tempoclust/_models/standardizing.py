"""The centre and the scale of each gene, applied to all its replicates."""

from itertools import product
from typing import Any

import numpy as np

from .._arrays import varies
from .._runtime.parallel import blocks
from .._timecourse import TimeAxis


def standardized(
    values: np.ndarray,
    own: Any,
    means: np.ndarray,
    axis: TimeAxis,
    method: str,
    joint: bool,
) -> tuple[np.ndarray, int]:
    """Return z-scores or changes of rows × samples, and how many rows have no scale.

    `means` are those of the points of `axis`, and `own` is each sample's condition in it.
    """
    is_first = np.isin(np.arange(len(axis.times)), axis.bounds)
    parts = [slice(0, len(axis.times))] if joint else axis.segments
    centre, scale = np.empty((len(means), len(parts))), np.ones((len(means), len(parts)))
    for rows, (i, part) in product(blocks(means), enumerate(parts)):
        points = means[rows, part] if method == "zscore" else means[rows, part][:, is_first[part]]
        centre[rows, i], spread = _moments(points)
        if method == "zscore":
            scale[rows, i] = spread
    own = own if len(parts) > 1 else slice(None)  # one column broadcasts
    new = np.empty_like(values)
    for rows in blocks(new):
        new[rows] = (values[rows] - centre[rows, own]) / scale[rows, own]
    return new, int(np.isnan(scale).any(axis=1).sum())


def _moments(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean, and its standard deviation unless it is constant."""
    # A condition that a gene lacks altogether is NaN still.
    gaps = np.isnan(points)
    count: Any = points.shape[1]
    if has_gaps := gaps.any():
        count = np.where(gaps.all(axis=1), np.nan, count - gaps.sum(axis=1))
        points = np.where(gaps, 0, points)
    mean = np.einsum("ij->i", points, dtype=np.float64) / count
    if has_gaps:
        points = np.where(gaps, mean[:, None].astype(points.dtype), points)
    centred = points - mean[:, None]
    squares = np.einsum("ij,ij->i", centred, centred) / count
    return mean, np.where(varies(points), np.sqrt(squares), np.nan)
