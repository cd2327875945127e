"""DTW and the discrete Fréchet distance: the best monotone coupling of two trajectories.

Both fill the same table, where a cell holds the least cost of coupling up to time a of one
trajectory and time b of the other. They differ in how a cell follows from its three predecessors.
Each condition has a table of its own, so that no coupling crosses from one to the next.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np

from .._runtime.jit import inlined, kernel
from .._runtime.parallel import Workers, spans
from .._timecourse import TimeAxis
from .lanes import largest, load, maximum, minimum, multiply_add, splat, sqrt, store, width
from .packs import aligned, pack, put
from .space import Space, safe_to_square

#: A rule is 0 for Fréchet. For DTW it is a cost, plus `_TWICE` if a diagonal step counts twice.
_FRECHET, _ABSOLUTE, _SQUARED, _TWICE = 0, 1, 2, 4


@inlined
def _plus_cost(rule: int, gap: Any, so_far: Any) -> Any:
    return so_far + abs(gap) if rule & _ABSOLUTE else multiply_add(gap, gap, so_far)


@inlined
def _cell(rule: int, gap: Any, lag: Any, up: Any, diagonal: Any, left: Any) -> Any:
    """Return a cell's cost, from the `gap` between its values and the squared `lag` in time."""
    if rule & _TWICE:
        diagonal = _plus_cost(rule, gap, diagonal)
    best = minimum(minimum(up, diagonal), left)  # `left` last: the CPU waits for that one
    if rule == _FRECHET:
        return maximum(multiply_add(gap, gap, lag), best)
    return _plus_cost(rule, gap, best)


@inlined
def _along_row(
    rule: int,
    value: Any,
    packs: np.ndarray,
    at: int,
    low: int,
    high: int,
    lags: np.ndarray,
    a: Any,
    row: np.ndarray,
    left: Any,
) -> Any:
    """Fill columns `low` to `high` of row `a` of the table, all but storing the last cell."""
    lanes = width(row)
    for b in range(low, high):
        # Reading the diagonal again beats carrying it: AVX2 has too few registers for that.
        diagonal, up = load(row, b * lanes), load(row, (b + 1) * lanes)
        lag = splat(row, lags[a, np.uintp(b)])
        cell = _cell(rule, value - load(packs, at + b * lanes), lag, up, diagonal, left)
        store(row, b * lanes, left)
        left = cell
    return left


@inlined
def _sweep(
    rule: int,
    x: np.ndarray,
    i: int,
    packs: np.ndarray,
    at: int,
    start: int,
    stop: int,
    lags: np.ndarray,
    reach: float,
    row: np.ndarray,
    table: np.ndarray | None,
) -> Any:
    """Couple columns `start` to `stop` of ``x[i]`` with a pack, and return the last cell.

    Only cells whose lag is at most `reach` are visited. One `row` of the table is kept at a time,
    with column b at place b + 1. `table`, if given, receives all of the first lane's.
    """
    lanes, infinity = width(x), splat(x, np.inf)
    for b in range(start, stop + 1):
        store(row, b * lanes, infinity)
    low = high = start
    left = splat(x, 0)  # enters the first cell from the side, so that it counts once
    for a in range(start, stop):
        u = np.uintp(a)  # unsigned indices spare numba's check for negative ones
        if a > start:
            left = infinity
        while lags[u, np.uintp(low)] > reach:
            low += 1
        while high < stop and lags[u, np.uintp(high)] <= reach:
            high += 1
        value = splat(x, x[i, u])
        # A constant rule gives each a loop of its own. LLVM would leave the test inside it.
        cells = value, packs, at, low, high, lags, u, row, left
        if rule == _FRECHET:
            left = _along_row(_FRECHET, *cells)
        elif rule == _ABSOLUTE:
            left = _along_row(_ABSOLUTE, *cells)
        elif rule == _SQUARED:
            left = _along_row(_SQUARED, *cells)
        elif rule == _ABSOLUTE | _TWICE:
            left = _along_row(_ABSOLUTE | _TWICE, *cells)
        else:
            left = _along_row(_SQUARED | _TWICE, *cells)
        store(row, high * lanes, left)
        if a == start:
            store(row, start * lanes, infinity)
        if table is not None:
            for b in range(low, high):
                table[a, b] = row[(b + 1) * lanes]
    return left


@inlined
def _lockstep(x: np.ndarray, i: int, packs: np.ndarray, at: int) -> float:
    """Return the pack's largest squared Fréchet cost when equal times are coupled.

    No better coupling can pair points that are further apart than this in time alone.
    """
    worst = splat(x, 0)
    for t in range(x.shape[1]):
        gap = splat(x, x[i, t]) - load(packs, at + t * width(x))
        worst = maximum(worst, gap * gap)
    return largest(worst)


@kernel
def _fill(
    x: np.ndarray,
    y: np.ndarray,
    out: np.ndarray,
    top: int,
    left: int,
    rule: int,
    bounds: np.ndarray,
    lags: np.ndarray,
    window: float,
) -> None:
    packs, row = pack(y), aligned(y, y.shape[1] + 1)
    for i in range(len(x)):
        for first in range(0, len(y), width(y)):
            at = first * y.shape[1]
            reach = _lockstep(x, i, packs, at) if rule == _FRECHET else window
            total = splat(x, 0)
            for c in range(len(bounds) - 1):
                cost = _sweep(
                    rule, x, i, packs, at, bounds[c], bounds[c + 1], lags, reach, row, None
                )
                total = maximum(total, cost) if rule == _FRECHET else total + cost
            distance = total if rule & _ABSOLUTE else sqrt(total)
            put(out, top + i, left + first, len(y) - first, distance, row)


