"""Fuzzy c-means."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._arrays import compacted
from .._metrics.pointwise import squared
from .._metrics.space import Space
from .._runtime.parallel import Progress, Workers, spans
from .kmeans import Centroids, KMeans
from .options import Options

#: The defaults: the most steps, and the change of the memberships at which to stop.
MAX_ITER, TOLERANCE = 300, 1e-3


@dataclass(frozen=True)
class Memberships:
    """Clusters × points memberships, and the centres from which they follow."""

    memberships: np.ndarray
    centres: np.ndarray
    objective: float
    n_iter: int


def fuzzifier(n: int, d: int) -> float:
    """Return the m at which noise of this size has no clusters (Schwämmle and Jensen 2010)."""
    return float(
        1 + (1418 / n + 22.05) / d**2 + (12.33 / n + 0.243) * d ** (-0.0406 * np.log(n) - 0.1134)
    )


def c_means(
    points: np.ndarray, centres: np.ndarray, m: float, max_iter: int, tol: float, workers: Workers
) -> Memberships:
    """Alternate memberships and centres, until the memberships change by less than `tol`."""
    space = squared(points.astype(np.float64, copy=False))
    blocks = spans(len(points), 2**15 // len(centres) + 1)  # each stays in cache
    shares = [np.zeros((len(centres), block.stop - block.start)) for block in blocks]

    def step(i: int) -> tuple[np.ndarray, np.ndarray, float, float]:
        some = space.points[blocks[i]]
        squares = np.maximum(space.between(centres, some), 1e-300)
        nearness = squares.min(axis=0) / squares
        powers = np.exp(np.log(nearness) / (m - 1))
        total = powers.sum(axis=0)
        new = np.divide(powers, total, out=powers)
        change, shares[i] = new - shares[i], new
        # uᵐ without a second power: u^(m − 1) is the nearness over total^(m − 1).
        weights = new * nearness * total ** (1 - m)
        sums = (np.einsum("ij,ij->", a, b) for a, b in ((change, change), (weights, squares)))
        return weights @ some, weights.sum(axis=1), *sums

    with Progress("c-means", max_iter) as progress:
        for done in range(1, max_iter + 1):
            parts = zip(*workers.map(step, range(len(blocks)), "c-means"), strict=True)
            sums, totals, change, objective = (np.sum(part, axis=0) for part in parts)
            if done == max_iter or np.sqrt(change) < tol:
                break
            centres = np.where(
                totals[:, None] > 0, sums / np.maximum(totals, 1e-300)[:, None], centres
            )
            progress.reach(done)
    return Memberships(np.hstack(shares), centres, float(objective), done)


def rough_starts(
    points: np.ndarray, k: int, count: int, rng: np.random.Generator, workers: Workers
) -> list[Centroids]:
    """Return starts that a few steps of k-means have brought close."""
    means = KMeans(points, workers, seeding_effort=4)
    return [means.fit(means.start(k, rng), 5) for _ in range(count)]


def centres_of(points: np.ndarray, memberships: np.ndarray, m: float) -> np.ndarray:
    """Return the centres that follow from points × clusters memberships."""
    weights = (memberships / memberships.sum(axis=1, keepdims=True)).T ** m
    return weights @ points / weights.sum(axis=1, keepdims=True)


def best_c_means(
    points: np.ndarray,
    starts: list[np.ndarray],
    m: float,
    max_iter: int,
    tol: float,
    workers: Workers,
) -> Memberships:
    """Return the best fit from several sets of centres; of those that nearly tie, the first."""
    fits = (c_means(points, start, m, max_iter, tol, workers) for start in starts)
    return min(fits, key=lambda fit: float(f"{fit.objective:.8g}"))


def partitions(
    space: Space, ks: Sequence[int], options: Options, rng: np.random.Generator, workers: Workers
) -> list[np.ndarray]:
    """Return the cluster of highest membership, for each k."""
    points, m, found = space.points, fuzzifier(*space.points.shape), []
    for k in ks:
        starts = [one.centres for one in rough_starts(points, k, options.n_init, rng, workers)]
        fit = best_c_means(points, starts, m, MAX_ITER, TOLERANCE, workers)
        found.append(compacted(fit.memberships.argmax(axis=0)))
    return found
