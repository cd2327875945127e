"""The methods written straight from their definitions, as slowly as need be."""

import itertools

import numpy as np
from scipy.stats import wasserstein_distance


def matrix(values, distance):
    return np.array([[distance(x, y) for y in values] for x in values])


def slope(x, y, times, weighted=False):
    steps = np.diff(times)
    weights = steps / steps.mean() if weighted else 1
    return np.sqrt((weights * (np.diff(x) / steps - np.diff(y) / steps) ** 2).sum())


def frechet(x, y, times, time_scale=None):
    scale = 1 / np.diff(times).mean() if time_scale is None else time_scale
    best = {}
    for a, b in itertools.product(range(len(x)), repeat=2):
        before = [best[cell] for cell in [(a - 1, b), (a, b - 1), (a - 1, b - 1)] if cell in best]
        link = np.hypot(scale * (times[a] - times[b]), x[a] - y[b])
        best[a, b] = max(link, min(before, default=0))
    return best[a, b]


def dtw(x, y, times=None, step="symmetric2", cost="absolute", window=None):
    power, best = 1 if cost == "absolute" else 2, {}
    moves = [(1, 0, 1), (0, 1, 1), (1, 1, 2 if step == "symmetric2" else 1)]
    for a, b in itertools.product(range(len(x)), repeat=2):
        if window is None or abs(a - b) <= window:
            here = abs(x[a] - y[b]) ** power
            ways = [best[a - i, b - j] + n * here for i, j, n in moves if (a - i, b - j) in best]
            best[a, b] = min(ways, default=here)
    return best[len(x) - 1, len(x) - 1] ** (1 / power)


def lagged(x, y, times, max_lag=None):
    most, n = len(x) // 4 if max_lag is None else max_lag, len(x)
    best, gaps = -1, [np.mean((times[lag:] - times[: n - lag]) ** 2) for lag in range(most + 1)]
    for lag in range(most + 1):
        for a, b in [(x[lag:], y[: n - lag]), (y[lag:], x[: n - lag])]:
            r = np.corrcoef(a, b)[0, 1] if np.ptp(a) and np.ptp(b) else 0
            best = max(best, r * np.exp(-gaps[lag] / (gaps[-1] / np.log(2))) if lag else r)
    return 1 - best


def wasserstein(x, y, times):
    spans = np.diff(np.r_[times[0], (times[1:] + times[:-1]) / 2, times[-1]])
    return wasserstein_distance(times, times, (x - x.min()) * spans, (y - y.min()) * spans)


def consensus(labels):
    """From resamples × items labels, where 255 is "not drawn"."""
    drawn = sum(np.outer(row != 255, row != 255).astype(int) for row in labels)
    together = sum(((row[:, None] == row) & (row != 255)).astype(int) for row in labels)
    matrix = together / np.maximum(drawn, 1)
    np.fill_diagonal(matrix, 1)
    return matrix


def pam(distances, k, weights):
    """BUILD takes the last of tied rows and SWAP the first, as R does."""

    def cost(medoids):
        return round(float(weights @ distances[:, medoids].min(axis=1)), 9)

    rows, medoids = range(len(distances)), []
    for _ in range(k):
        others = [row for row in reversed(rows) if row not in medoids]
        medoids = sorted([*medoids, min(others, key=lambda row: cost([*medoids, row]))])
    while True:
        swaps = [
            sorted({*medoids, row} - {old}) for row in rows if row not in medoids for old in medoids
        ]
        best = min(swaps, key=cost, default=medoids)
        if cost(best) >= cost(medoids):
            return medoids
        medoids = best
