"""Lloyd's k-means with greedy k-means++ starts, built for thousands of small fits.

The points are packed into lanes once and shared by all fits. A step moves only the points that
changed cluster between the sums, so that its cost is that of the distances.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import cluster_means
from .._metrics import pairwise
from .._metrics.lanes import load, minimum, splat, store, where_less, width
from .._metrics.packs import pack
from .._metrics.pointwise import squared, total_gap
from .._metrics.space import Space
from .._runtime.jit import inlined, kernel
from .._runtime.parallel import Workers
from .options import MOST_FITTED, Options

#: Coordinates compared in one kernel call: a fraction of a second, so that Ctrl-C is heard.
_CALL_WORK = 2**29
#: A start has settled once its centres move by this share of a column's variance.
_SETTLED = 1e-4
#: A single start on many rows settles on this many, and then takes a few steps on the others.
_SAMPLE, _STEPS = 3000, 6


@dataclass(frozen=True)
class Centroids:
    """A partition around centres. A cluster is empty only if no distinct point was left for it."""

    labels: np.ndarray
    centres: np.ndarray
    inertia: float


@kernel
def _packed(points: np.ndarray) -> np.ndarray:
    return pack(points)


@inlined
def _squared(centres: np.ndarray, c: int, packs: np.ndarray, first: int) -> Any:
    return total_gap(centres, c, packs, first * centres.shape[1], centres.shape[1], False)


@kernel
def _seed(
    points: np.ndarray,
    packs: np.ndarray,
    chances: np.ndarray,
    start: int,
    stop: int,
    least: np.ndarray,
    centres: np.ndarray,
) -> None:
    """Pick centres `start` to `stop`: each the best of several points drawn by squared distance."""
    n, lanes = len(points), width(points)
    trials, costs = np.empty((chances.shape[1], len(least))), np.empty((chances.shape[1], lanes))
    running, rows = np.empty(n), np.empty(chances.shape[1], np.intp)
    for c in range(start, stop):
        total, count = 0.0, len(rows) if c else 1
        for i in range(n):
            total += least[i] if c else 1.0
            running[i] = total
        for j in range(count):
            row, high = 0, n - 1
            while row < high:
                middle = (row + high) // 2
                if running[middle] > chances[c, j] * total:
                    high = middle
                else:
                    row = middle + 1
            rows[j] = row
            store(costs, j * lanes, splat(points, 0))
        # All candidates meet a pack while it is in cache.
        for first in range(0, n, lanes):
            for j in range(count):
                nearer = minimum(_squared(points, rows[j], packs, first), load(least, first))
                store(trials, j * len(least) + first, nearer)
                store(costs, j * lanes, load(costs, j * lanes) + nearer)
        lowest, best = np.inf, 0
        for j in range(count):
            cost = 0.0
            for lane in range(lanes):
                cost += costs[j, lane]
            if cost < lowest * (1 - 1e-9):
                lowest, best = cost, j
        for t in range(points.shape[1]):
            centres[c, t] = points[rows[best], t]
        for i in range(n):
            least[i] = trials[best, i]


@inlined
def _move(
    points: np.ndarray, i: int, to: int, labels: np.ndarray, sums: np.ndarray, sizes: np.ndarray
) -> None:
    # Points start in a spare last cluster.
    was, now = np.uintp(labels[i]), np.uintp(to)
    for t in range(points.shape[1]):
        sums[was, t] -= points[np.uintp(i), t]
        sums[now, t] += points[np.uintp(i), t]
    sizes[was] -= 1
    sizes[now] += 1
    labels[i] = to


@kernel
def _lloyd(
    points: np.ndarray,
    packs: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    least: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    n_steps: int,
    tolerance: float,
) -> bool:
    """Assign the points and move the centres up to `n_steps` times. Tell whether they settled."""
    n, k, lanes = len(points), len(centres), width(points)
    nearest = np.empty(lanes, points.dtype)
    for _ in range(n_steps):
        for first in range(0, n, lanes):
            best, which = _squared(centres, 0, packs, first), splat(points, 0)
            for c in range(1, k):
                distance = _squared(centres, c, packs, first)
                which = where_less(distance, best, splat(points, c), which)
                best = minimum(distance, best)
            store(least, first, best)
            store(nearest, 0, which)
            count, moved = min(lanes, n - first), 0
            for lane in range(count):
                moved += np.int32(nearest[lane]) != labels[np.uintp(first + lane)]
            for lane in range(count if moved else 0):
                if np.int32(nearest[lane]) != labels[first + lane]:
                    _move(points, first + lane, np.int32(nearest[lane]), labels, sums, sizes)
        for c in range(k):
            if sizes[c] == 0:  # it takes the point that fits worst
                worst = 0
                for i in range(n):
                    least[i] *= sizes[labels[i]] > 1
                    worst = i if least[i] > least[worst] else worst
                if least[worst] > tolerance:
                    _move(points, worst, c, labels, sums, sizes)
        shift = 0.0
        for c in range(k):
            for t in range(points.shape[1] if sizes[c] else 0):
                was, centres[c, t] = centres[c, t], sums[c, t] / sizes[c]
                shift += (centres[c, t] - was) ** 2
        if shift <= tolerance:
            return True
    return False


class KMeans:
    """Points made ready for any number of fits.

    `seeding_effort` multiplies the candidates for each starting centre. That makes a start that
    misses a cluster rare, for less than further starts would cost. With 0 there is one candidate.
    """

    def __init__(self, points: np.ndarray, workers: Workers, seeding_effort: int = 1) -> None:
        self._seeding_effort = seeding_effort
        self._workers, self._centre = workers, points.mean(axis=0, dtype=np.float64)
        self._points = np.ascontiguousarray(points - self._centre)
        self._packs = _packed(self._points)
        self._variance = float(np.einsum("ij,ij->", self._points, self._points)) / points.size

    def _room(self) -> np.ndarray:
        least = np.zeros(len(self._points) + 64)  # the last pack is used whole
        least[: len(self._points)] = np.inf
        return least

    def start(self, k: int, rng: np.random.Generator) -> np.ndarray:
        """Return k-means++ centres."""
        chances, least = (
            rng.random((k, max(self._seeding_effort * (2 + int(np.log(k))), 1))),
            self._room(),
        )
        centres = np.zeros((k, self._points.shape[1]))
        step = _CALL_WORK // (chances.shape[1] * self._points.size) + 1
        for first in range(0, k, step):
            self._workers.check()
            _seed(self._points, self._packs, chances, first, min(first + step, k), least, centres)
        return centres + self._centre

    def fit(self, start: np.ndarray, max_iter: int = 300, to_the_end: bool = False) -> Centroids:
        """Run from given centres until they have settled, or `to_the_end`, when no point moves."""
        points, centres, k = self._points, start - self._centre, len(start)
        labels, least = np.full(len(points), k, np.int32), self._room()
        sums, sizes = np.zeros((k + 1, points.shape[1])), np.zeros(k + 1, np.intp)
        tolerance = self._variance * (1e-24 if to_the_end else _SETTLED)
        step = _CALL_WORK // (k * points.size) + 1
        for done in range(0, max_iter, step):
            self._workers.check()
            state = centres, labels, least, sums, sizes
            if _lloyd(points, self._packs, *state, min(step, max_iter - done), tolerance):
                break
        return Centroids(labels, centres + self._centre, float(least[: len(points)].sum()))

    def best(self, k: int, n_init: int, rng: np.random.Generator, max_iter: int = 300) -> Centroids:
        """Return the best of several starts."""
        if n_init == 1:
            return self.fit(self.start(k, rng), max_iter)

        def attempt(seed: np.random.Generator) -> tuple[float, np.ndarray]:
            found = self.fit(self.start(k, seed), max_iter)
            return found.inertia, found.centres

        inertias, centres = zip(
            *self._workers.map(attempt, rng.spawn(n_init), "k-means"), strict=True
        )
        # The first of those that tie, so that rounding does not choose.
        winner = int(np.argmax(np.array(inertias) <= min(inertias) * (1 + 1e-9)))
        return self.fit(centres[winner], max_iter, to_the_end=True)


def partitions(
    space: Space, ks: Sequence[int], options: Options, rng: np.random.Generator, workers: Workers
) -> list[np.ndarray]:
    """Return labels for each k."""
    points, effort = space.points, options.seeding_effort
    if options.n_init > 1 or len(points) <= 2 * _SAMPLE:
        means = KMeans(points, workers, effort)
        return [means.best(k, options.n_init, rng).labels for k in ks]
    rough = KMeans(points[rng.choice(len(points), _SAMPLE, replace=False)], workers, effort)
    starts = [rough.best(k, 1, rng).centres for k in ks]
    if len(points) <= MOST_FITTED:
        means = KMeans(points, workers)
        return [means.fit(start, _STEPS).labels for start in starts]
    means = KMeans(points[rng.choice(len(points), MOST_FITTED, replace=False)], workers)
    centres = [means.fit(start, _STEPS).centres.astype(points.dtype) for start in starts]
    return list(pairwise.nearest_of_each(squared(points), centres, workers)[0])


def label_all(
    part: Space, whole: Space, k: int, options: Options, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """Give every point the nearest centre of a part."""
    # Plain starts and a short run vary more between resamples, which shakes off the scattered rows
    # that would otherwise cling to a tight cluster.
    centres = KMeans(part.points, workers, seeding_effort=0).best(k, 1, rng, max_iter=15).centres
    return pairwise.nearest(whole, centres.astype(part.points.dtype), workers)[0]


def refine(
    points: np.ndarray, labels: np.ndarray, k: int, max_iter: int, workers: Workers
) -> Centroids:
    """Run k-means from the centroids of a partition, until no point moves."""
    return KMeans(points, workers).fit(cluster_means(points, labels, k), max_iter, to_the_end=True)
