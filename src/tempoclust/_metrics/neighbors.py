"""Exact nearest neighbours under any metric. Of those that tie, the first rows win."""

import math

import numpy as np

from .._runtime.jit import inlined, kernel
from .._runtime.memory import require_few_rows
from .._runtime.parallel import Progress, Workers, spans
from .pairwise import TASK_WORK, strips, tile_columns
from .space import Space

#: Up to this many columns, a k-d tree is faster than measuring every pair.
_TREE_COLUMNS = 6


@inlined
def offer(row: int, other: int, distance: float, index: np.ndarray, least: np.ndarray) -> None:
    """Put `other` in its place among the neighbours of `row`, if it has one."""
    last = place = index.shape[1] - 1
    while place >= 0 and (
        distance < least[row, place]
        or (distance == least[row, place] and other < index[row, place])
    ):
        if place < last:
            index[row, place + 1], least[row, place + 1] = index[row, place], least[row, place]
        index[row, place], least[row, place] = other, distance
        place -= 1


@kernel
def _keep_nearest(
    tile: np.ndarray,
    top: int,
    left: int,
    own: np.ndarray,
    mutual: bool,
    index: np.ndarray,
    least: np.ndarray,
) -> None:
    """Offer each distance to its row's neighbours, and if `mutual` to its column's too."""
    last, bars = index.shape[1] - 1, np.empty(tile.shape[1], least.dtype)
    for j in range(len(bars)):
        bars[j] = least[left + j, last] if mutual else -1
    for i in range(len(tile)):
        row = top + i
        for start in range(0, tile.shape[1], 64):
            stop = min(start + 64, tile.shape[1])
            # Nearly every stretch holds nothing closer, which a vectorised count shows at once.
            bar, closer = least[row, last], 0
            for j in range(np.uintp(start), np.uintp(stop)):
                closer += (tile[i, j] <= bar) | (tile[i, j] <= bars[j])
            for j in range(np.uintp(start), np.uintp(stop if closer else start)):
                other = left + np.intp(j)
                if tile[i, j] <= bar and other != own[row]:
                    offer(row, other, tile[i, j], index, least)
                    bar = least[row, last]
                if tile[i, j] <= bars[j]:
                    offer(other, row, tile[i, j], index, least)
                    bars[j] = least[other, last]


def _empty(space: Space, n: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((n, count), np.intp), np.full((n, count), np.inf, space.points.dtype)


def of_some(
    space: Space, rows: np.ndarray, count: int, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and distances of the `count` nearest others of `rows`, nearest first."""
    n, points, (index, least) = len(space), space.points, _empty(space, len(rows), count)
    n_rows = min(max(8 * TASK_WORK // (n * space.work), 1), 256)
    blocks = spans(n, tile_columns(space, max(min(n_rows, len(rows)), 1)))

    def search(part: slice) -> None:
        queries = points[rows[part]]
        for columns in blocks:
            tile = space.between(queries, points[columns])
            _keep_nearest(tile, part.start, columns.start, rows, False, index, least)

    workers.map(search, spans(len(rows), n_rows), "neighbours")
    return index, least


def of_all(space: Space, count: int, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """Do as `of_some` for all points, measuring each pair once."""
    require_few_rows(len(space), "Exact neighbours", "Keep the genes that change")
    n, points, (index, least) = len(space), space.points, _empty(space, len(space), count)
    side = min(math.isqrt(TASK_WORK // space.work), n // (8 * workers.count), 2048)
    blocks, every = spans(n, 64 * max(side // 64, 1)), np.arange(n)

    def search(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        for left in range(columns.start, columns.stop, step := tile_columns(space, 256)):
            others = points[left : min(left + step, columns.stop)]
            for some in strips(space, rows, 256):
                workers.check()
                tile = space.between(points[some], others)
                _keep_nearest(tile, some.start, left, every, rows != columns, index, least)

    # As in a tournament, a block meets one other in each round, so no two threads share a row.
    with Progress("neighbours", len(blocks)) as progress:
        for done in range(len(blocks)):
            pairs = [
                (a, blocks[j]) for i, a in enumerate(blocks) if i <= (j := (done - i) % len(blocks))
            ]
            workers.map(search, pairs, "neighbours")
            progress.reach(done + 1)
    return index, least


def of_vectors(space: Space, count: int, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """Do as `of_all`, for a metric that grows with the Euclidean distance between its points."""
    points = space.points
    if points.shape[1] > _TREE_COLUMNS or len(space) < max(5000, 50 * count):
        return of_all(space, count, workers)
    from scipy.spatial import KDTree

    tree, (index, least) = KDTree(points, 32), _empty(space, len(space), count)
    origin, tied = np.zeros_like(points[:1]), np.zeros(len(space), bool)

    def search(part: slice) -> None:
        rows = tree.indices[part]  # in the tree's order, which is kinder to the cache
        reach, found = tree.query(points[rows], count + 2)
        # The tree breaks ties by its own order, and may not even put a point itself first.
        tied[rows] = (np.diff(reach) <= 1e-6 * reach[:, 1:])[:, [0, -1]].any(axis=1)
        index[rows] = found[:, 1:-1]
        gaps = (points[index[rows]] - points[rows, None]).reshape(-1, points.shape[1])
        least[rows] = space.between(origin, gaps).reshape(-1, count)

    workers.map(search, spans(len(space), 2**15 // count + 1), "neighbours")
    if tied.mean() > 0.5:
        return of_all(space, count, workers)
    index[tied], least[tied] = of_some(space, np.flatnonzero(tied), count, workers)
    return index, least
