"""Missing values: in the mean over samples, and at empty time points."""

from itertools import product

import numpy as np

from .._jit import kernel
from .._parallel import blocks
from .._timecourse import TimeAxis


@kernel
def means_with_gaps(values: np.ndarray, point: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Average each row's measurements by time point, allowing for each sample's own offset.

    Least squares fits value = level of the point + offset of the sample, by alternating between
    the two. A lost value is replaced by its fit. A point with no value at all is NaN.
    """
    n_points, n_samples = point[-1] + 1, sample.max() + 1
    out = np.empty((len(values), n_points))
    level, at_point, sizes = np.empty(n_points), np.empty(n_points), np.empty(n_points)
    offset, of_sample, sums = np.empty(n_samples), np.empty(n_samples), np.empty(n_samples)
    seen = np.empty(len(point), np.intp)
    for i in range(len(values)):
        row, n_seen, largest = values[i], 0, 0.0
        at_point[:], of_sample[:], offset[:] = 0, 0, 0
        for j in range(len(row)):
            if not np.isnan(row[j]):
                seen[n_seen], largest = j, max(largest, abs(row[j]))
                n_seen += 1
                at_point[point[j]] += 1
                of_sample[sample[j]] += 1
        for _ in range(10_000):
            level[:], sums[:] = 0, 0
            for j in seen[:n_seen]:
                level[point[j]] += row[j] - offset[sample[j]]
            for p in range(n_points):
                level[p] /= at_point[p]
            for j in seen[:n_seen]:
                sums[sample[j]] += row[j] - level[point[j]]
            change = 0.0
            for s in range(n_samples):
                if of_sample[s]:
                    change = max(change, abs(sums[s] / of_sample[s] - offset[s]))
                    offset[s] = sums[s] / of_sample[s]
            if change <= 1e-15 * largest:
                break
        out[i], sizes[:] = 0, 0
        for j in range(len(row)):
            if of_sample[sample[j]]:
                fit = level[point[j]] + offset[sample[j]]
                out[i, point[j]] += fit if np.isnan(row[j]) else row[j]
                sizes[point[j]] += 1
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
