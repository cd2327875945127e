"""Metrics of when things happen: lagged correlation and the earth mover's distance."""

from numbers import Integral
from typing import Any

import numpy as np

from .._arrays import varies, z_scores
from .._runtime.jit import inlined, kernel
from .._runtime.memory import require_memory
from .._timecourse import TimeAxis
from .lanes import load, minimum, multiply_add, splat, width
from .packs import aligned, pack, put
from .pointwise import manhattan, total_gap
from .space import Space


@inlined
def _dot(x: np.ndarray, i: int, start: int, packs: np.ndarray, at: int, size: int) -> Any:
    total = splat(x, 0)
    for t in range(size):
        value = splat(x, x[i, np.uintp(start + t)])
        total = multiply_add(value, load(packs, at + t * width(x)), total)
    return total


@kernel
def _fill(
    x: np.ndarray, y: np.ndarray, out: np.ndarray, top: int, left: int, sizes: np.ndarray
) -> None:
    packs, spare, lanes = pack(y), aligned(y, 1), width(y)
    # Points are long, so one pack stays in cache while the rows pass by.
    for first in range(0, len(y), lanes):
        at = first * y.shape[1]
        for i in range(len(x)):
            # Without a shift, as a difference: a trajectory is then at exactly 0 from itself.
            best, head = total_gap(x, i, packs, at, sizes[0], False), sizes[0]
            for size in sizes[1:]:
                tail = head + size
                for mine, theirs in ((head, tail), (tail, head)):
                    likeness = _dot(x, i, mine, packs, at + theirs * lanes, size)
                    best = minimum(best, splat(x, 1) - likeness)
                head = tail + size
            put(out, top + i, left + first, len(y) - first, best, spare)


def _centred(values: np.ndarray, squared_length: float) -> np.ndarray:
    """Return rows of mean 0 and a given length. A constant one is 0, and correlates with none."""
    out, varied = np.zeros_like(values), varies(values)
    out[varied] = z_scores(values[varied]) * (squared_length / values.shape[1]) ** 0.5
    return out


def lagged(values: np.ndarray, axis: TimeAxis, *, max_lag: int | None = None) -> Space:
    """Measure by 1 − the best correlation over shifts, each discounted by its gap in time."""
    shortest = int(np.diff(axis.bounds).min())
    if max_lag is not None and not (isinstance(max_lag, Integral) and 0 <= max_lag <= shortest - 2):
        raise ValueError(
            f"The lagged option 'max_lag' must be a whole number of time points from 0 to "
            f"{shortest - 2}, not {max_lag!r}."
        )
    shifts = range(1, 1 + (shortest // 4 if max_lag is None else max_lag))
    # All conditions shift alike, and no pair of points crosses from one to the next.
    heads = [
        np.concatenate([np.arange(s.start, s.stop - lag) for s in axis.segments]) for lag in shifts
    ]
    sizes = np.array([values.shape[1], *map(len, heads)])
    require_memory(
        2 * len(values) * int(sizes.sum()) * values.itemsize,
        f"The shifted copies of {len(values):,} trajectories",
        "Lower the option max_lag",
    )
    gaps = [
        np.mean((axis.times[h + lag] - axis.times[h]) ** 2)
        for h, lag in zip(heads, shifts, strict=True)
    ]
    parts = [_centred(values, 0.5)]
    for head, lag, gap in zip(heads, shifts, gaps, strict=True):
        discount = float(0.5 ** (gap / gaps[-1]))
        parts += [_centred(values[:, columns], discount) for columns in (head, head + lag)]
    points = np.ascontiguousarray(np.hstack(parts))
    return Space(points, _fill, (sizes,), points.shape[1])


def wasserstein(values: np.ndarray, axis: TimeAxis) -> Space:
    """Measure by the earth mover's distance along time: the area between cumulative masses."""
    parts = []
    for segment in axis.segments:
        steps, part = np.diff(axis.times[segment]), values[:, segment].astype(np.float64)
        # Flat in one condition is activity at all of its times alike.
        height = np.where(varies(values[:, segment])[:, None], part - part.min(axis=1)[:, None], 1)
        mass = np.cumsum(height * (np.r_[0, steps] + np.r_[steps, 0]), axis=1)
        parts.append(mass[:, :-1] / mass[:, -1:] * steps)
    return manhattan(np.hstack(parts).astype(values.dtype, copy=False))
