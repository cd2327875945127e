"""The search for modules: start with too many, then drop and merge until all are distinct."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import helmert

from .._parallel import Workers, spans
from .._timecourse import TimeCourse, cluster_means
from . import background
from .continuum import continuum
from .kmeans import KMeans
from .mixture import Data, Fit, Mixture, shape
from .resample import draw

#: Modules are sought in a sample of this size, and then take all genes.
MOST_ROWS = 12_000
_SEEDS, _ROUNDS = 60, 4
#: Genes stray from their module as smoothly as the background does, or less. The search is run with
#: each of these shares of that smoothness taken out, and the best fit is kept.
_WHITENINGS = (0.0, 0.4, 0.8)
_TAILS = (4.0, 10.0, 30.0, 300.0)
#: At resolution 1. Modules merge if 1 − r of their centres is below the first, or below the second
#: while they share this part of the smaller one's genes.
_ALIKE, _CLOSE, _OVERLAP = 0.03, 0.35, 0.03
#: The least that a module must add to the log likelihood for each of its genes.
_WORTH = 0.25


@dataclass(frozen=True)
class Modules:
    """The module of each gene, or −1, and the chance that this is right."""

    codes: np.ndarray
    confidence: np.ndarray
    tails: float


@dataclass(frozen=True)
class _Search:
    data: Data
    #: Maps a direction of the data back to one of the trajectories.
    back: np.ndarray
    count: int | None
    resolution: float
    rng: np.random.Generator
    workers: Workers

    @property
    def price(self) -> float:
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
        centres, sizes = cluster_means(points, labels, labels.max() + 1), np.bincount(labels)
        lengths = np.maximum(np.linalg.norm(centres, axis=1), 1e-9)
        share = 0.6 * len(rows) / len(self.data.x)
        weights = np.r_[mixture.weights * (1 - mixture.scattered), share * sizes / len(rows)]
        return replace(
            mixture,
            centres=np.vstack([mixture.centres, centres / lengths[:, None]]),
            log_a=np.r_[mixture.log_a, mixture.shape.tightness(np.maximum(1 - lengths, 0.01))],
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
        return gains - np.maximum(self.price, _WORTH / self.resolution * sizes)

    def thinned(self, mixture: Mixture, fit: Fit) -> Mixture | None:
        """Drop or merge some modules, no two of them neighbours. Return None if all may stay."""
        k, sizes = len(mixture), fit.chances.sum(axis=1, dtype=float)
        overlap = fit.chances @ fit.chances.T / np.minimum.outer(sizes, sizes)
        shapes = mixture.centres @ self.back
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
    log_a = mixture.shape.tightness(spreads)
    return replace(mixture, centres=centres, weights=weights, log_a=log_a).keep(keep)


def _with_best_tails(mixture: Mixture, data: Data) -> tuple[Mixture, Fit]:
    tried = []
    for tails in _TAILS:
        log_a = shape(data.x.shape[1], tails).tightness(mixture.spreads)
        tried.append(replace(mixture, tails=tails, log_a=log_a).settle(data, 5))
    return max(tried, key=lambda both: both[1].log_likelihood)


def _search(search: _Search, mixture: Mixture) -> tuple[Mixture, Fit]:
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


@dataclass(frozen=True)
class _View:
    """Directions after a linear map, in which the scatter about a module's centre is round."""

    lens: np.ndarray
    whiteners: np.ndarray

    def data(self, x: np.ndarray, bounds: np.ndarray) -> tuple[Data, float]:
        """Return directions as seen, and what the map adds to their log likelihood."""
        seen = x @ self.lens.astype(x.dtype)
        lengths = np.linalg.norm(seen, axis=1)
        stretch = np.log(lengths) * -x.shape[1]
        noise = background.log_densities(x, self.whiteners) - stretch
        return Data.of(seen / lengths[:, None], bounds, noise), float(stretch.sum(dtype=float))


def _labels(fit: Fit) -> np.ndarray:
    return np.where(fit.background < 0.5, fit.chances.argmax(axis=0), -1)


