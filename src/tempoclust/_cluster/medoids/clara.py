"""k-medoids without the full matrix: PAM on samples, refined against all rows.

This follows CLARA (Kaufman and Rousseeuw 1990), with two changes. Samples favour rows far from the
current medoids, and are weighted to make up for it, so that small distinct groups are not missed.
And each sample's medoids then move to better members of their whole clusters.
"""

from dataclasses import dataclass

import numpy as np

from ..._metrics import pairwise
from ..._metrics.space import Space
from ..._runtime.parallel import Progress, Workers, spans
from .pam import Medoids, pam

#: How many members near a cluster's mean, and how many near its medoid, may replace the medoid.
_CANDIDATES = 16


@dataclass(frozen=True)
class Effort:
    """How hard to search."""

    least_sample: int
    n_samples: int
    n_refinements: int

    def sample_size(self, k: int) -> int:
        """Return the size of sample that would serve k medoids well."""
        return max(self.least_sample, 5 * k)


def clara(
    space: Space,
    k: int,
    weights: np.ndarray,
    workers: Workers,
    rng: np.random.Generator,
    sample_size: int,
    effort: Effort,
) -> Medoids:
    """Return the best partition from several samples of `sample_size`, at least 2k, rows."""
    n_samples = effort.n_samples
    best = _assign(space, near_mean(space.points, weights, 1), workers)
    drawn = 0
    with Progress("samples", n_samples) as progress:
        # A sample may hold fewer than k distinct rows. The next one then reaches for the others.
        while (drawn < n_samples or len(best.medoids) < k) and (cost := best.cost(weights)) > 0:
            chance = weights * (0.5 / weights.sum() + best.distances * (0.5 / cost))
            draws = rng.choice(len(space), sample_size - len(best.medoids), p=chance)
            sample, counts = np.unique(np.r_[draws, best.medoids], return_counts=True)
            counts[np.searchsorted(sample, best.medoids)] -= 1
            stands_for = counts * weights[sample] / np.where(counts > 0, chance[sample], 1)
            inner = pam(pairwise.matrix(space.take(sample), workers), k, stands_for, workers)
            found = _assign(space, sample[inner.medoids], workers)
            for _ in range(effort.n_refinements):
                medoids = np.sort(_best_members(space, found, weights, workers))
                if np.array_equal(medoids, found.medoids):
                    break
                found = _assign(space, medoids, workers)
            if (-len(found.medoids), found.cost(weights)) < (-len(best.medoids), cost * (1 - 1e-9)):
                best = found
            drawn += 1
            progress.reach(drawn)
    return best


def _assign(space: Space, medoids: np.ndarray, workers: Workers) -> Medoids:
    return Medoids(medoids, *pairwise.nearest(space, space.points[medoids], workers))


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, min(count, len(values)) - 1)[:count]


def near_mean(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` points nearest to the weighted mean."""
    offsets = points - np.einsum("i,ij->j", weights, points) / (weights.sum() or 1)
    return _smallest(np.einsum("ij,ij->i", offsets, offsets), count)


def _best_members(
    space: Space, partition: Medoids, weights: np.ndarray, workers: Workers
) -> np.ndarray:
    """Return for each cluster the candidate with the least distance to all of its members."""
    k = len(partition.medoids)
    # A narrow dtype lets numpy sort by radix.
    order = np.argsort(partition.labels.astype(np.min_scalar_type(k)), kind="stable")
    clusters = np.split(order, np.bincount(partition.labels).cumsum()[:-1])

    def shortlist(c: int) -> np.ndarray:
        members = clusters[c]
        central = near_mean(space.points.take(members, axis=0), weights[members], _CANDIDATES)
        near_medoid = _smallest(partition.distances[members], _CANDIDATES)
        return np.r_[partition.medoids[c], np.union1d(members[central], members[near_medoid])]

    def score(task: tuple[int, np.ndarray]) -> np.ndarray:
        c, members = task
        tile = space.between(space.points[candidates[c]], space.points.take(members, axis=0))
        return np.einsum("ij,j->i", tile, weights[members])

    candidates = workers.map(shortlist, range(k), "refining")
    size = pairwise.tile_columns(space, 2 * _CANDIDATES)
    tasks = [(c, clusters[c][part]) for c in range(k) for part in spans(len(clusters[c]), size)]
    totals = [np.zeros(len(rows)) for rows in candidates]
    for (c, _), partial in zip(tasks, workers.map(score, tasks, "refining"), strict=True):
        totals[c] += partial
    # The present medoid comes first, and stays unless another is better by more than rounding.
    return np.array(
        [
            rows[np.argmax(total <= total.min() * (1 + 1e-9))]
            for rows, total in zip(candidates, totals, strict=True)
        ]
    )
