"""What genes without a module look like: noise of any smoothness, seen as a direction.

A Gaussian vector with covariance Σ, scaled to length 1, has the density |Σ|^−½ (xᵀΣ⁻¹x)^−d/2
relative to the uniform one. The background mixes a fixed family of these. A free Σ would not do:
it would take a rising and a falling module for one long cloud of noise.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from .._timecourse import TimeAxis


def covariances(axis: TimeAxis, counts: np.ndarray) -> Iterator[np.ndarray]:
    """Yield white, spiky, autoregressive and smooth noise over an axis with `counts` replicates."""
    white = np.diag(1 / counts) * counts.mean()
    yield white
    for spike in np.eye(len(counts))[: len(counts) * (len(counts) <= 40)]:  # one outlying value
        yield white + np.diag(spike * max(len(counts), 10))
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


def whitener(covariance: np.ndarray, share: float = 1.0) -> np.ndarray:
    """Return W of determinant 1, such that the log density of a direction x is −d·log|xW|."""
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 1e-9 * variances[-1])
    return axes * (variances / np.exp(np.log(variances).mean())) ** (-share / 2) @ axes.T


def log_densities(directions: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    """Return kinds of noise × directions."""
    images = (directions @ w for w in whiteners.astype(directions.dtype))
    return np.log([np.einsum("ij,ij->i", x, x) for x in images]) * (-directions.shape[1] / 2)
