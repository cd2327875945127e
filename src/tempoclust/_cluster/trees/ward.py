"""Ward's tree in linear memory, by merging all reciprocal nearest neighbours in rounds.

Under Ward's criterion a merged cluster is never nearer to a third than both its parts were. So each
such pair is a merge of the true tree, and only clusters that lost their neighbour must look again.
They look first among their few nearest of before: nothing else can be closer than those were.
"""

import numpy as np

from ..._metrics.lanes import load, splat, width
from ..._metrics.neighbors import of_all, of_some, offer
from ..._metrics.packs import aligned, pack, put
from ..._metrics.pointwise import total_gap
from ..._metrics.space import Space
from ..._runtime.jit import kernel
from ..._runtime.parallel import Progress, Workers
from .chain import in_order

#: How many neighbours a cluster remembers.
_REMEMBERED = 12


@kernel
def _fill(x: np.ndarray, y: np.ndarray, out: np.ndarray, top: int, left: int) -> None:
    """Write what merging would add to the squares. A point is a centroid, then 1/size."""
    packs, spare, d = pack(y), aligned(y, 1), y.shape[1] - 1
    for i in range(len(x)):
        for first in range(0, len(y), width(y)):
            at = first * (d + 1)
            lightness = splat(x, x[i, d]) + load(packs, at + d * width(y))
            cost = total_gap(x, i, packs, at, d, False) / lightness
            put(out, top + i, left + first, len(y) - first, cost, spare)


@kernel
def _among(
    points: np.ndarray, rows: np.ndarray, known: np.ndarray, index: np.ndarray, least: np.ndarray
) -> None:
    """Find the nearest to each of `rows` among the `known` clusters, which are sorted."""
    d = points.shape[1] - 1
    for i in range(len(rows)):
        x = points[rows[i]]
        for j in range(known.shape[1]):
            if known[i, j] != rows[i] and (j == 0 or known[i, j] != known[i, j - 1]):
                y, total = points[known[i, j]], 0.0
                for t in range(d):
                    total += (x[t] - y[t]) ** 2
                offer(i, known[i, j], total / (x[d] + y[d]), index, least)


def ward(points: np.ndarray, workers: Workers) -> np.ndarray:
    """Return the tree in scipy's form, with its heights."""
    n, d = points.shape
    # Columns: the two nodes, the cost and the size. Row i makes node n + i.
    merges = np.zeros((n - 1, 4))
    centres, nodes, sizes = _merge_duplicates(np.ascontiguousarray(points + 0.0, float), merges)
    done, points = n - len(nodes), np.c_[centres, 1 / sizes]
    # Each cluster's nearest, the cost to the first, and a floor on the cost to any other.
    near, least = of_all(Space(points, _fill, (), d + 4), _REMEMBERED, workers)
    costs, floors = least[:, 0].copy(), least[:, -1].copy()
    with Progress("Ward merges", n - 1) as progress:
        while len(nodes) > 1:
            workers.check()
            every, partner = np.arange(len(nodes)), near[:, 0]
            a = np.flatnonzero((partner[partner] == every) & (every < partner))
            b = partner[a]
            merges[done : done + len(a)] = np.c_[nodes[a], nodes[b], costs[a], sizes[a] + sizes[b]]
            sizes[a] += sizes[b]
            points[a] += (points[b] - points[a]) * (sizes[b] / sizes[a])[:, None]
            points[a, d], floors[a] = 1 / sizes[a], np.minimum(floors[a], floors[b])
            nodes[a] = n + done + np.arange(len(a))
            done += len(a)

            keep, merged, other = (
                np.ones(len(nodes), bool),
                np.zeros(len(nodes), bool),
                every.copy(),
            )
            keep[b], merged[a], merged[b], other[a] = False, True, True, b
            renamed, lost = np.cumsum(keep) - 1, np.flatnonzero(merged[partner] & keep)
            renamed[b] = renamed[a]
            known = np.sort(renamed[np.c_[near[lost], near[other[lost]]]], axis=1)
            near, stale = renamed[near[keep]], renamed[lost]
            points, sizes, nodes, costs, floors = (
                x[keep] for x in (points, sizes, nodes, costs, floors)
            )
            index, least = np.zeros_like(near[stale]), np.full((len(stale), _REMEMBERED), np.inf)
            _among(points, stale, known, index, least)
            near[stale], costs[stale] = index, least[:, 0]
            unsure = stale[least[:, 0] >= floors[stale] * (1 - 1e-9)]
            floors[stale] = np.minimum(floors[stale], least[:, -1])
            # Ties can leave old neighbours in a cycle, without a pair. Then all look again.
            if len(unsure := unsure if len(a) else every):
                space = Space(points, _fill, (), d + 4)
                near[unsure], least = of_some(space, unsure, _REMEMBERED, workers)
                costs[unsure], floors[unsure] = least[:, 0], least[:, -1]
            progress.reach(done)
    merges[:, 2] = np.sqrt(2 * merges[:, 2])
    return in_order(merges)


def _merge_duplicates(points: np.ndarray, merges: np.ndarray) -> tuple[np.ndarray, ...]:
    """Merge equal rows at height 0, which would otherwise take a round each.

    Returns the distinct rows in order of appearance, and the node and the size of each.
    """
    keys = points.view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    n, nodes, sizes = len(points), first.copy(), np.ones(len(first))
    repeats = np.flatnonzero(first[kind] != np.arange(n))
    for done, row in enumerate(repeats):
        sizes[kind[row]] += 1
        merges[done] = nodes[kind[row]], row, 0, sizes[kind[row]]
        nodes[kind[row]] = n + done
    order = np.argsort(first)
    return points[first[order]], nodes[order], sizes[order]
