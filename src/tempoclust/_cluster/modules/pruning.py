"""The search for a mixture's modules: start with too many, then drop and merge."""

from dataclasses import dataclass, replace

import numpy as np

from ..._arrays import cluster_means
from ..._runtime.parallel import Workers
from ..kmeans import KMeans
from .mixture import Data, Fit, Mixture, integrals

_SEEDS, _ROUNDS = 60, 4
TAILS = (4.0, 10.0, 30.0, 300.0)
#: At resolution 1. Modules merge if 1 − r of their centres is below the first, or below the second
#: while they share this part of the smaller one's genes.
_ALIKE, _CLOSE, _OVERLAP = 0.03, 0.35, 0.03
#: The least that a module must add to the log likelihood for each of its genes.
_LEAST_GAIN = 0.25


@dataclass(frozen=True)
class Search:
    """The data, and what is asked of the modules."""

    data: Data
    #: Maps a direction of the data back to one of the trajectories.
    unwhitening: np.ndarray
    count: int | None
    resolution: float
    rng: np.random.Generator
    workers: Workers

    @property
    def bic_penalty(self) -> float:
        """What BIC charges for a module."""
        return (self.data.x.shape[1] + 1) / 2 * float(np.log(len(self.data.x)))

    def seeded(self, mixture: Mixture, rows: np.ndarray) -> Mixture:
        """Add modules at the centres of many small k-means clusters of some rows."""
        points = self.data.x[rows]
        k = min(
            max(min(_SEEDS, len(rows) // 8), 2 * (self.count or 0) - len(mixture), 1), len(rows)
        )
        means = KMeans(points, self.workers)
        labels = np.unique(means.fit(means.start(k, self.rng), 10).labels, return_inverse=True)[1]
        centres, sizes = cluster_means(points, labels, int(labels.max()) + 1), np.bincount(labels)
        lengths = np.maximum(np.linalg.norm(centres, axis=1), 1e-9)
        share = 0.6 * len(rows) / len(self.data.x)
        weights = np.r_[mixture.weights * (1 - mixture.scattered), share * sizes / len(rows)]
        return replace(
            mixture,
            centres=np.vstack([mixture.centres, centres / lengths[:, None]]),
            log_a=np.r_[mixture.log_a, mixture.integrals.tightness(np.maximum(1 - lengths, 0.01))],
            weights=weights / weights.sum(),
            scattered=np.maximum(1 - weights.sum(keepdims=True), 0.05),
        )

    def surplus(self, fit: Fit) -> np.ndarray:
        """Return what each module adds to the log likelihood, less what it must add."""
        n, sizes = len(self.data.x), fit.chances.sum(axis=1, dtype=float)
        # 1 − chance has no digits left where a module is sure of a gene.
        rest = np.maximum(1 - fit.chances, fit.background)
        gains = n * np.log1p(-np.minimum(sizes / n, 1 - 1 / n)) - np.log(rest).sum(
            axis=1, dtype=float
        )
        gains = np.where(sizes > 0.9 * n, -np.log(rest).sum(axis=1, dtype=float), gains)
        return gains - np.maximum(self.bic_penalty, _LEAST_GAIN / self.resolution * sizes)

    def thinned(self, mixture: Mixture, fit: Fit) -> Mixture | None:
        """Drop or merge some modules, no two of them neighbours. Return None if all may stay."""
        k, sizes = len(mixture), fit.chances.sum(axis=1, dtype=float)
        overlap = fit.chances @ fit.chances.T / np.minimum.outer(sizes, sizes)
        shapes = mixture.centres @ self.unwhitening
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
        apart = (1 - shapes @ shapes.T) * self.resolution + np.diag([np.inf] * k)
        near = (apart < _ALIKE) | ((apart < _CLOSE) & (overlap > _OVERLAP))
        surplus = self.surplus(fit)
        # Those that are nothing go first. Then twins merge, since neither is worth much alone.
        empty = [(c, c) for c in np.argsort(sizes) if sizes[c] < 2]
        twins = sorted(map(tuple, np.argwhere(np.triu(near))), key=lambda pair: apart[pair])
        weak = [(c, c) for c in np.argsort(surplus) if surplus[c] < 0]
        # With a count, the last few go one by one.
        room = k if self.count is None else min(max((k - self.count) // 3, 1), k - self.count)
        moves: list[tuple[int, int]] = []
        busy = np.zeros(k, bool)
        for a, b in [*empty, *twins, *weak]:
            if len(moves) < room and not (busy[a] or busy[b]):
                moves.append((a, b))
                busy[[a, b]] = True
                busy |= (overlap[a] > 0.1) & (
                    overlap[a] * sizes[a] > 0.1 * np.maximum(sizes, sizes[a])
                )
        if moves:
            return _changed(mixture, moves)
        if self.count is None or k <= self.count:
            return None
        # Too many for the count: the few cheapest moves are tried, and the best is made.
        costs = apart / np.add.outer(1 / sizes, 1 / sizes) + np.tril(np.full((k, k), np.inf))
        pairs = np.transpose(
            np.unravel_index(np.argsort(costs, axis=None)[: min(k - 1, 2)], (k, k))
        )
        options = [*map(tuple, pairs), *((c, c) for c in np.argsort(surplus)[:2])]
        tried = [_changed(mixture, [move]).settle(self.data, 4) for move in options]
        return max(tried, key=lambda both: both[1].log_likelihood)[0]

    def pruned(self, mixture: Mixture) -> tuple[Mixture, Fit]:
        """Thin and refit, until the modules have settled and all may stay."""
        (mixture, fit), settled = mixture.settle(self.data, 8), False
        while True:
            self.workers.check()
            fewer = self.thinned(mixture, fit)
            if fewer is None and settled:
                return mixture, fit
            settled = fewer is None
            mixture, fit = (
                mixture.settle(self.data, 40) if fewer is None else fewer.settle(self.data, 3)
            )


def _changed(mixture: Mixture, moves: list[tuple[int, int]]) -> Mixture:
    """Merge each pair of modules; drop one that is paired with itself."""
    centres, weights, spreads = mixture.centres.copy(), mixture.weights.copy(), mixture.spreads
    keep = np.ones(len(mixture), bool)
    for a, b in moves:
        keep[b], pair = False, [a, b]
        if a != b:
            mean = np.average(centres[pair] * (1 - spreads[pair, None]), 0, weights[pair])
            length = max(float(np.linalg.norm(mean)), 1e-9)
            centres[a], spreads[a], weights[a] = mean / length, 1 - length, weights[pair].sum()
    log_a = mixture.integrals.tightness(spreads)
    return replace(mixture, centres=centres, weights=weights, log_a=log_a).keep(keep)


def _with_best_tails(mixture: Mixture, data: Data) -> tuple[Mixture, Fit]:
    tried = []
    for tails in TAILS:
        log_a = integrals(data.x.shape[1], tails).tightness(mixture.spreads)
        tried.append(replace(mixture, tails=tails, log_a=log_a).settle(data, 5))
    return max(tried, key=lambda both: both[1].log_likelihood)


def grow(search: Search, mixture: Mixture) -> tuple[Mixture, Fit]:
    """Grow modules on a mixture that has none."""
    fit = mixture.explain(search.data)
    # Later rounds look among the genes that are left for modules that the seeds missed.
    for done in range(_ROUNDS):
        left = np.flatnonzero(fit.background > 0.5)
        if done and len(left) < 16:
            break
        found, better = search.pruned(search.seeded(mixture, left))
        gained = len(found) - len(mixture)
        if done == 0 or gained > 0 or better.log_likelihood > fit.log_likelihood:
            mixture, fit = _with_best_tails(found, search.data) if len(found) else (found, better)
        if gained <= 0:
            break
    return mixture, fit
