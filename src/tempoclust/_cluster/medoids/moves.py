"""The cost of every move that PAM could make, kept up to date as the medoids change.

Each cost is a sum over rows, in which a row's term depends only on its two nearest medoids
(Schubert and Rousseeuw 2019). A move changes those for few rows, so the sums are corrected for
those rows alone: a whole run reads the matrix a few times over, rather than once for each move.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._runtime.jit import inlined, kernel
from ..._runtime.parallel import Workers, spans

#: The sums are taken afresh once the cost has fallen this far, before their rounding shows.
_REFRESH = 100


class Nearest(NamedTuple):
    """For each row: its nearest medoid, the distance to it, and the distance to the next."""

    medoid: np.ndarray
    first: np.ndarray
    second: np.ndarray


@inlined
def _least(a: float, b: float) -> float:
    # Unlike min, this is one instruction and passes on a NaN in `a`.
    return b if b < a else a


@inlined
def _terms(d: float, row: tuple[float, ...]) -> tuple[float, float, float]:
    """Return a row's change to `adding`, and its old and new part of `removing`."""
    weight, old_first, old_second, first, second = row
    was, now = _least(d, old_first), _least(d, first)
    return (
        weight * (now - was),
        weight * (_least(d, old_second) - was),
        weight * (_least(d, second) - now),
    )


@inlined
def _row(changes: np.ndarray, i: int, counts: bool) -> tuple[float, ...]:
    return changes[0, i] * counts, changes[1, i], changes[2, i], changes[3, i], changes[4, i]


@kernel
def _correct(
    matrix: np.ndarray,
    rows: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    changes: np.ndarray,
    start: int,
    stop: int,
    adding: np.ndarray,
    removing: np.ndarray,
) -> None:
    """Correct columns `start` to `stop` for `rows`, sorted by their `old` and `new` medoid."""
    added, spare = adding[start:stop], np.zeros(stop - start)
    i = 0
    while i < len(rows):
        # Four rows with the same medoids go at once, so that the sums are read and written a
        # quarter as often. Where there are fewer, the last repeats without weight.
        last = i
        while last < min(i + 3, len(rows) - 1) and (old[last + 1], new[last + 1]) == (
            old[i],
            new[i],
        ):
            last += 1
        j, k = min(i + 1, last), min(i + 2, last)
        d0, r0 = matrix[rows[i], start:stop], _row(changes, i, True)
        d1, r1 = matrix[rows[j], start:stop], _row(changes, j, j > i)
        d2, r2 = matrix[rows[k], start:stop], _row(changes, k, k > j)
        d3, r3 = matrix[rows[last], start:stop], _row(changes, last, last > k)
        if len(removing) == 0:
            for c in range(len(added)):
                t0, t1 = _terms(d0[c], r0), _terms(d1[c], r1)
                t2, t3 = _terms(d2[c], r2), _terms(d3[c], r3)
                added[c] += (t0[0] + t1[0]) + (t2[0] + t3[0])
        else:
            # The loop is vectorised only if the arrays that it writes do not overlap.
            stays = old[i] == new[i]
            source = removing[old[i], start:stop]
            target = spare if stays else removing[new[i], start:stop]
            for c in range(len(added)):
                t0, t1 = _terms(d0[c], r0), _terms(d1[c], r1)
                t2, t3 = _terms(d2[c], r2), _terms(d3[c], r3)
                added[c] += (t0[0] + t1[0]) + (t2[0] + t3[0])
                gained = (t0[2] + t1[2]) + (t2[2] + t3[2])
                source[c] += stays * gained - ((t0[1] + t1[1]) + (t2[1] + t3[1]))
                target[c] += gained
        i = last + 1


class Moves:
    """The cost of the partition after each possible move.

    ``adding[c]`` is the cost once row c of the matrix is a medoid too. ``removing[m, c]`` is what
    it then costs more to drop medoid m. BUILD has no use for that, and passes ``k=0``.
    """

    def __init__(
        self, matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, k: int, workers: Workers
    ) -> None:
        self._matrix, self._rows, self._weights, self._workers = matrix, rows, weights, workers
        self.adding, self.removing = np.empty(len(matrix)), np.empty((k, len(matrix)))
        self._clear(np.inf)

    def _clear(self, cost: float) -> None:
        n = len(self._rows)
        self.adding[:], self.removing[:] = 0, 0
        # Distances of 0 are the state whose sums are all 0.
        self._state, self._fresh_at = Nearest(np.zeros(n, np.intp), np.zeros(n), np.zeros(n)), cost

    def follow(self, new: Nearest, cost: float) -> None:
        """Bring the sums up to date with the medoids, whose partition has the given cost."""
        if cost * _REFRESH < self._fresh_at:
            self._clear(cost)
        old, self._state = self._state, new
        changed = np.flatnonzero(
            (old.medoid != new.medoid) | (old.first != new.first) | (old.second != new.second)
        )
        changed = changed[np.lexsort((new.medoid[changed], old.medoid[changed]))]
        who = self._rows[changed], old.medoid[changed], new.medoid[changed]
        changes = np.array([part[changed] for part in (self._weights, *old[1:], *new[1:])])

        def correct(part: slice) -> None:
            _correct(self._matrix, *who, changes, part.start, part.stop, self.adding, self.removing)

        # Threads share out the columns, so each sum adds in the same order for any n_jobs.
        n = len(self.adding)
        work = len(changed) * n
        parts = 1 if work < 2**18 else self._workers.count * (1 + work // 2**28)
        self._workers.map(correct, spans(n, math.ceil(n / parts)), "PAM")
