"""k-means under DTW or the Fréchet distance, with centres averaged along the couplings."""

import numpy as np

from .._arrays import cluster_means
from .._metrics import elastic, pairwise
from .._metrics.space import Space
from .._runtime.parallel import Workers
from .kmeans import Centroids

#: Every start gets this many steps, and the best two run on.
_TRIAL = 4


def start(space: Space, k: int, rng: np.random.Generator, workers: Workers) -> np.ndarray:
    """Return greedy k-means++ centres."""
    picked, least = [], np.ones(len(space))
    for c in range(k):
        chances = least / least.sum() if least.any() else None
        rows = rng.choice(len(space), 2 + int(np.log(k)) if c else 1, p=chances)
        workers.check()
        squares = np.square(space.between(space.points[rows], space.points) / space.scale)
        squares = np.minimum(squares, least) if c else squares
        best = squares.sum(axis=1).argmin()
        picked.append(rows[best])
        least = squares[best]
    return space.points[picked]


def _assign(space: Space, centres: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    labels, distances = pairwise.nearest(space, centres, workers)
    return labels, np.square(distances / space.scale)


def fit(space: Space, centres: np.ndarray, max_iter: int, workers: Workers) -> Centroids:
    """Alternate assigning and averaging, and return the best partition that it passes.

    Only for squared costs is an average sure to lower the objective.
    """
    k, best, idle = len(centres), None, 0
    for _ in range(max_iter):
        labels, squares = _assign(space, centres, workers)
        while (sizes := np.bincount(labels, minlength=k)).min() == 0 and squares.any():
            centres = centres.copy()
            centres[sizes.argmin()] = space.points[squares.argmax()]
            labels, squares = _assign(space, centres, workers)
        inertia = float(squares.sum())
        idle = 0 if best is None or inertia < best.inertia * (1 - 1e-5) else idle + 1
        if best is None or inertia < best.inertia:
            best = Centroids(labels, centres, inertia)
        if idle == 3:
            break
        centres = elastic.averages(space, centres, labels, workers)
    assert best is not None
    return best


def best(
    space: Space, k: int, n_init: int, max_iter: int, rng: np.random.Generator, workers: Workers
) -> Centroids:
    """Return the best of several starts."""
    inner = workers.serial()

    def trial(job: tuple[int, np.random.Generator]) -> Centroids:
        centres = start(space, k, job[1], inner)
        # A centre that starts as one gene keeps that gene's noise as kinks, and one that starts as
        # a plain mean may have lost a shifting peak. Starts take turns.
        for _ in range(0 if job[0] % 2 else 2):
            labels = _assign(space, centres, inner)[0]
            filled = np.bincount(labels, minlength=k) > 0
            centres[filled] = cluster_means(space.points, labels, k)[filled]
        return fit(space, centres, min(max_iter, _TRIAL), inner)

    def finish(found: Centroids) -> Centroids:
        return fit(space, found.centres, max(max_iter - _TRIAL, 1), inner)

    trials = workers.map(trial, list(enumerate(rng.spawn(n_init))), "starts")
    trials.sort(key=lambda found: found.inertia)
    return min(workers.map(finish, trials[:2], "k-means"), key=lambda found: found.inertia)
