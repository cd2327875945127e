"""Which samples have failed: too shallow, or unlike their own replicates.

Biology can make a time point unlike all others, but it does so in every replicate. So a sample is
held against its replicates; without any, only depth or a sample that resembles nothing fails it.
"""

from typing import NamedTuple

import numpy as np

#: A library fails below this share of the usual depth: its counting noise is then tenfold.
_SHALLOW = 0.1
#: A sample is in doubt with this many times the usual variance: over three times the noise.
_NOISY = 10
#: It is still of use, at a low weight, if it correlates this well with a replicate or a neighbour.
_AGREEING = 0.9
#: It is to blame only if it has this many times the variance of its best replicate.
_TO_BLAME = 4


class Quality(NamedTuple):
    """A value for each sample."""

    #: The mean correlation with its replicates, and with the samples of the times beside it.
    replicates: np.ndarray
    neighbours: np.ndarray
    #: Its own variance over that of a typical sample; NaN without replicates.
    noise: np.ndarray
    #: The point whose samples it resembles far more than its own replicates, or −1.
    resembles: np.ndarray
    is_noisy: np.ndarray
    is_unrelated: np.ndarray
    #: Whether what was found is bad enough to leave it out.
    has_failed: np.ndarray


def peers(point: np.ndarray, condition: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return samples × samples: which are replicates, and which are at neighbouring times."""
    apart = np.abs(point[:, None] - point)
    return (apart == 0) & ~np.eye(len(point), dtype=bool), (apart == 1) & (
        condition[:, None] == condition
    )


def too_low(amount: np.ndarray, point: np.ndarray, condition: np.ndarray) -> np.ndarray:
    """Tell which samples have a tenth of the usual amount, and of the best of their peers."""
    place = point + condition + 1  # leaves an empty place before and after each condition
    best = np.zeros(place.max() + 2)
    np.maximum.at(best, place, amount)
    beside = np.maximum(best[place - 1], best[place + 1])
    nearest = np.where(np.bincount(place)[place] > 1, best[place], beside)
    return amount < _SHALLOW * np.minimum(np.median(amount), nearest)


def too_shallow(
    depth: np.ndarray, detected: np.ndarray, point: np.ndarray, condition: np.ndarray
) -> np.ndarray:
    """Tell which libraries have failed. Where all peers have too, they also lack half the genes."""
    is_bare = (depth < _SHALLOW * np.quantile(depth, 0.75)) & (
        detected < np.quantile(detected, 0.75) / 2
    )
    return too_low(depth, point, condition) | is_bare


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first's variance and the covariance of each two samples, over shared genes."""
    seen = (~np.isnan(values)).astype(float)
    filled = np.nan_to_num(values - np.nanmean(values))
    filled /= np.abs(filled).max() or 1
    with np.errstate(divide="ignore", invalid="ignore"):
        n = seen.T @ seen
        means = filled.T @ seen / n
        return np.square(filled).T @ seen / n - np.square(
            means
        ), filled.T @ filled / n - means * means.T


def correlations(values: np.ndarray) -> np.ndarray:
    """Return the correlation of each two samples, over the genes that both have."""
    variance, covariance = _moments(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (covariance / np.sqrt(variance * variance.T)).clip(-1, 1)


def _mean_of(matrix: np.ndarray, which: np.ndarray) -> np.ndarray:
    which = which & ~np.isnan(matrix)
    with np.errstate(invalid="ignore"):
        return np.where(which, matrix, 0).sum(axis=1) / which.sum(axis=1)


def _own_noise(distances: np.ndarray, replicates: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Split the variance of the difference of two replicates into the share of each.

    A third sample tells whose it is, as in the three-cornered hat of clocks: another replicate if
    there is one, and else a neighbour.
    """
    noise = np.full(len(distances), np.nan)
    for i in np.flatnonzero(replicates.any(axis=1)):
        own = np.flatnonzero(replicates[i])
        third = own if len(own) > 1 else np.flatnonzero(neighbours[i])
        shares = distances[i, own, None] + distances[i, third] - distances[np.ix_(own, third)]
        shares = shares[(own[:, None] != third) & ~np.isnan(shares)]
        noise[i] = np.median(shares) / 2 if len(shares) else np.nan
    return noise


def assess(
    logs: np.ndarray,
    adjusted: np.ndarray,
    point: np.ndarray,
    condition: np.ndarray,
    usable: np.ndarray,
) -> Quality:
    """Compare each sample with its `usable` peers.

    `logs` has genes of all levels, and `adjusted` strong ones, without subjects' offsets.
    """
    replicates, neighbours = (which & usable for which in peers(point, condition))
    alike = correlations(logs)
    variance, covariance = _moments(adjusted)
    distances = variance + variance.T - 2 * covariance
    pairs = distances[replicates & usable[:, None] & ~np.isnan(distances)]
    # The lower quartile, since a third of the samples may have failed.
    typical = float(np.quantile(pairs, 0.25)) / 2 if len(pairs) else 0.0
    noise = _own_noise(distances, replicates, neighbours) / (typical if typical > 1e-12 else np.nan)
    best = np.where(replicates, np.fmax(noise, 1), np.inf).min(axis=1)
    to_blame = usable & (noise > _TO_BLAME * best)

    same = point == np.arange(point[-1] + 1)[:, None]
    to_points = np.array([_mean_of(distances, own & usable & ~to_blame) for own in same])
    to_points[same | np.isnan(to_points)] = np.inf
    nearest, to_own = to_points.min(axis=0), _mean_of(distances, replicates)
    resembles = np.where(to_blame & (2 * nearest < to_own), to_points.argmin(axis=0), -1)
    # Two samples that would be ordinary in each other's places are named on less evidence.
    fits = np.where(nearest < 2 * (np.median(pairs) if len(pairs) else 0), resembles, -1)
    partners = (fits[:, None] == point) & (point[:, None] == fits)
    is_clear = to_blame & (_TO_BLAME * nearest < to_own)
    is_swapped = is_clear | partners.any(axis=1)
    closest = np.where(usable & ~np.eye(len(point), dtype=bool), np.nan_to_num(alike), -1).max(
        axis=1
    )
    # Levels make all samples of one organism correlate. Ratios and z-scores have none.
    is_unrelated = usable & (closest < 0.2) & (np.median(closest) > 0.8)
    is_noisy, near = to_blame & (noise > _NOISY), (replicates | neighbours) & ~np.isnan(alike)
    agrees = np.where(near, alike, -1).max(axis=1) >= _AGREEING
    # A subject that runs ahead of the others resembles a later time too. Unlike a swap, it stays
    # close to a neighbouring time, and no sample has taken its place.
    is_mutual = (partners & (is_clear | is_clear[:, None])).any(axis=1)
    is_far = np.where(near, distances, np.inf).min(axis=1) > 2 * nearest
    return Quality(
        _mean_of(alike, replicates),
        _mean_of(alike, neighbours),
        noise,
        np.where(is_swapped, resembles, -1),
        is_noisy,
        is_unrelated,
        is_unrelated | (is_noisy & ~agrees) | (is_clear & is_far) | is_mutual,
    )
