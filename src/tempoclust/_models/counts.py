"""What counting does to log2(count / size factor + c): its variance, and its bias with depth.

Both follow from a negative binomial at the gene's mean and the sample's depth. As in voom, they
give each value a weight. A shallow library also has lower logs at the same expression, since the
log of a noisy number is low on average; all weak genes would share that as a shape.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from .._runtime.parallel import blocks
from .noise import telling_rows

#: Mean counts, and the edges of bins of counts, over which the distribution is tabulated.
_MEANS = np.geomspace(1e-3, 1e5, 121)
_EDGES = np.unique(np.r_[np.arange(50), np.geomspace(50, 3e6, 330).round()])
#: Technical replicates reach about this, which the bins above still resolve.
_LEAST_DISPERSION = 0.003


@lru_cache(maxsize=4)
def _chances(dispersion: float) -> np.ndarray:
    """Return means × bins."""
    size = 1 / dispersion
    below = special.betainc(size, _EDGES[1:], size / (size + _MEANS[:, None]))
    chances = np.diff(below, axis=1, prepend=0)
    return chances / chances.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class CountNoise:
    """The counts behind some samples' logs."""

    #: For each sample: the counts that stand for one unit of the normalised values.
    depth: np.ndarray
    #: That of a typical sample, to whose logs the others are brought.
    typical_depth: float
    pseudocount: float
    dispersion: float

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the bias and the weight of each sample, at `_MEANS` in a typical one."""
        depth, chances = np.r_[self.typical_depth, self.depth], _chances(self.dispersion)
        middles = (_EDGES[:-1] + _EDGES[1:] - 1) / 2
        logs = np.log2(middles[:, None] / depth + self.pseudocount)
        mean = chances @ logs
        variance = chances @ np.square(logs) - np.square(mean)
        shift = mean - np.log2(_MEANS[:, None] / depth + self.pseudocount)
        grid = np.log(_MEANS)
        for j, ratio in enumerate(np.log(depth / self.typical_depth)):
            shift[:, j] = np.interp(grid + ratio, grid, shift[:, j])
            variance[:, j] = np.interp(grid + ratio, grid, variance[:, j])
        # A library that is too shallow to count a gene varies little, but is no more precise.
        variance = np.where(
            depth < self.typical_depth, np.maximum(variance, variance[:, :1]), variance
        )
        return shift[:, 1:] - shift[:, :1], variance[:, :1] / variance[:, 1:]

    def levels(self, logs: np.ndarray) -> np.ndarray:
        """Return each gene's mean normalised count, in which deep samples count more."""
        levels = np.empty(len(logs))
        for rows in blocks(logs):
            linear = np.exp2(logs[rows], dtype=np.float64) - self.pseudocount
            seen = ~np.isnan(linear)
            with np.errstate(invalid="ignore"):
                levels[rows] = np.einsum("ij,j->i", np.where(seen, linear, 0), self.depth) / (
                    seen @ self.depth
                )
        return np.where(levels > 1e-6 * self.pseudocount, levels, 0)

    def of(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the bias and the weight of each value, given each gene's mean normalised count."""
        with np.errstate(divide="ignore"):
            place = np.interp(
                np.log(levels * self.typical_depth), np.log(_MEANS), np.arange(len(_MEANS))
            )
        nearest = np.nan_to_num(place).round().astype(np.intp)
        bias, weights = (table[nearest] for table in self._tables)
        bias[~(levels > 0)] = 0  # a gene without counts stays constant
        return bias, weights

    def pvalues(self, logs: np.ndarray, point: np.ndarray) -> np.ndarray:
        """Return the chance that counting alone makes each gene's points differ so much."""
        seen, starts = ~np.isnan(logs), np.flatnonzero(np.diff(point, prepend=-1))
        linear = np.where(seen, np.exp2(logs, dtype=np.float64) - self.pseudocount, 0)
        counts, depth = (np.add.reduceat(x * self.depth, starts, axis=1) for x in (linear, seen))
        expected = depth * (counts.sum(axis=1) / np.maximum(depth.sum(axis=1), 1e-12))[:, None]
        squares = (np.square(counts - expected) / np.maximum(expected, 1e-12)).sum(axis=1)
        return special.chdtrc(np.count_nonzero(depth, axis=1) - 1, squares)


def dispersion(counts: np.ndarray, depth: np.ndarray, point: np.ndarray) -> float:
    """Return the typical squared coefficient of variation, beyond counting.

    It is from samples that are next to each other: replicates if there are any, else times.
    """
    pairs = np.flatnonzero(np.diff(point) == 0)
    pairs = pairs if len(pairs) else np.arange(len(point) - 1)
    some = counts[telling_rows(np.nan_to_num(counts))]
    a, b = some[:, pairs], some[:, pairs + 1]
    # Counting adds a known variance to the log ratio, and must not hide the rest.
    usable = np.minimum(a, b) >= 10
    if usable.sum() < 20:
        return 0.1  # what is usual between biological replicates
    ratios = (
        np.log(a[usable] / b[usable])
        - np.broadcast_to(np.log(depth[pairs] / depth[pairs + 1]), a.shape)[usable]
    )
    total = np.median(np.square(ratios)) / special.chdtri(1, 0.5)
    return max(float(total - np.median(1 / a[usable] + 1 / b[usable])) / 2, _LEAST_DISPERSION)
