"""k-means under DTW or the Fréchet distance, with centres averaged along the couplings."""

import numpy as np

from .._metrics import elastic, pairwise
from .._metrics.space import Space
from .._parallel import Workers
from .kmeans import Means


def start(space: Space, k: int, rng: np.random.Generator, workers: Workers) -> np.ndarray:
    """Return greedy k-means++ centres."""
    picked, least = [], np.ones(len(space))
    for c in range(k):
        chances = least / least.sum() if least.any() else None
        rows = rng.choice(len(space), 2 + int(np.log(k)) if c else 1, p=chances)
        squares = np.array([_assign(space, space.points[[row]], workers)[1] for row in rows])
        squares = np.minimum(squares, least) if c else squares
        best = squares.sum(axis=1).argmin()
        picked.append(rows[best])
        least = squares[best]
    return space.points[picked]


def _assign(space: Space, centres: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    labels, distances = pairwise.nearest(space, centres, workers)
    return labels, np.square(distances / space.scale)


def fit(space: Space, centres: np.ndarray, max_iter: int, workers: Workers) -> Means:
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
            best = Means(labels, centres, inertia)
        if idle == 3:
            break
        centres = elastic.averages(space, centres, labels, workers)
    assert best is not None
    return best


def best(
    space: Space, k: int, n_init: int, max_iter: int, rng: np.random.Generator, workers: Workers
) -> Means:
    """Return the best of several starts."""
    inner = workers.serial() if n_init > 1 else workers

    def attempt(seed: np.random.Generator) -> Means:
        return fit(space, start(space, k, seed, inner), max_iter, inner)

    return min(workers.map(attempt, rng.spawn(n_init), "starts"), key=lambda found: found.inertia)
