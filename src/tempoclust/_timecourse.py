"""The immutable value that passes from the data layer to the array packages."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from ._parallel import blocks


@dataclass(frozen=True)
class TimeAxis:
    """What the columns of a time course are: each condition's times in turn, ascending."""

    times: np.ndarray
    #: The first column of each condition, then the number of columns.
    bounds: np.ndarray
    #: One name per condition; empty where the design has none.
    conditions: tuple[str, ...] = ()
    unit: str = ""

    @classmethod
    def of_positions(cls, n_columns: int) -> Self:
        """Return a stand-in for a plain matrix, whose columns count from 0."""
        return cls(np.arange(float(n_columns)), np.array([0, n_columns]))

    @property
    def segments(self) -> list[slice]:
        """The columns of each condition."""
        return [slice(start, stop) for start, stop in pairwise(self.bounds.tolist())]

    def mean_step(self, segment: slice) -> float:
        """Return the mean interval between the times of one condition."""
        times = self.times[segment]
        return float(times[-1] - times[0]) / (len(times) - 1)


@dataclass(frozen=True)
class TimeCourse:
    """Complete, finite trajectories, and where they came from."""

    #: Trajectories × columns, float32 or float64. It may share memory with the user's matrix.
    values: np.ndarray
    #: The position of each trajectory in the AnnData, ascending.
    rows: np.ndarray
    #: None for a plain matrix.
    axis: TimeAxis | None

    def __post_init__(self) -> None:
        values = self.values.view()
        values.flags.writeable = False
        object.__setattr__(self, "values", values)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: np.ndarray) -> Self:
        """Keep the trajectories that a mask or ascending positions pick."""
        return replace(self, values=self.values[which], rows=self.rows[which])

    def binned(self, most: int, counts: np.ndarray) -> tuple[Self, np.ndarray]:
        """Average neighbouring time points, down to `most` in each condition.

        `counts` are the measurements behind each point. Those behind each bin are returned too.
        """
        assert self.axis is not None
        sizes = np.minimum(lengths := np.diff(self.axis.bounds), most)
        bounds = np.r_[0, sizes.cumsum()]
        pieces = zip(bounds, sizes, lengths, strict=False)
        bins = np.concatenate([first + np.arange(n) * size // n for first, size, n in pieces])
        times = cluster_means(self.axis.times[:, None], bins, bounds[-1], counts)[:, 0]
        values = cluster_means(self.values.T, bins, bounds[-1], counts).T
        axis = replace(self.axis, times=times, bounds=bounds)
        return replace(self, values=values, axis=axis), np.bincount(bins, counts)


def spread(values: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """Put values at their ascending `rows`, and NaN in the others. If none, nothing is copied."""
    if n_rows == len(rows):
        return values
    whole = np.full((n_rows, *values.shape[1:]), np.nan, values.dtype)
    whole[rows] = values
    return whole


def cluster_means(
    values: np.ndarray, codes: np.ndarray, k: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the mean of each cluster's rows; 0 for one that has none."""
    n, totals = len(codes), np.bincount(codes, weights, k)
    shares = np.ones(n) if weights is None else weights
    members = sparse.csc_matrix((shares, codes, np.arange(n + 1)), shape=(k, n))
    return members @ values / np.where(totals > 0, totals, 1)[:, None]


def _extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's least and greatest value."""
    low, high = np.empty((2, len(values)), values.dtype)
    for rows in blocks(values):
        # numpy is several times slower along many short rows than down a few long columns.
        block = np.asfortranarray(values[rows]) if values.shape[1] < 40 else values[rows]
        low[rows], high[rows] = block.min(axis=1), block.max(axis=1)
    return low, high


def varies(values: np.ndarray) -> np.ndarray:
    """Tell which rows differ from a constant by more than rounding."""
    low, high = _extremes(values)
    return high - low > 4 * np.finfo(values.dtype).eps * np.maximum(high, -low)


def z_scores(values: np.ndarray) -> np.ndarray:
    """Give each row mean 0 and standard deviation 1 (divisor n). Every row must vary."""
    out = np.empty(values.shape, values.dtype)
    for rows in blocks(values):
        centred = values[rows] - values[rows].mean(axis=1, keepdims=True, dtype=np.float64)
        centred /= _extremes(np.abs(centred))[1][:, None]  # keeps the squares in range
        squares = np.einsum("ij,ij->i", centred, centred) / values.shape[1]
        out[rows] = np.divide(centred, np.sqrt(squares)[:, None], out=centred)
    return out
