"""Missing values: in the mean over replicates, and at empty time points."""

from itertools import product

import numpy as np

from .._runtime.jit import kernel
from .._runtime.parallel import blocks
from .._timecourse import TimeAxis


@kernel
def means_with_gaps(
    values: np.ndarray, weights: np.ndarray, point: np.ndarray, replicate: np.ndarray
) -> np.ndarray:
    """Average each row's measurements by time point, allowing for each replicate's own offset.

    Weighted least squares fits value = level of the point + offset of the replicate, by alternating
    between the two. A lost value is replaced by its fit. A point with no value at all is NaN.
    """
    n_points, n_replicates = point[-1] + 1, replicate.max() + 1
    out = np.empty((len(values), n_points))
    level, at_point, sizes = np.empty(n_points), np.empty(n_points), np.empty(n_points)
    offset, of_replicate, sums = (
        np.empty(n_replicates),
        np.empty(n_replicates),
        np.empty(n_replicates),
    )
    # Unsigned indices spare numba's check for negative ones.
    seen, point, replicate = (
        np.empty(len(point), np.uintp),
        point.view(np.uintp),
        replicate.view(np.uintp),
    )
    for i in range(len(values)):
        row, weight, n_seen, largest = values[i], weights[i], 0, 0.0
        at_point[:], of_replicate[:], offset[:] = 0, 0, 0
        for j in range(len(row)):
            if not np.isnan(row[j]):
                seen[n_seen], largest = j, max(largest, abs(row[j]))
                n_seen += 1
                at_point[point[j]] += weight[j]
                of_replicate[replicate[j]] += weight[j]
        for _ in range(10_000):
            level[:], sums[:] = 0, 0
            for k in range(n_seen):
                j = seen[k]
                level[point[j]] += weight[j] * (row[j] - offset[replicate[j]])
            for p in range(n_points):
                level[p] /= at_point[p]
            for k in range(n_seen):
                j = seen[k]
                sums[replicate[j]] += weight[j] * (row[j] - level[point[j]])
            change = 0.0
            for s in range(n_replicates):
                if of_replicate[s]:
                    change = max(change, abs(sums[s] / of_replicate[s] - offset[s]))
                    offset[s] = sums[s] / of_replicate[s]
            if change <= 1e-15 * largest:
                break
        out[i], sizes[:] = 0, 0
        for j in range(len(row)):
            if of_replicate[replicate[j]]:
                fit = level[point[j]] + offset[replicate[j]]
                out[i, point[j]] += weight[j] * (fit if np.isnan(row[j]) else row[j])
                sizes[point[j]] += weight[j]
        for p in range(n_points):
            out[i, p] /= sizes[p]
    return out


def too_sparse(values: np.ndarray, axis: TimeAxis, expected: np.ndarray) -> np.ndarray:
    """Tell which rows lack over a third of the expected time points, or a whole condition."""
    empty = np.isnan(values)
    lacking = [empty[:, segment].all(axis=1) for segment in axis.segments]
    return (3 * empty[:, expected].sum(axis=1) > expected.sum()) | np.any(lacking, axis=0)


def interpolated(values: np.ndarray, axis: TimeAxis) -> np.ndarray:
    """Fill empty points along true time within each condition; at its ends, with the nearest."""
    values = values.copy()
    for rows, segment in product(blocks(values), axis.segments):
        part, times = values[rows, segment], axis.times[segment]
        if not np.isnan(part).any():
            continue
        empty, positions = np.isnan(part), np.arange(len(times))
        row, column = np.nonzero(empty)
        before = np.maximum.accumulate(np.where(empty, -1, positions), axis=1)[row, column]
        ahead = np.minimum.accumulate(np.where(empty, len(times), positions)[:, ::-1], axis=1)
        after = ahead[row, -1 - column]
        before = np.where(before < 0, after, before)
        after = np.where(after == len(times), before, after)
        before, after = before % len(times), after % len(times)  # a wholly empty row stays NaN
        span = np.where(after > before, times[after] - times[before], np.inf)
        low, high = part[row, before], part[row, after]
        part[row, column] = low + (high - low) * ((times[column] - times[before]) / span)
    return values
