"""Fuzzy c-means."""

from dataclasses import dataclass

import numpy as np

from .._metrics.pointwise import squared
from .._parallel import Progress, Workers, spans


@dataclass(frozen=True)
class Fuzzy:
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
) -> Fuzzy:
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
    return Fuzzy(np.hstack(shares), centres, float(objective), done)
