"""Tight clustering (Tseng and Wong 2005): take out the most stable cluster, and repeat.

Rows with the same labels in every resample are one core, so no matrix of pairs is needed.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._metrics import pairwise
from .._metrics.space import Space
from .._runtime.backends import run_anywhere
from .._runtime.parallel import Progress, Workers
from .method import Method
from .options import MOST_FITTED
from .penalized import lam_for, variance
from .sampling import Seed, draw, spawn

_LEAST_K, _MOST_STEPS = 5, 10


class TightCluster(NamedTuple):
    """What is known of a cluster once it is found."""

    size: int
    k: int
    #: The Jaccard similarity with its candidate at k − 1.
    stability: float
    dispersion: float


def _labels(
    space: Space, method: Method, k: int, fraction: float, seed: Seed, workers: Workers
) -> np.ndarray:
    """Cluster some rows, and assign all rows to those centres. −1 is scattered."""
    rng = np.random.default_rng(seed)
    rows = draw(rng, len(space), min(fraction, MOST_FITTED / len(space)), k)
    return method.label_all(space.take(rows), space, k, rng, workers)


def _dispersion(space: Space, vectors: bool, workers: Workers) -> float:
    """Return the mean squared distance to the mean; without one, half that between members."""
    if vectors:
        return variance(space.points) * space.scale**2
    some = space.take(draw(np.random.default_rng(0), len(space), 1000 / len(space)))
    return float(np.square(pairwise.matrix(some, workers), dtype=np.float64).mean() / 2)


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
class TightSearch:
    """The parameters of the search."""

    method: Method
    alpha: float
    beta: float
    n_resamples: int
    fraction: float
    n_candidates: int
    min_remaining: float
    penalty: float | None

    def _stable(
        self, space: Space, k_start: int, rng: np.random.Generator, workers: Workers
    ) -> tuple[np.ndarray, int, float] | None:
        """Return the first candidate to recur from one k to the next, its k and its Jaccard."""
        slack, before = int(self.alpha * self.n_resamples + 1e-9), np.empty((0, len(space)))
        for k in range(k_start, min(k_start + _MOST_STEPS, len(space)) + 1):
            task = partial(_labels, space, self.method, k, self.fraction)
            labels = np.array(
                run_anywhere(task, spawn(rng, self.n_resamples), workers, "resamples")
            )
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
    ) -> tuple[np.ndarray, list[TightCluster]]:
        """Return codes in the order of discovery, or −1; and the clusters in that order."""
        codes, clusters, method = np.full(len(space), -1), [], self.method
        if "penalty" in method.clusterer.options:  # one λ for all k, and for what is left later
            method = method.using(lam=lam_for(space.points, count, self.penalty, rng, workers))
        search = replace(self, method=method)
        with Progress("tight clusters", count) as progress:
            for c in range(count):
                left = np.flatnonzero(codes < 0)
                if len(left) < max(self.min_remaining * len(space), 2):
                    break
                k = max(k_start - c, min(_LEAST_K, k_start))
                if (found := search._stable(space.take(left), k, rng, workers)) is None:
                    break
                members = left[found[0]]
                codes[members] = c
                dispersion = _dispersion(space.take(members), method.has_vectors, workers)
                clusters.append(TightCluster(len(members), *found[1:], dispersion))
                progress.reach(c + 1)
        return codes, clusters
