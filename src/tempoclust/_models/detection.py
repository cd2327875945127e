"""Values that are missing because they lie below a limit of detection, as proteins' do.

If weak genes have more gaps than strong ones, each gene's level says how many it should have. A run
of empty time points that is far too long for that is no accident: there the gene was low.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from .moderation import false_discovery_rates

#: Fewer genes show no relation of gaps to intensity.
_FEWEST_GENES = 100
#: Finding plexes compares all pairs of samples.
_MOST_SAMPLES = 2000
#: The share of the runs called low that may be accidents.
_FDR = 0.01


class Detection(NamedTuple):
    """How gaps follow intensity."""

    #: The share of values that is missing, at some mean levels.
    levels: np.ndarray
    rates: np.ndarray
    #: The value that stands for "below detection".
    limit: float
    #: The largest chance at which a run of gaps counts as low.
    cutoff: float
    #: For each sample: see `plexes`.
    plex: np.ndarray


def plexes(gaps: np.ndarray) -> np.ndarray:
    """Return a code for each sample, shared by those that have nearly all their gaps in common."""
    from scipy.sparse.csgraph import connected_components

    both = gaps.T.astype(np.float32) @ gaps.astype(np.float32)
    alike = both > 0.9 * (np.add.outer(both.diagonal(), both.diagonal()) - both)
    return connected_components(alike, directed=False)[1]


def _single_gaps(gaps: np.ndarray, blocks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the gaps other than a whole group of samples, and the values that could be one."""
    lost = np.zeros(gaps.shape, bool)
    for codes in blocks:
        for group in np.flatnonzero(np.bincount(codes) > 1):
            lost[:, codes == group] |= gaps[:, codes == group].all(axis=1, keepdims=True)
    return gaps & ~lost, ~lost


def _longest_runs(
    single: np.ndarray, gaps: np.ndarray, point: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the points where all is missing, and the most single gaps in a run of those."""
    starts = np.searchsorted(point, np.arange(point[-1] + 1))
    counts = np.add.reduceat(single, starts, axis=1, dtype=np.intp)
    empty = np.logical_and.reduceat(gaps, starts, axis=1) & (counts > 0)
    runs = np.where(empty, counts, 0)
    for p in range(1, len(starts)):
        if p not in bounds:
            runs[:, p] += runs[:, p - 1] * empty[:, p]
    return empty, runs.max(axis=1)


def _levels(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.einsum("ij->i", np.where(gaps, 0, values), dtype=np.float64) / (~gaps).sum(axis=1)


def _chances(model: Detection, level: np.ndarray, runs: np.ndarray, n_points: int) -> np.ndarray:
    """Return a bound on the chance of such a run anywhere, in a gene that keeps its level."""
    return np.minimum(n_points * np.interp(level, model.levels, model.rates) ** runs, 1)


def fit_detection(
    values: np.ndarray, point: np.ndarray, bounds: np.ndarray, blocks: Sequence[np.ndarray]
) -> Detection | None:
    """Return how the gaps of rows × samples follow intensity; None if they do not."""
    if len(point) > _MOST_SAMPLES:
        return None
    gaps = np.isnan(values)
    level = _levels(values, gaps)
    order = np.argsort(level)[: np.count_nonzero(~np.isnan(level))]
    if len(order) < _FEWEST_GENES or not _follow_intensity(gaps.mean(axis=1)[order]):
        return None
    values, gaps, level = values[order], gaps[order], level[order]
    # Ratios vary more within a gene than between genes, and a low one is no weak signal.
    if level.var() <= np.nanvar(values, axis=1).mean():
        return None
    plex = plexes(gaps)
    single, possible = _single_gaps(gaps, [plex, *blocks])
    n_single, n_possible = single.sum(axis=1), possible.sum(axis=1)
    if not _follow_intensity(n_single / np.maximum(n_possible, 1)):
        return None
    runs, n_points = _longest_runs(single, gaps, point, bounds)[1], int(point[-1]) + 1
    starts = np.linspace(0, len(order), min(len(order) // 50, 40), endpoint=False).astype(int)
    middles = np.add.reduceat(level, starts) / np.diff(starts, append=len(order))
    limit = float(np.quantile(values[~gaps], 0.01))
    # The genes that are sought would raise the rates, so each round does without those found.
    is_low = runs > np.bincount(point).max()
    for _ in range(3):
        lost, tried = (np.add.reduceat(x * ~is_low, starts) for x in (n_single, n_possible))
        rates = optimize.isotonic_regression(
            (lost + 0.5) / (tried + 1), weights=tried + 1, increasing=False
        ).x
        chances = _chances(Detection(middles, rates, limit, 0, plex), level, runs, n_points)
        is_low = false_discovery_rates(chances) <= _FDR
    cutoff = float(chances[is_low].max(initial=_FDR / len(level))) * (1 + 1e-9)
    return Detection(middles, rates, limit, cutoff, plex)


def _follow_intensity(shares: np.ndarray) -> bool:
    """Tell whether, of genes in the order of their level, the weakest lack evidently more."""
    weak, strong = shares[: len(shares) // 10], shares[len(shares) // 2 :]
    error = np.sqrt(weak.var() / len(weak) + strong.var() / len(strong))
    return bool(weak.mean() > max(2 * strong.mean(), strong.mean() + 4 * error))


def below_detection(
    model: Detection,
    values: np.ndarray,
    point: np.ndarray,
    bounds: np.ndarray,
    blocks: Sequence[np.ndarray],
) -> np.ndarray:
    """Tell which gaps are low values: those at the empty points of a gene with too long a run."""
    gaps = np.isnan(values)
    single, level = _single_gaps(gaps, [model.plex, *blocks])[0], _levels(values, gaps)
    empty, runs = _longest_runs(single, gaps, point, bounds)
    is_low = (_chances(model, level, runs, empty.shape[1]) <= model.cutoff) & (level > model.limit)
    return single & empty[:, point] & is_low[:, None]
