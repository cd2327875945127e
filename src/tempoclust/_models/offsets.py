"""Means over replicates, with the offsets of subjects and the effects of covariates taken out.

Weighted least squares fits each gene a level for each time point, beside the nuisance terms. Of
all fits that are as good, conjugate gradients find the one with the least nuisance. So offsets
average to 0, and one that cannot be told from time stays in the levels.
"""

from typing import NamedTuple

import numpy as np

from .._runtime.jit import inlined, kernel
from .._runtime.parallel import spans


class Nuisance(NamedTuple):
    """A sparse design: for each sample and term, which coefficient it has, and times what."""

    coefficient: np.ndarray
    factor: np.ndarray

    def is_balanced(self, point: np.ndarray, origin: np.ndarray, weights: np.ndarray) -> bool:
        """Tell whether every point has the same mix, so that plain means are free of it."""
        n_points, n = point[-1] + 1, int(self.coefficient.max(initial=0)) + 1
        places = (point[:, None] * n + self.coefficient.astype(np.intp)).ravel()
        shares = self.factor * (weights / np.bincount(point, weights)[point])[:, None]
        mix = np.bincount(places, shares.ravel(), n_points * n).reshape(n_points, n)
        of_origin = origin[np.searchsorted(point, np.arange(n_points))]
        first = np.unique(of_origin, return_index=True)[1]
        return bool(np.abs(mix - mix[first[of_origin]]).max() < 1e-12)


@inlined
def _about_means(x: np.ndarray, weight: np.ndarray, starts: np.ndarray, means: np.ndarray) -> None:
    """Subtract each point's weighted mean, which is NaN if it has no weight."""
    for p in range(len(means)):
        total = mass = 0.0
        for j in range(starts[p], starts[p + 1]):
            total, mass = total + weight[j] * x[j], mass + weight[j]
        means[p] = total / mass
        for j in range(starts[p], starts[p + 1]):
            x[j] = x[j] - means[p] if weight[j] else 0


@inlined
def _effects(at: np.ndarray, factor: np.ndarray, coefficients: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = 0
        for k in range(at.shape[1]):
            out[j] += factor[j, k] * coefficients[at[j, k]]


@inlined
def _sums(
    at: np.ndarray, factor: np.ndarray, x: np.ndarray, weight: np.ndarray, out: np.ndarray
) -> None:
    for c in range(len(out)):
        out[c] = 0
    for j in range(len(x)):
        for k in range(at.shape[1]):
            out[at[j, k]] += factor[j, k] * weight[j] * x[j]


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for c in range(len(a)):
        total += a[c] * b[c]
    return total


@kernel
def _fit(
    values: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    at: np.ndarray,
    factor: np.ndarray,
    n_terms: int,
    means: np.ndarray,
    effects: np.ndarray,
) -> None:
    """Fill `means`, and `effects` unless it is empty. `weights` has one row, or one for each."""
    m = values.shape[1]
    x, weight, fitted, spare = np.empty(m), np.empty(m), np.empty(m), np.empty(means.shape[1])
    solution, residual = np.empty(n_terms), np.empty(n_terms)
    direction, image = np.empty(n_terms), np.empty(n_terms)
    for i in range(len(values)):
        size, mass, own = 0.0, 0.0, min(i, len(weights) - 1)
        for j in range(m):
            is_gap = np.isnan(values[i, j])
            x[j], weight[j] = 0 if is_gap else values[i, j], 0 if is_gap else weights[own, j]
            size, mass = max(size, abs(x[j])), mass + weight[j]
        _about_means(x, weight, starts, means[i])
        unit = 1 / size if size > 0 else 1.0  # keeps the squares in range
        _sums(at, factor, x, weight, residual)
        for c in range(n_terms):
            solution[c], residual[c] = 0, residual[c] * unit
            direction[c] = residual[c]
        left = _dot(residual, residual)
        for _ in range(2 * n_terms + 5):
            if left <= 1e-30 * mass * mass:
                break
            _effects(at, factor, direction, fitted)
            _about_means(fitted, weight, starts, spare)
            _sums(at, factor, fitted, weight, image)
            curvature = _dot(direction, image)
            if curvature <= 1e-10 * mass / m * _dot(direction, direction):  # only rounding is left
                break
            for c in range(n_terms):
                solution[c] += left / curvature * direction[c]
                residual[c] -= left / curvature * image[c]
            before, left = left, _dot(residual, residual)
            for c in range(n_terms):
                direction[c] = residual[c] + left / before * direction[c]
        _effects(at, factor, solution, fitted)
        if len(effects):
            for j in range(m):
                effects[i, j] = fitted[j] / unit
        _about_means(fitted, weight, starts, spare)
        for p in range(len(spare)):
            means[i, p] -= spare[p] / unit


def adjusted_means(
    values: np.ndarray,
    weights: np.ndarray | None,
    point: np.ndarray,
    nuisance: Nuisance,
    effects: np.ndarray | None = None,
) -> np.ndarray:
    """Return rows × points, NaN where a point has no value. Write the nuisance to `effects`."""
    means, starts = (
        np.empty((len(values), point[-1] + 1)),
        np.searchsorted(point, np.arange(point[-1] + 2)),
    )
    weights = np.atleast_2d(np.ones(len(point)) if weights is None else weights)
    n_terms = int(nuisance.coefficient.max(initial=0)) + 1
    for rows in spans(len(values), 2**20 // len(point) + 1):  # short enough for Ctrl-C
        _fit(
            np.require(values[rows], np.float64, ["C", "W"]),
            np.require(weights[rows] if len(weights) > 1 else weights, np.float64, ["C", "W"]),
            starts.astype(np.uintp),
            *nuisance,
            n_terms,
            means[rows],
            np.empty((0, 0)) if effects is None else effects[rows],
        )
    return means