@kernel
def _couple(
    centres: np.ndarray,
    points: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    rule: int,
    bounds: np.ndarray,
    lags: np.ndarray,
    window: float,
) -> None:
    """Couple each point with its centre. Add 1 and its value to ``links[:, centre, a, b]``."""
    n, lanes = points.shape[1], width(points)
    packs, row, table = aligned(points, n), aligned(points, n + 1), np.full((n, n), np.inf)
    for i in range(len(points)):
        c = labels[i]
        for t in range(n):
            store(packs, t * lanes, splat(points, points[i, t]))
        for s in range(len(bounds) - 1):
            _sweep(rule, centres, c, packs, 0, bounds[s], bounds[s + 1], lags, window, row, table)
        a = b = n - 1
        while a >= 0:
            links[0, c, a, b] += 1
            links[1, c, a, b] += points[i, b]
            gap = abs(centres[c, a] - points[i, b])
            surcharge = (gap if rule & _ABSOLUTE else gap * gap) if rule & _TWICE else 0
            # Cells that pair two conditions are infinite, so the walk crosses a border diagonally.
            diagonal = table[a - 1, b - 1] + surcharge if a and b else np.inf
            up, left = table[a - 1, b] if a else np.inf, table[a, b - 1] if b else np.inf
            straight = diagonal <= up and diagonal <= left
            a, b = a - (straight or up <= left), b - (straight or up > left)


def frechet(values: np.ndarray, axis: TimeAxis, *, time_scale: float | None = None) -> Space:
    """Measure by the discrete Fréchet distance between the curves (time_scale · t, value)."""
    if time_scale is not None and not (isinstance(time_scale, Real) and 0 <= time_scale < np.inf):
        raise ValueError(
            f"The frechet option 'time_scale' must be a number of at least 0, not {time_scale!r}."
        )
    points, scale = safe_to_square(values)
    lags = axis.times[:, None] - axis.times
    for segment in axis.segments:
        lags[segment] *= 1 / axis.mean_step(segment) if time_scale is None else time_scale
    with np.errstate(over="ignore"):  # an infinite lag is right for values that are tiny beside it
        lags = ((lags / scale) ** 2).astype(points.dtype)
    return Space(points, _fill, (_FRECHET, axis.bounds, lags, np.inf), lags.size, scale)


def dtw(
    values: np.ndarray,
    axis: TimeAxis,
    *,
    step: str = "symmetric2",
    cost: str = "absolute",
    window: int | None = None,
) -> Space:
    """Measure by dynamic time warping, by default as R's dtw does."""
    if step not in ("symmetric2", "symmetric1"):
        raise ValueError(f"The dtw option 'step' is 'symmetric2' or 'symmetric1', not {step!r}.")
    if cost not in ("absolute", "squared"):
        raise ValueError(f"The dtw option 'cost' is 'absolute' or 'squared', not {cost!r}.")
    if window is not None and not (isinstance(window, Integral) and window >= 0):
        raise ValueError(
            f"The dtw option 'window' must be a whole number of time points, at least 0, "
            f"not {window!r}."
        )
    points, scale = safe_to_square(values)
    rule = (_ABSOLUTE if cost == "absolute" else _SQUARED) | (_TWICE if step == "symmetric2" else 0)
    positions = np.arange(points.shape[1], dtype=points.dtype)
    lags = np.abs(positions[:, None] - positions)
    reach = np.inf if window is None else float(window)
    return Space(points, _fill, (rule, axis.bounds, lags, reach), lags.size, scale)


def coupling(space: Space) -> np.ndarray:
    """Return a best coupling of the first two points of an elastic space, as pairs of columns."""
    links = np.zeros((2, 1, *space.args[2].shape))
    _couple(space.points[:1], space.points[1:2], np.zeros(1, np.intp), links, *space.args)
    return np.argwhere(links[0, 0])


def averages(space: Space, centres: np.ndarray, labels: np.ndarray, workers: Workers) -> np.ndarray:
    """Move each point of each centre to the mean of the values that its members couple with it."""

    def task(part: slice) -> np.ndarray:
        links = np.zeros((2, len(centres), *space.args[2].shape))
        _couple(centres, space.points[part], labels[part], links, *space.args)
        return links.sum(axis=-1)

    parts = spans(len(space), 2**24 // space.work + 1)
    counts, sums = np.sum(workers.map(task, parts, "averaging"), axis=0)
    return np.where(counts > 0, sums / np.maximum(counts, 1), centres).astype(centres.dtype)


def longest_link(space: Space, pairs: np.ndarray) -> int:
    """Return which pair of a Fréchet coupling is the one whose length is the distance."""
    (a, b), (x, y), lags = pairs.T, space.points[:2], space.args[2]
    return int(np.argmax((x[a] - y[b]) ** 2 + lags[a, b]))
