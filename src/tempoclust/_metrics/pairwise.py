"""Drivers that run any metric's kernel over many rows, in tiles that stay in cache."""

import math

import numpy as np

from .._jit import kernel
from .._parallel import Workers, spans
from .space import Space

#: Kernel steps in one task: under a tenth of a second, so that Ctrl-C is heard.
_TASK_WORK = 2**28
#: Distances in one tile: 1 MB of float64.
_TILE = 2**17


def tile_columns(space: Space, n_rows: int) -> int:
    """Return how many points to measure against `n_rows` others in one task."""
    pairs = min(_TILE, _TASK_WORK // space.work)
    # Whole packs, and few enough that their packed copy stays in cache too.
    return 64 * max(min(pairs // n_rows, _TILE // space.points.shape[1]) // 64, 1)


def matrix(space: Space, workers: Workers, out: np.ndarray | None = None) -> np.ndarray:
    """Return all distances, in the top left corner of `out` if that is given."""
    n, points = len(space), space.points
    result = np.empty((n, n), points.dtype) if out is None else out
    blocks = spans(n, 64 * min(max(math.isqrt(2**24 // space.work) // 64, 1), 8))
    tiles = [(a, b) for i, a in enumerate(blocks) for b in blocks[i + 1 :]]
    # The blocks on the diagonal go in strips, so that little below it is computed.
    for block in blocks:
        tops = range(block.start, block.stop, 64)
        tiles += [(slice(top, min(top + 64, n)), slice(top, block.stop)) for top in tops]

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        space.fill(points[rows], points[columns], result, rows.start, columns.start)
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
    index, least = np.empty(len(space), np.intp), np.empty(len(space))

    def assign(rows: slice) -> None:
        index[rows], least[rows] = closest(space.between(targets, space.points[rows]))

    workers.map(assign, spans(len(space), tile_columns(space, len(targets))), "assigning")
    return index, least


@kernel
def _keep_nearest(
    tile: np.ndarray, top: int, left: int, own: np.ndarray, index: np.ndarray, least: np.ndarray
) -> None:
    last = index.shape[1] - 1
    for i in range(len(tile)):
        row = top + i
        for start in range(0, tile.shape[1], 64):
            stop = min(start + 64, tile.shape[1])
            # Nearly every stretch holds nothing closer, which a vectorised count shows at once.
            bar, closer = least[row, last], 0
            for j in range(start, stop):
                closer += tile[i, np.uintp(j)] < bar
            for j in range(start, stop if closer else start):
                if tile[i, j] < least[row, last] and left + j != own[row]:
                    place = last
                    while place > 0 and least[row, place - 1] > tile[i, j]:
                        index[row, place] = index[row, place - 1]
                        least[row, place] = least[row, place - 1]
                        place -= 1
                    index[row, place], least[row, place] = left + j, tile[i, j]


def neighbors(
    space: Space, count: int, workers: Workers, of: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and distances of each point's `count` nearest others, nearest first.

    `of` limits the search to the neighbours of those points.
    """
    n, points = len(space), space.points
    own = np.arange(n) if of is None else of
    index = np.zeros((len(own), count), np.intp)
    least = np.full(index.shape, np.inf, points.dtype)
    n_rows = min(max(8 * _TASK_WORK // (n * space.work), 1), 256)
    blocks = spans(n, tile_columns(space, max(min(n_rows, len(own)), 1)))

    def search(rows: slice) -> None:
        queries = points[own[rows]]
        for columns in blocks:
            tile = space.between(queries, points[columns])
            _keep_nearest(tile, rows.start, columns.start, own, index, least)

    workers.map(search, spans(len(own), n_rows), "neighbours")
    return index, least
