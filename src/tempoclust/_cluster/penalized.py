"""Penalised, weighted k-means (after Tseng 2007).

It minimises Σ w·‖x − centre‖² over the clustered points, plus λ for each scattered one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._arrays import cluster_means, compacted
from .._metrics.pairwise import nearest
from .._metrics.pointwise import squared
from .._metrics.space import Space
from .._runtime.parallel import Workers
from .kmeans import KMeans
from .options import Options
from .sampling import draw

#: The most that λ is estimated at, as a share of the variance. For z-scores that is r = 0.7.
_HIGHEST = 0.6
#: Starts are sought among this many points.
_SAMPLE = 5000


@dataclass(frozen=True)
class Penalized:
    """A partition in which −1 is scattered."""

    codes: np.ndarray
    centres: np.ndarray
    #: The objective after each step.
    objective: np.ndarray


def variance(points: np.ndarray) -> float:
    """Return the mean squared distance to the mean, the unit in which λ is stated."""
    return float(points.var(axis=0, dtype=np.float64).sum())


def prior_weights(
    points: np.ndarray, preferred: np.ndarray, taboo: np.ndarray, strength: float
) -> np.ndarray:
    """Return weights from 1/strength at a preferred pattern to strength at a taboo one."""
    space, unit = squared(points), variance(points) or 1

    def nearness(patterns: np.ndarray) -> np.ndarray:
        least = space.between(patterns, space.points).min(axis=0, initial=np.inf)
        return np.exp(-np.square(least / unit, dtype=np.float64))

    return strength ** (nearness(taboo) - nearness(preferred))


class PenalizedKMeans:
    """Points made ready for any number of fits."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, workers: Workers) -> None:
        self._space, self._weights, self._workers = squared(points), weights, workers
        self._points = self._space.points

    def _nearest(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, squares = nearest(self._space, centres, self._workers.serial())
        return labels, squares * self._weights

    def start(self, k: int, lam: float, rng: np.random.Generator) -> np.ndarray:
        """Pick in turn the centre that saves most, among those of many small clusters.

        k-means++ would pick the scattered points, since they are far from everything.
        """
        some = draw(rng, len(self._points), _SAMPLE / len(self._points), 3 * k)
        points, means = self._points[some], KMeans(self._points[some], self._workers)
        candidates = means.fit(means.start(min(3 * k + 10, len(some)), rng), 10).centres
        candidates = candidates.astype(points.dtype)
        costs = self._space.between(candidates, points) * self._weights[some]
        paid = np.full(len(some), lam)
        picked: list[int] = []
        for _ in range(k):
            savings = np.maximum(paid - costs, 0).sum(axis=1)
            savings[picked] = -1
            picked.append(int(np.argmax(savings >= savings.max() * (1 - 1e-9))))
            paid = np.minimum(paid, costs[picked[-1]])
        return candidates[picked]

    def fit(self, centres: np.ndarray, lam: float, max_iter: int = 100) -> Penalized:
        """Alternate between assigning and averaging. Neither step can raise the objective."""
        centres, k, before, objective = centres.copy(), len(centres), np.empty(0), []
        for _ in range(max_iter):
            labels, costs = self._nearest(centres)
            codes = np.where(costs > lam, -1, labels)
            objective.append(np.minimum(costs, lam).sum())
            if np.array_equal(before, codes):
                break
            before, weights = codes, self._weights * (codes >= 0)
            filled = np.bincount(labels, weights, k) > 0
            centres[filled] = cluster_means(self._points, labels, k, weights)[filled]
            # An empty cluster takes a point that fits badly, which then costs nothing.
            if not filled.all() and costs.max() > 1e-12 * lam:
                centres[filled.argmin()] = self._points[costs.argmax()]
                before = np.empty(0)  # so the next step cannot pass for the last
        return Penalized(codes, centres, np.array(objective))

    def estimate(self, k: int, rng: np.random.Generator) -> float:
        """Return a λ that 99.5% of a cluster's members stay under, were their scatter Gaussian."""
        lam = highest = _HIGHEST * variance(self._points)
        spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(self._points.T, ddof=0)))
        df = max(int((spectrum > 1e-9 * spectrum[-1]).sum()), 1)
        reach = special.chdtri(df, 0.005) / special.chdtri(df, 0.5)
        for _ in range(3):
            _, costs = self._nearest(self.fit(self.start(k, lam, rng), lam, 10).centres)
            lam = float(np.clip(reach * np.median(costs[costs <= lam]), 1e-6 * highest, highest))
        return lam

    def best(self, k: int, lam: float, n_init: int, rng: np.random.Generator) -> Penalized:
        """Return the best of several starts."""
        fits = self._workers.map(
            lambda seed: self.fit(self.start(k, lam, seed), lam), rng.spawn(n_init), "starts"
        )
        least = min(fit.objective[-1] for fit in fits)
        return next(fit for fit in fits if fit.objective[-1] <= least * (1 + 1e-9))


def lam_for(
    points: np.ndarray, k: int, penalty: float | None, rng: np.random.Generator, workers: Workers
) -> float:
    """Return λ: from a penalty in units of the variance, or else estimated.

    The estimate knows no prior, which would otherwise move λ for all genes.
    """
    if penalty is not None:
        return penalty * (variance(points) or 1)
    return PenalizedKMeans(points, np.ones(len(points)), workers).estimate(k, rng)


def partitions(
    space: Space, ks: Sequence[int], options: Options, rng: np.random.Generator, workers: Workers
) -> list[np.ndarray]:
    """Return each point's nearest centre. Scattered points get one too, but do not move it."""
    means, found = PenalizedKMeans(space.points, np.ones(len(space)), workers), []
    for k in ks:
        centres = means.best(k, options.lam or means.estimate(k, rng), options.n_init, rng).centres
        found.append(compacted(nearest(squared(space.points), centres, workers)[0]))
    return found


def label_all(
    part: Space, whole: Space, k: int, options: Options, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """Give every point the nearest centre of a part, or −1 if that costs more than λ."""
    means = PenalizedKMeans(part.points, np.ones(len(part)), workers)
    lam = options.lam or means.estimate(k, rng)
    centres = means.fit(means.start(k, lam, rng), lam, 20).centres
    labels, squares = nearest(squared(whole.points), centres, workers)
    return np.where(squares > lam, -1, labels)
