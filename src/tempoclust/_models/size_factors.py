"""Size factors: how deep each sample is, if most genes are steady."""

import numpy as np

from .._arrays import cluster_means
from .noise import MOST_SAMPLES, telling_rows

#: Size factors need at least this many genes to take a median over.
LEAST_GENES = 10


#: A count below this is too coarse for its ratio to be one of a median.
_LEAST_COUNT = 5
#: The counts that a pool of genes should have in the shallowest sample.
_POOL = 30
#: Even a bacterium has this many genes. A table of fewer may be a selection.
_GENOME = 2000
#: A steady gene varies over time by less than this, in log2: within about 1.5-fold either way.
_STEADY = 0.4


def _median_of_ratios(values: np.ndarray) -> np.ndarray | None:
    """Return those of Anders and Huber (2010); None from too few genes."""
    seen = values > 0
    measured = seen.any(axis=0)
    seen, factors = seen[:, measured], np.ones(values.shape[1])
    # Whole genes if there are enough. Else also those with gaps, and last those with zeros, which
    # make shallow samples look deeper.
    mostly = seen.mean(axis=1) >= 0.5
    for usable in (seen.all(axis=1), mostly & (values != 0).all(axis=1), mostly):
        if usable.sum() >= np.clip(len(values) / 10, LEAST_GENES, 200):
            break
    if usable.sum() < LEAST_GENES:
        return None
    seen = seen[usable].T
    logs = np.log(values[usable][:, measured].T, where=seen, out=np.zeros(seen.shape))
    offsets = np.zeros(len(logs))
    # With gaps, a gene's mean depends on which samples it was seen in, so the two alternate.
    for _ in range(1 if seen.all() else 10):
        ratios = logs - ((logs - offsets[:, None]) * seen).sum(axis=0) / seen.sum(axis=0)
        offsets = np.array(
            [np.median(r[s]) if s.any() else 0 for r, s in zip(ratios, seen, strict=True)]
        )
        offsets -= 0 if seen.all() else offsets.mean()
    factors[measured] = np.exp(offsets)
    return factors


def _of_pools(counts: np.ndarray) -> np.ndarray:
    """Return the median ratios of pools of like genes, each large enough to be counted everywhere.

    Among single genes, those that a shallow sample happens to have counted make it look deeper.
    """
    totals = counts.sum(axis=0)
    means = counts.sum(axis=1)
    order = np.lexsort((counts @ np.arange(counts.shape[1]), means))[::-1]
    # One failed library must not make pools of all genes for the others.
    expected = means[order] * max(totals.min(), np.median(totals) / 100) / totals.sum()
    pools = np.cumsum(np.minimum(expected / _POOL, 1)).astype(int)
    pooled = np.add.reduceat(counts[order], np.flatnonzero(np.diff(pools, prepend=-1)))[:-1]
    if len(pooled) >= LEAST_GENES:
        medians = np.median(pooled / (pooled / totals).mean(axis=1, keepdims=True), axis=0)
        totals = np.where(np.median(pooled, axis=0) >= _LEAST_COUNT, medians, totals)
    return totals / np.exp(np.log(totals).mean())


def size_factors(values: np.ndarray, units: np.ndarray | None) -> np.ndarray | None:
    """Return a factor for each sample; None from too few genes. `units` are those of one count."""
    measured = (values > 0).any(axis=0)
    if units is not None and measured.any():
        some = values if measured.all() else values[:, measured]
        lowest = some.min(axis=1)
        whole = some[lowest > 0]
        is_rich = len(whole) >= min(len(values) / 10, 200) and len(whole) > 0
        if is_rich:
            shallowest = (whole.sum(axis=0) / units[measured]).argmin()
            is_rich = np.median(whole[:, shallowest]) >= _LEAST_COUNT * units[measured][shallowest]
        counts = some[~np.isnan(lowest)] / units[measured] if not is_rich else some[:0]
        if (counts.sum(axis=1) > 0).sum() >= LEAST_GENES and counts.sum(axis=0).all():
            factors = np.ones(values.shape[1])
            factors[measured] = (
                _of_pools(counts) * units[measured] / np.exp(np.log(units[measured]).mean())
            )
            return factors
    return _median_of_ratios(values)


def lack_steady_majority(logs: np.ndarray, factors: np.ndarray, point: np.ndarray) -> bool:
    """Tell whether factors would take a response that most genes share for the samples' depth.

    `logs` are the values that they give. A whole genome has no other reference than itself, so it
    keeps them, unless its replicates show that it was normalised already.
    """
    some, n_points = logs[telling_rows(logs)], int(point[-1]) + 1
    if len(some) < LEAST_GENES:
        return False
    means, sizes = cluster_means(some.T, point, n_points).T, np.bincount(point)
    centred, n_spare = means - means.mean(axis=1, keepdims=True), len(point) - n_points
    if n_spare:
        noise = np.square(some - means[:, point]).sum(axis=1) / n_spare * (1 / sizes).mean()
    elif n_points > MOST_SAMPLES:
        noise = np.square(np.diff(means)).mean(axis=1) / 2
    else:  # a response lies in few directions, and noise in all alike
        noise = np.median(
            np.linalg.eigvalsh(centred.T @ centred / len(some))[1 : max(n_points - 1, 2)]
        )
    if np.median(np.square(centred).sum(axis=1) / (n_points - 1) - noise) < _STEADY**2:
        return False
    if len(logs) < _GENOME:
        return True
    depth = np.log2(factors)
    between = np.bincount(point, depth) / sizes
    # Raw libraries differ in depth by more than 5%.
    return bool(
        n_spare
        and np.square(depth - between[point]).sum() / n_spare < np.log2(1.05) ** 2 < between.var()
    )
