"""Ward's tree in linear memory, by merging all reciprocal nearest neighbours in rounds.

Under Ward's criterion a merged cluster is never nearer to a third than both its parts were. So each
such pair is a merge of the true tree, and only clusters that lost their neighbour must look again.
"""

import numpy as np

from .._jit import kernel
from .._metrics import pairwise
from .._metrics.lanes import load, splat, width
from .._metrics.packs import aligned, pack, put
from .._metrics.pointwise import total_gap
from .._metrics.space import Space
from .._parallel import Progress, Workers
from .chain import in_order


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


def ward(points: np.ndarray, workers: Workers) -> np.ndarray:
    """Return the tree in scipy's form, with its heights."""
    n = len(points)
    # Columns: the two nodes, the cost and the size. Row i makes node n + i.
    merges, centres = np.zeros((n - 1, 4)), np.ascontiguousarray(points + 0.0, np.float64)
    centres, nodes, sizes = _merge_duplicates(centres, merges)
    done = n - len(nodes)
    costs, partner = np.zeros(len(nodes)), np.zeros(len(nodes), np.intp)
    stale = np.arange(len(nodes))
    with Progress("Ward merges", n - 1) as progress:
        while len(nodes) > 1:
            space = Space(np.c_[centres, 1 / sizes], _fill, (), centres.shape[1] + 4)
            index, least = pairwise.neighbors(space, 1, workers, stale)
            partner[stale], costs[stale] = index[:, 0], least[:, 0]
            every = np.arange(len(nodes))
            a = np.flatnonzero((partner[partner] == every) & (every < partner))
            b = partner[a]
            merges[done : done + len(a)] = np.c_[nodes[a], nodes[b], costs[a], sizes[a] + sizes[b]]
            sizes[a] += sizes[b]
            centres[a] += (centres[b] - centres[a]) * (sizes[b] / sizes[a])[:, None]
            nodes[a] = n + done + np.arange(len(a))
            done += len(a)

            keep, changed = np.ones(len(nodes), bool), np.zeros(len(nodes), bool)
            keep[b], changed[a], changed[b] = False, True, True
            # Ties can leave old neighbours in a cycle, without a pair. Then all look again.
            stale = np.flatnonzero(changed[partner][keep]) if len(a) else every
            partner = (np.cumsum(keep) - 1)[partner][keep]
            centres, sizes, nodes, costs = (x[keep] for x in (centres, sizes, nodes, costs))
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
