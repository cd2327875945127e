"""Exact PAM (Kaufman and Rousseeuw 1990): BUILD, then the best swap until none improves.

Ties fall as in R's `cluster::pam`: BUILD takes the last row, SWAP and assignment the first.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ..._metrics.pairwise import closest
from ..._runtime.parallel import Progress, Workers
from .moves import Moves, Nearest

#: Costs this close, relatively, tie. It is above the rounding that the sums gather.
_TIE = 1e-11


@dataclass(frozen=True)
class Medoids:
    """A partition around medoids."""

    #: Ascending positions. Fewer than asked for if those already leave no distance.
    medoids: np.ndarray
    #: For each row, which of the medoids is its own, and how far away that is.
    labels: np.ndarray
    distances: np.ndarray

    def __post_init__(self) -> None:
        self.labels[self.medoids] = np.arange(len(self.medoids))

    def cost(self, weights: np.ndarray) -> float:
        """Return the weighted sum of the distances to the medoids."""
        return float((weights * self.distances).sum())


def pam(
    matrix: np.ndarray,
    k: int,
    weights: np.ndarray,
    workers: Workers,
    rows: np.ndarray | None = None,
) -> Medoids:
    """Partition the items of a symmetric distance matrix, or only those at `rows`.

    `weights` and the result count positions within `rows`. Entries outside `rows` may be NaN.
    """
    rows = np.arange(len(matrix)) if rows is None else rows
    with Progress("PAM moves") as progress:
        medoids = _build(matrix, rows, weights, k, workers, progress)
        if len(medoids) == k > 1:
            _swap(matrix, rows, weights, medoids, workers, progress)
    medoids.sort()
    labels, distances = closest(matrix[rows[medoids]][:, rows])
    return Medoids(medoids, labels, distances.astype(np.float64))


def _build(
    matrix: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    k: int,
    workers: Workers,
    progress: Progress,
) -> np.ndarray:
    moves = Moves(matrix, rows, weights, 0, workers)
    medoids: list[int] = []
    unused, first, cost = np.zeros(len(rows), np.intp), np.full(len(rows), np.inf), np.inf
    while len(medoids) < k and cost > 0:
        moves.follow(Nearest(unused, first, first), cost)
        costs = moves.adding[rows]
        if not np.isfinite(costs).all():
            raise ValueError(
                "Some distances are NaN or infinite. Leave their rows out with mask_obs."
            )
        best = costs.min()
        medoids.append(np.flatnonzero(costs <= best + _TIE * (cost if medoids else abs(best)))[-1])
        first = np.minimum(first, matrix[rows[medoids[-1]], rows])
        cost = (weights * first).sum()
        progress.reach(len(medoids))
    return np.array(medoids)


def _two_nearest(to_medoids: np.ndarray) -> Nearest:
    """Find the two least of each row of a rows × medoids matrix."""
    own = np.arange(len(to_medoids)), to_medoids.argmin(axis=1)
    first = to_medoids[own]
    to_medoids[own] = np.inf
    second = to_medoids[own[0], to_medoids.argmin(axis=1)]
    to_medoids[own] = first
    return Nearest(own[1], first, second)


def _swap(
    matrix: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    medoids: np.ndarray,
    workers: Workers,
    progress: Progress,
) -> None:
    moves = Moves(matrix, rows, weights, len(medoids), workers)
    to_medoids = np.array(matrix[rows[medoids]][:, rows].T, np.float64, order="C")
    state = _two_nearest(to_medoids)
    cost = (weights * state.first).sum()
    for done in itertools.count(len(medoids)):
        progress.reach(done)
        moves.follow(state, cost)
        costs = (moves.adding + moves.removing.min(axis=0))[rows]
        costs[medoids] = np.inf
        bar = costs.min() + _TIE * cost
        if not bar < cost:
            return
        row = np.argmax(costs <= bar)
        tied = np.flatnonzero(moves.adding[rows[row]] + moves.removing[:, rows[row]] <= bar)
        slot = tied[medoids[tied].argmin()]
        to_medoids[:, slot] = matrix[rows[row], rows]
        state = _two_nearest(to_medoids)
        # The cost itself has the last word, so that rounding in the sums can never cause a cycle.
        cost, before = (weights * state.first).sum(), cost
        if not cost < before:
            return
        medoids[slot] = row
