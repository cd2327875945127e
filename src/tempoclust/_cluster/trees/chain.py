"""Agglomeration of a distance matrix by the nearest-neighbour chain (Müllner 2011).

Ties fall as in scipy, whose own version holds the interpreter lock and cannot be interrupted.
"""

from typing import Literal, get_args

import numpy as np

from ..._runtime.jit import kernel
from ..._runtime.parallel import Progress, Workers

Linkage = Literal["ward", "average", "complete", "single"]
LINKAGES = get_args(Linkage)
_WARD, _AVERAGE, _COMPLETE = range(3)


@kernel
def _merge(
    matrix: np.ndarray,
    rule: int,
    start: int,
    stop: int,
    active: np.ndarray,
    sizes: np.ndarray,
    nodes: np.ndarray,
    chain: np.ndarray,
    length: int,
    merges: np.ndarray,
) -> int:
    """Make merges `start` to `stop`, and return the length of the chain."""
    n = len(matrix)
    for step in range(start, stop):
        count = n - step
        if length == 0:
            chain[0], length = active[0], 1
        while True:
            x = chain[length - 1]
            y = chain[length - 2] if length > 1 else x
            row, least = matrix[x], matrix[x, y]  # the diagonal is infinite
            for place in range(count):
                if row[active[place]] < least:
                    y, least = np.intp(active[place]), row[active[place]]
            if length > 1 and y == chain[length - 2]:
                break
            chain[length] = y
            length += 1
        length -= 2
        x, y = min(x, y), max(x, y)
        a, b, gone, kept, left = sizes[x], sizes[y], matrix[x], matrix[y], 0
        merges[step, 0], merges[step, 1] = nodes[x], nodes[y]
        merges[step, 2], merges[step, 3] = least, a + b
        sizes[y], nodes[y] = a + b, n + step
        for place in range(count):
            i = active[place]
            active[left] = i
            left += np.intp(i) != x
            if rule == _AVERAGE:
                kept[i] = (a * gone[i] + b * kept[i]) / (a + b)
            elif rule == _WARD:
                squares = (a + sizes[i]) * gone[i] ** 2 + (b + sizes[i]) * kept[i] ** 2
                kept[i] = np.sqrt((squares - sizes[i] * least**2) / (a + b + sizes[i]))
            else:
                kept[i] = max(gone[i], kept[i]) if rule == _COMPLETE else min(gone[i], kept[i])
            matrix[i, y] = kept[i]
        kept[y] = np.inf
    return length


def in_order(merges: np.ndarray) -> np.ndarray:
    """Sort merges by height, where row i made node n + i, into scipy's form."""
    n, heights = len(merges) + 1, merges[:, 2].copy()
    children = merges[:, :2].astype(np.intp)
    # Rounding must not put a merge below one of its parts.
    while (heights < (floor := np.r_[np.zeros(n), heights][children].max(axis=1))).any():
        heights = np.maximum(heights, floor)
    order = np.argsort(heights, kind="stable")
    renamed = np.r_[np.arange(n), n + np.argsort(order)]
    return np.c_[np.sort(renamed[children[order]], axis=1), heights[order], merges[order, 3]]


def agglomerate(matrix: np.ndarray, linkage: str, workers: Workers) -> np.ndarray:
    """Return the tree of a square matrix of finite distances, which is overwritten."""
    n, length = len(matrix), 0
    np.fill_diagonal(matrix, np.inf)
    merges, step = np.empty((n - 1, 4)), 2**24 // n + 1
    state = np.arange(n, dtype=np.uintp), np.ones(n), np.arange(n), np.empty(n, np.intp)
    with Progress("merges", n - 1) as progress:
        for start in range(0, n - 1, step):
            workers.check()
            stop = min(start + step, n - 1)
            length = _merge(matrix, LINKAGES.index(linkage), start, stop, *state, length, merges)
            progress.reach(stop)
    return in_order(merges)
