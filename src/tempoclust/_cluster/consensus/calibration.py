"""The choice of k for consensus, against reference data without clusters (after M3C)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..._arrays import cluster_means, z_scores
from ..._runtime.parallel import Workers
from ..options import MOST_FITTED
from ..sampling import Seed, draw, spawn
from .counts import Distribution, Pairs
from .resample import NOT_DRAWN, Resampler

#: For each reference. The ambiguity does not depend on them, but for its precision.
_RESAMPLES, _ITEMS = 12, 1000
#: Ambiguity below this is as good as none, and a score this close to the best ties with it.
_FLOOR, _NEAR = 0.01, 0.25
_ALPHA = 0.02


def gaussian_like(values: np.ndarray, standardized: bool, rng: np.random.Generator) -> np.ndarray:
    """Return one Gaussian cloud that has, once standardised as the input was, its covariance."""
    centre = values.mean(axis=0, dtype=np.float64)
    _, spread, axes = np.linalg.svd(np.linalg.qr(values - centre, mode="r"), full_matrices=False)
    rank = min(int((spread > 1e-6 * spread[0]).sum()), len(values) - 1)
    spread, axes = spread[:rank], axes[:rank]
    # Drawn in the columns, so that the arbitrary signs of the axes play no part.
    scores = rng.normal(size=values.shape) @ axes.T
    # Standardising rounds a cloud off, and a rounder reference would be too easy to beat.
    for _ in range(4 if standardized else 1):
        scores -= scores.mean(axis=0)
        variances, turn = np.linalg.eigh(scores.T @ scores)
        cloud = scores @ ((turn / np.sqrt(variances) @ turn.T) * spread @ axes) + centre
        if standardized:
            cloud = z_scores(cloud)
            scores = cloud @ (axes.T / spread)
    return cloud.astype(values.dtype)


@dataclass(frozen=True)
class Evidence:
    """What the resamples of one data set show at each k."""

    distributions: list[Distribution]
    #: The share of the variance that is left within clusters.
    looseness: np.ndarray


def looseness(resampler: Resampler, labels: np.ndarray) -> np.ndarray:
    """Return that share for each k, from the first few of ks × resamples × items labels."""
    points, shares = resampler.data.space().points, []
    for resample in labels[:, :3].swapaxes(0, 1):
        drawn = np.flatnonzero(resample[0] != NOT_DRAWN)
        drawn = drawn[:: len(drawn) // (2 * MOST_FITTED) + 1]
        some = points[drawn] - points[drawn].mean(axis=0, dtype=np.float64)
        between = [
            np.bincount(codes) @ np.square(cluster_means(some, codes, codes.max() + 1)).sum(axis=1)
            for codes in resample[:, drawn].astype(np.intp)
        ]
        shares.append(1 - np.array(between) / (np.square(some).sum() or 1))
    return np.maximum(np.mean(shares, axis=0), 0)


@dataclass(frozen=True)
class Reference:
    """Runs the resampling on one reference data set."""

    resampler: Resampler

    def __call__(self, seed: Seed, workers: Workers) -> Evidence:
        """Draw the data, and cluster parts of it."""
        rng, real = np.random.default_rng(seed), self.resampler
        course = real.data.course
        # A resample of this many fits as many rows as one of all. It shares more of them with the
        # next, which errs towards a stable reference.
        if real.method.name == "kmeans" and len(course) * real.fraction > MOST_FITTED:
            course = course.take(draw(rng, len(course), MOST_FITTED / real.fraction / len(course)))
        values = gaussian_like(course.values, real.data.standardized, rng)
        resampler = replace(real, data=replace(real.data, course=replace(course, values=values)))
        labels = np.stack([resampler(s, workers) for s in spawn(rng, _RESAMPLES)], axis=1)
        some = labels[:, :, draw(rng, len(values), _ITEMS / len(values))]
        pairs = Pairs(some[0], workers)
        return Evidence([pairs.scan(at_k, workers) for at_k in some], looseness(resampler, labels))


def _chance_of_less(values: np.ndarray, least_error: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the typical value of the references, rows 1 on, and the p-value of row 0."""
    logs, count = np.log(values + 1e-4), len(values) - 1
    # One more draw from the references' distribution follows Student's t. The least error keeps a
    # few references that happen to agree from making a trifle significant.
    error = np.maximum(logs[1:].std(axis=0, ddof=1) * np.sqrt(1 + 1 / count), least_error)
    typical = logs[1:].mean(axis=0)
    return np.exp(typical), special.stdtr(count - 1, (logs[0] - typical) / error)


def choose(ks: list[int], evidence: list[Evidence]) -> tuple[int, dict[str, np.ndarray]]:
    """Return the best k and the scores behind it. The data comes first, then the references."""
    ambiguity = np.array([[at_k.ambiguity for at_k in one.distributions] for one in evidence])
    columns, eligible, typical = {"ambiguity": ambiguity[0]}, np.ones(len(ks), bool), 1.0
    if len(evidence) > 1:
        columns["reference_ambiguity"], pvalue = _chance_of_less(ambiguity, 0.08)
        # A long cloud halves as stably as two true clusters do. Where the data could be no more
        # stable, the tightness of its clusters may speak instead.
        perfect = ambiguity[0] <= _FLOOR
        _, tighter = _chance_of_less(np.array([one.looseness for one in evidence]), 0.02)
        columns["pvalue"] = np.where(
            perfect, np.minimum(2 * np.minimum(pvalue, tighter), 1), pvalue
        )
        eligible = columns["pvalue"] * len(ks) <= _ALPHA
        typical = np.maximum(columns["reference_ambiguity"], 10 * _FLOOR * perfect)
    score = columns["score"] = np.log(typical / np.maximum(ambiguity[0], _FLOOR))
    if not eligible.any():
        return 1, columns
    return ks[np.flatnonzero(eligible & (score >= score[eligible].max() - _NEAR))[-1]], columns