def _strata(strength: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return classes of strength, each of which has genes in the sample."""
    count = int(np.clip(len(sample) // 150, 1, 6))
    edges = np.quantile(strength[sample], np.arange(1, count) / count, method="lower")
    return np.searchsorted(np.unique(edges[edges < strength[sample].max()]), strength)


def find(
    course: TimeCourse,
    counts: np.ndarray | None,
    strength: np.ndarray,
    count: int | None,
    resolution: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Modules:
    """Find the modules of z-scored trajectories.

    `counts` are the replicates of each time point; None where noise has no known form. `strength`
    ranks the genes by how clearly they change.
    """
    n, n_columns = course.values.shape
    basis, d = helmert(n_columns).T, n_columns - 1

    def directions(rows: np.ndarray) -> np.ndarray:
        return (course.values[rows] @ (basis / np.sqrt(n_columns))).astype(np.float32)

    sample = draw(rng, n, MOST_ROWS / n)
    strata = _strata(strength, sample)
    sample = sample[np.argsort(strata[sample], kind="stable")]
    x, whole, every = directions(sample), np.array([0, len(sample)]), np.arange(strata.max() + 2)
    if course.axis is None or counts is None:
        spread = x.T.astype(float) @ x * (d / len(x))
        family = np.array([np.eye(d) + weight * spread for weight in (0, 1, 4)])
    else:
        family = np.array(
            [basis.T @ c @ basis for c in background.covariances(course.axis, counts)]
        )
    whiteners = np.array([background.whitener(c) for c in family])
    even = np.full(len(family), 1 / len(family))
    empty = Mixture(x[:0], np.empty(0), np.empty(0), even, _TAILS[2], np.ones(1), np.zeros(1))
    empty, _ = empty.settle(_View(np.eye(d), whiteners).data(x, whole)[0], 10)
    typical = np.tensordot(empty.noise_weights / np.trace(family, axis1=1, axis2=2), family, 1)

    def attempt(job: tuple[float, np.random.Generator]) -> tuple[float, _View, Data, Mixture]:
        view = _View(background.whitener(typical, job[0]), whiteners)
        data, stretch = view.data(x, whole)
        search = _Search(
            data, np.linalg.inv(view.lens), count, resolution, job[1], workers.serial()
        )
        mixture, fit = _search(search, empty)
        return fit.log_likelihood + stretch - search.price * len(mixture), view, data, mixture

    jobs = list(zip(_WHITENINGS, rng.spawn(len(_WHITENINGS)), strict=True))
    _, view, data, mixture = max(workers.map(attempt, jobs, "modules"), key=lambda found: found[0])
    if len(mixture) == 0:
        return Modules(np.full(n, -1), np.ones(n), mixture.tails)

    # Strength enters only now. In smooth noise the strong genes are alike, and would seed modules.
    by_stratum = replace(
        mixture, scattered=mixture.scattered.repeat(every[-1]), sharpening=np.zeros(every[-1])
    )
    data = replace(data, bounds=np.searchsorted(strata[sample], every))
    mixture, fit = by_stratum.settle(data, 20)
    cloud = continuum(
        x, strength[sample], _labels(fit), count is not None, len(mixture), resolution, rng, workers
    )
    used = mixture.noise_weights > 1e-3 * mixture.noise_weights.max()
    mixture = replace(mixture, noise_weights=mixture.noise_weights[used])
    view, codes, confidence = (
        replace(view, whiteners=whiteners[used]),
        np.empty(n, int),
        np.empty(n),
    )

    def assign(block: slice) -> np.ndarray:
        rows = block.start + np.argsort(strata[block], kind="stable")
        some = directions(rows)
        fit = mixture.explain(view.data(some, np.searchsorted(strata[rows], every))[0])
        found, sure = _labels(fit), np.maximum(fit.chances.max(axis=0), fit.background)
        if cloud is not None:
            at = np.flatnonzero(np.isin(found, [-1, *cloud.components]))
            shares, merit = cloud.judge(some[at], strength[rows[at]])
            # The odds of being in a core grow with the merit, and are even at its edge.
            inside = 1 / (1 + (cloud.bar / np.maximum(merit, 1e-9)) ** 4)
            chances = shares * inside
            own = cloud.codes < len(mixture)
            fit.chances[cloud.codes[own, None], at] = chances[own]
            core = merit >= cloud.bar
            found[at] = np.where(core, cloud.codes[chances.argmax(axis=0)], -1)
            sure[at] = np.where(core, chances.max(axis=0), 1 - inside)
        codes[rows], confidence[rows] = found, sure
        return np.c_[fit.chances.max(axis=1), rows[fit.chances.argmax(axis=1)]]

    blocks = np.array(workers.map(assign, spans(n, 2**18 // n_columns + 1), "assigning"))
    # A module that was asked for holds at least its surest gene.
    for c in np.setdiff1d(np.arange(len(mixture) if count else 0), codes):
        chance, row = blocks[blocks[:, c, 0].argmax(), c]
        codes[int(row)], confidence[int(row)] = c, chance
    return Modules(codes, confidence, mixture.tails)
