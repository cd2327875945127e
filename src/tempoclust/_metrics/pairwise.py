"""Drivers that run any metric's kernel over many rows, in tiles that stay in cache."""

import math
from itertools import accumulate, pairwise

import numpy as np

from .._runtime.jit import kernel
from .._runtime.memory import require_memory
from .._runtime.parallel import Workers, spans
from .space import Space

#: Kernel steps in one task: under a tenth of a second, so that Ctrl-C is heard.
TASK_WORK = 2**28
#: Distances in one tile: 1 MB of float64.
_TILE = 2**17


def tile_columns(space: Space, n_rows: int) -> int:
    """Return how many points to measure against `n_rows` others in one task."""
    pairs = min(_TILE, TASK_WORK // space.work)
    # Whole packs, and few enough that their packed copy stays in cache too.
    return 64 * max(min(pairs // n_rows, _TILE // space.points.shape[1]) // 64, 1)


def strips(space: Space, rows: slice, most: int) -> list[slice]:
    """Cut rows into at most `most` at a time; into fewer where the course is very long."""
    step = min(max(TASK_WORK // (64 * space.work), 1), most)
    return [slice(top, min(top + step, rows.stop)) for top in range(rows.start, rows.stop, step)]


def matrix(space: Space, workers: Workers, out: np.ndarray | None = None) -> np.ndarray:
    """Return all distances, in the top left corner of `out` if that is given."""
    n, points = len(space), space.points
    result = np.empty((n, n), points.dtype) if out is None else out
    blocks = spans(n, 64 * min(max(math.isqrt(2**24 // space.work) // 64, 1), 8))
    tiles = [(a, b) for i, a in enumerate(blocks) for b in blocks[i + 1 :]]
    # The blocks on the diagonal go in strips, so that little below it is computed.
    tiles += [(a, slice(a.start, block.stop)) for block in blocks for a in strips(space, block, 64)]

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        for some in strips(space, rows, n):
            workers.check()
            space.fill(points[some], points[columns], result, some.start, columns.start)
        below = slice(max(columns.start, rows.stop), columns.stop)
        result[below, rows] = result[rows, below].T

    workers.map(fill, tiles, "distances")
    return result


@kernel
def _closest(tile: np.ndarray, shrink: float, index: np.ndarray, least: np.ndarray) -> None:
    for j in range(tile.shape[1]):
        index[j], least[j] = 0, tile[0, j]
    for i in range(1, len(tile)):
        for j in range(tile.shape[1]):
            closer = tile[i, j] < least[j] * shrink
            index[j] = i if closer else index[j]
            least[j] = tile[i, j] if closer else least[j]


def closest(tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the value of each column's least distance.

    Distances that differ by rounding alone tie, and the first row wins. Otherwise the unit of time
    would decide where an equidistant point goes.
    """
    index, least = np.empty(tile.shape[1], np.intp), np.empty(tile.shape[1], tile.dtype)
    _closest(np.ascontiguousarray(tile), 1 - 32 * np.finfo(tile.dtype).eps, index, least)
    return index, least


def nearest(space: Space, targets: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """Return, for every point, which of the `targets` is nearest, and how far it is."""
    index, least = nearest_of_each(space, [targets], workers)
    return index[0], least[0]


def nearest_of_each(
    space: Space, sets: list[np.ndarray], workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Do as `nearest` for several sets of targets, in one pass. Results are sets × points."""
    shape, targets = (len(sets), len(space)), np.vstack(sets)
    index, least = np.empty(shape, np.intp), np.empty(shape)
    parts = list(pairwise(accumulate(map(len, sets), initial=0)))

    def assign(rows: slice) -> None:
        tile = space.between(targets, space.points[rows])
        for i, (start, stop) in enumerate(parts):
            index[i, rows], least[i, rows] = closest(tile[start:stop])

    workers.map(assign, spans(len(space), tile_columns(space, len(targets))), "assigning")
    return index, least


def matrix_within_limit(space: Space, workers: Workers, alternative: str) -> np.ndarray:
    """Return all distances, or refuse if they would pass the memory limit."""
    size = len(space) ** 2 * space.points.itemsize
    require_memory(size, f"The distances between {len(space):,} rows", alternative)
    return matrix(space, workers)
