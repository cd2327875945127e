"""Tight clustering (Tseng and Wong 2005): take out the most stable cluster, and repeat.

Rows with the same labels in every resample are one core, so no matrix of pairs is needed.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._metrics import pairwise
from .._metrics.pointwise import squared
from .._metrics.space import Space
from .._parallel import Progress, Workers
from .clara import Effort, clara
from .kmeans import KMeans
from .methods import MOST_FITTED
from .pam import pam
from .penalized import PenalizedKMeans
from .resample import Seed, draw, run, spawn

METHODS = ("kmeans", "pam", "penalized")
_EFFORT = Effort(least_sample=500, n_samples=1, n_refinements=2)
_LEAST_K, _MOST_STEPS = 5, 10


def _labels(
    space: Space, method: str, k: int, fraction: float, lam: float, seed: Seed, workers: Workers
) -> np.ndarray:
    """Cluster some rows, and assign all rows to those centres. −1 is scattered."""
    rng = np.random.default_rng(seed)
    rows = draw(rng, len(space), min(fraction, MOST_FITTED / len(space)), k)
    part, ones = space.take(rows), np.ones(len(rows))
    if method == "kmeans":
        # Plain starts and a short run vary more between resamples, which shakes off the
        # scattered rows that would otherwise cling to a core.
        centres = KMeans(part.points, workers, greed=0).best(k, 1, rng, max_iter=15).centres
        return pairwise.nearest(space, centres.astype(part.points.dtype), workers)[0]
    if method == "penalized":
        some = PenalizedKMeans(part.points, ones, workers)
        centres = some.fit(some.start(k, lam, rng), lam, 20).centres
        labels, squares = pairwise.nearest(squared(space.points), centres, workers)
        return np.where(squares > lam, -1, labels)
    if len(rows) <= _EFFORT.sample_size(k):
        found = pam(pairwise.matrix(part, workers), k, ones, workers)
    else:
        found = clara(part, k, ones, workers, rng, _EFFORT.sample_size(k), _EFFORT)
    return pairwise.nearest(space, part.points[found.medoids], workers)[0]


def candidates(labels: np.ndarray, slack: int, count: int) -> list[np.ndarray]:
    """Return the largest sets of rows whose every pair is apart in at most `slack` resamples."""
    # Two different columns share this key by a chance of about 2⁻⁶⁴.
    mixers = np.random.default_rng(0).integers(2**63, size=len(labels)) * 2 + 1
    _, first, core, sizes = np.unique(mixers @ labels, True, True, True)
    cores = labels[:, first]
    sets: list[tuple[int, list[int]]] = []
    sizes[(cores < 0).sum(axis=0) > slack] = 0

    def near(c: int, among: np.ndarray) -> np.ndarray:
        others = cores[:, among]
        return among[
            (((others != cores[:, [c]]) | (others < 0)).sum(axis=0) <= slack) & (among != c)
        ]

    # A set grows from a large core, so a few more are grown than are kept.
    while len(sets) < 2 * count and sizes.any():
        members, left = [], np.flatnonzero(sizes)
        while len(left):
            members.append(left[sizes[left].argmax()])
            left = near(members[-1], left)
        sets.append((int(sizes[members].sum()), members))
        sizes[members] = 0
    sets.sort(key=lambda found: -found[0])
    return [np.isin(core, members) for _, members in sets[:count]]


@dataclass(frozen=True)
class Tight:
    """The parameters of the search."""

    method: str
    alpha: float
    beta: float
    n_resamples: int
    fraction: float
    n_candidates: int
    min_remaining: float
    #: λ for penalised k-means.
    lam: float = 0.0

    def _stable(
        self, space: Space, k_start: int, rng: np.random.Generator, workers: Workers
    ) -> tuple[np.ndarray, int, float] | None:
        """Return the first candidate to recur from one k to the next, its k and its Jaccard."""
        slack, before = int(self.alpha * self.n_resamples + 1e-9), np.empty((0, len(space)))
        for k in range(k_start, min(k_start + _MOST_STEPS, len(space)) + 1):
            task = partial(_labels, space, self.method, k, self.fraction, self.lam)
            labels = np.array(run(task, spawn(rng, self.n_resamples), workers, "resamples"))
            sets = np.reshape(candidates(labels, slack, self.n_candidates), (-1, len(space)))
            now = sets.astype(np.float64)
            both = now @ before.T
            jaccard = (both / (now.sum(axis=1)[:, None] + before.sum(axis=1) - both)).max(
                1, initial=0
            )
            recurring = np.flatnonzero((jaccard >= self.beta - 1e-9) & (now.sum(axis=1) > 1))
            if len(recurring):
                best = recurring[jaccard[recurring].argmax()]
                return sets[best], k, float(jaccard[best])
            before = now
        return None

    def search(
        self, space: Space, count: int, k_start: int, rng: np.random.Generator, workers: Workers
    ) -> tuple[np.ndarray, list[tuple[int, float]]]:
        """Return codes in the order of discovery, or −1; and each cluster's k and stability."""
        codes, notes = np.full(len(space), -1), []
        with Progress("tight clusters", count) as progress:
            for c in range(count):
                left = np.flatnonzero(codes < 0)
                if len(left) < max(self.min_remaining * len(space), 2):
                    break
                k = max(k_start - c, min(_LEAST_K, k_start))
                if (found := self._stable(space.take(left), k, rng, workers)) is None:
                    break
                codes[left[found[0]]] = c
                notes.append(found[1:])
                progress.reach(c + 1)
        return codes, notes
