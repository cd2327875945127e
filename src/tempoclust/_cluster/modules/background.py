"""What genes without a module look like: noise of any smoothness, seen as a direction.

A Gaussian vector with covariance Σ, scaled to length 1, has the density |Σ|^−½ (xᵀΣ⁻¹x)^−d/2
relative to the uniform one. The background mixes a fixed family of these. A free Σ would not do:
it would take a rising and a falling module for one long cloud of noise. Lopsided noise, such
as the logs of low counts, has kinds of its own, which treat all time points alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.linalg import helmert

from ..._timecourse import TimeAxis

#: The variance of one outlying value, over that of all others together.
_OUTLIERS = (0.5, 2, 10, 100)
#: The most by which one time's variance may differ from the mean, as those of libraries do.
_UNEQUAL = 4


def _covariances(axis: TimeAxis, noise: np.ndarray) -> Iterator[np.ndarray]:
    """Yield white, spiky, autoregressive and smooth noise. The design turns white into `noise`."""
    white = noise * np.mean(1 / np.diag(noise))
    yield white
    for spike in np.eye(len(noise))[: len(noise) * (len(noise) <= 40)]:  # one outlying value
        yield white + np.diag(spike * max(len(noise), 10))
    condition = np.repeat(np.arange(len(axis.segments)), np.diff(axis.bounds))
    same = condition[:, None] == condition
    distinct = np.unique(axis.times)
    ranks = np.searchsorted(distinct, axis.times).astype(float)
    steps = ((axis.times - distinct[0]) / np.ptp(distinct) * (len(distinct) - 1)).round(6)
    # Noise may follow the clock or the order of sampling, in each condition alone or in all alike.
    clocks = [ranks] if np.allclose(ranks, steps, atol=0.2) else [ranks, steps]
    sharing = [same] if same.all() else [same, 0.5 + 0.5 * same, np.ones(same.shape)]
    for clock, shared in product(clocks, sharing):
        lag = np.abs(clock[:, None] - clock)
        for length, nugget in product((0.5, 1, 2, 4, 10, 50), (0.001, 0.3)):
            yield np.exp(-lag / length) * shared + nugget * min(1, 4 / length) * white
        for length, nugget in product((1, 1.5, 2.2), (0.003, 0.03, 0.2)):
            if length < len(distinct) / 3:
                yield np.exp(-0.5 * (lag / length) ** 2) * shared + nugget * white
    if not same.all():  # a gene's own level in each condition
        for offset, length in product((0.3, 3, 30), (0.1, 2)):
            yield same * (offset + np.exp(-np.abs(ranks[:, None] - ranks) / length))


def _unequal(x: np.ndarray) -> np.ndarray:
    """Return the covariance of white noise that is stronger at some times, as the directions are.

    This is Tyler's estimate, kept diagonal. Modules widen it too, but never along themselves.
    """
    shapes, weights = x.astype(float) @ helmert(x.shape[1] + 1), np.ones(x.shape[1] + 1)
    for _ in range(10):
        shares = weights / weights.sum()
        squares = np.square(shapes - (shapes @ shares)[:, None])
        variances = 1 / (squares @ weights) @ squares / (1 - shares)
        weights = 1 / np.clip(variances / variances.mean(), 1 / _UNEQUAL, _UNEQUAL)
    return np.diag(1 / weights)


def whitener(covariance: np.ndarray, share: float = 1.0) -> np.ndarray:
    """Return W of determinant 1, such that the log density of a direction x is −d·log|xW|."""
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 1e-9 * variances[-1])
    return axes * (variances / np.exp(np.log(variances).mean())) ** (-share / 2) @ axes.T


def _lopsided(x: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the log densities of noise that leans down, or has one outlier at any time.

    None leans up: that is what genes look like that are each specific to one stage.
    """
    d = x.shape[1]
    cosines = (helmert(d + 1).T * np.sqrt(1 + 1 / d)).astype(x.dtype) @ x.T
    # Twice a symmetric density, times a chance that is 1 − itself for −x, is a density too.
    skew = np.einsum("ij,ij,ij->j", cosines, cosines, cosines) * (d + 1)
    yield np.log(2) - np.logaddexp(0, skew)
    squares, down = np.minimum(np.square(cosines), 1), cosines < 0
    for size in d * np.array(_OUTLIERS):
        logs = np.log(1 - float(size / (1 + size)) * squares) * (-d / 2)
        top = logs.max(axis=0)
        shares = np.exp(np.maximum(logs - top, -30))
        for total in (shares.sum(axis=0), 2 * np.einsum("ij,ij->j", shares, down)):
            yield np.log(total / (d + 1)) + top - np.log1p(size) / 2


@dataclass(frozen=True)
class Background:
    """The kinds of noise: Gaussian ones, and after them any lopsided ones."""

    covariances: np.ndarray
    whiteners: np.ndarray
    n_lopsided: int

    @classmethod
    def over_time(cls, axis: TimeAxis, noise: np.ndarray, x: np.ndarray | None) -> Self:
        """Return the kinds over an axis with this `noise`, in Helmert's coordinates.

        Given directions, one more kind is as unequal between the times as they are.
        """
        basis = helmert(len(noise))
        kinds = [*_covariances(axis, noise), *([] if x is None else [_unequal(x)])]
        family = np.array([basis @ one @ basis.T for one in kinds])
        return cls(family, np.array(list(map(whitener, family))), 1 + 2 * len(_OUTLIERS))

    @classmethod
    def like(cls, x: np.ndarray) -> Self:
        """Return flattened copies of the covariance of directions whose noise has no known form."""
        spread = x.T.astype(float) @ x * (x.shape[1] / len(x))
        family = np.array([np.eye(len(spread)) + weight * spread for weight in (0, 1, 4)])
        return cls(family, np.array(list(map(whitener, family))), 0)

    def __len__(self) -> int:
        return len(self.covariances) + self.n_lopsided

    def typical(self, weights: np.ndarray) -> np.ndarray:
        """Return the covariance of a mix of the kinds. Lopsided noise counts as the first."""
        own = weights[: len(self.covariances)].copy()
        own[0] += weights[len(own) :].sum()
        return np.tensordot(own / np.trace(self.covariances, axis1=1, axis2=2), self.covariances, 1)

    def thinned(self, weights: np.ndarray) -> tuple[Self, np.ndarray]:
        """Drop the kinds that a mix hardly uses, and return the weights of the others."""
        used, split = weights > 1e-3 * weights.max(), len(self.covariances)
        used[split:], own = used[split:].any(), used[:split]
        kept = replace(self, covariances=self.covariances[own], whiteners=self.whiteners[own])
        return replace(kept, n_lopsided=int(used[split:].sum())), weights[used]

    def log_densities(self, x: np.ndarray) -> np.ndarray:
        """Return kinds of noise × directions."""
        images = (x @ w for w in self.whiteners.astype(x.dtype))
        logs = [np.log(np.einsum("ij,ij->i", y, y)) * (-x.shape[1] / 2) for y in images]
        return np.array([*logs, *(_lopsided(x) if self.n_lopsided else ())], x.dtype)
