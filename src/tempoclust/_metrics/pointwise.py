"""Metrics that compare two vectors column by column, after a transform of each."""

from typing import Any

import numpy as np

from .._arrays import z_scores
from .._runtime.jit import inlined, kernel
from .._timecourse import TimeAxis
from .lanes import load, multiply_add, splat, sqrt, width
from .packs import aligned, pack, put
from .space import Space, safe_to_square

_EUCLIDEAN, _MANHATTAN, _SQUARED = range(3)


@inlined
def total_gap(x: np.ndarray, i: int, packs: np.ndarray, at: int, size: int, absolute: bool) -> Any:
    """Sum the squared or absolute gaps between the first columns of ``x[i]`` and of a pack."""
    # Differences are taken one by one: |x|² − 2x·y + |y|² loses the digits of close pairs.
    total = splat(x, 0)
    for t in range(size):
        gap = splat(x, x[i, t]) - load(packs, at + t * width(x))
        total = total + abs(gap) if absolute else multiply_add(gap, gap, total)
    return total


@kernel
def _fill(x: np.ndarray, y: np.ndarray, out: np.ndarray, top: int, left: int, form: int) -> None:
    packs, spare = pack(y), aligned(y, 1)
    for i in range(len(x)):
        for first in range(0, len(y), width(y)):
            total = total_gap(x, i, packs, first * y.shape[1], y.shape[1], form == _MANHATTAN)
            distance = sqrt(total) if form == _EUCLIDEAN else total
            put(out, top + i, left + first, len(y) - first, distance, spare)


def _space(values: np.ndarray, form: int) -> Space:
    points, scale = safe_to_square(values)
    return Space(points, _fill, (form,), points.shape[1], scale)


def euclidean(values: np.ndarray) -> Space:
    """Measure by the root of the summed squared differences."""
    return _space(values, _EUCLIDEAN)


def squared(points: np.ndarray) -> Space:
    """Measure the points of a Euclidean space by their squared distance."""
    return Space(np.require(points, requirements=["C", "W"]), _fill, (_SQUARED,), points.shape[1])


def manhattan(values: np.ndarray) -> Space:
    """Measure by the summed absolute differences."""
    return _space(values, _MANHATTAN)


def correlation(values: np.ndarray) -> Space:
    """Measure by 1 − r, which is half the squared distance between centred unit vectors."""
    return _space(z_scores(values) / (2 * values.shape[1]) ** 0.5, _SQUARED)


def spearman(values: np.ndarray) -> Space:
    """Measure by 1 − r of the ranks."""
    from scipy.stats import rankdata  # half a second to import

    return correlation(rankdata(values, axis=1).astype(values.dtype))


def slope(values: np.ndarray, axis: TimeAxis, *, weighted: bool = False) -> Space:
    """Measure by the Euclidean distance between the slopes of the intervals."""
    if not isinstance(weighted, bool | np.bool_):
        raise ValueError(f"The slope option 'weighted' must be True or False, not {weighted!r}.")
    parts = []
    for segment in axis.segments:
        steps = np.diff(axis.times[segment])
        if weighted:
            steps = np.sqrt(steps * axis.mean_step(segment))
        part = np.diff(values[:, segment], axis=1)
        part /= steps.astype(values.dtype)
        parts.append(part)
    return euclidean(parts[0] if len(parts) == 1 else np.hstack(parts))
