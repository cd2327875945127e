"""From the observations of all conditions to fitted curves."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np

from .._models.splines import Smoother
from .._runtime.memory import require_memory
from .._runtime.parallel import Workers
from .._timecourse import TimeAxis, TimeCourse
from .pca import principal_axes


@dataclass(frozen=True)
class Observations:
    """Measurements with nothing filled in, and their plain weighted mean at each time."""

    rows: np.ndarray
    axis: TimeAxis
    #: Trajectories × samples, NaN where a value is missing, and the point of `axis` of each sample.
    values: np.ndarray
    point: np.ndarray
    #: By sample or by value, and 1 on average.
    weights: np.ndarray
    #: Trajectories × points: the mean (NaN of none), and the summed weight unless all rows share
    #: it.
    means: np.ndarray
    counts: np.ndarray | None

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        axis: TimeAxis,
        values: np.ndarray,
        point: np.ndarray,
        weights: np.ndarray | None,
    ) -> Self:
        """Sum measurements up by time point."""
        seen, replicated = ~np.isnan(values), len(point) > len(axis.times)
        weights = np.ones(len(point)) if weights is None else weights / np.nanmean(weights)
        counts = None if weights.ndim == 1 and seen.all() else np.where(seen, weights, 0)
        means = values
        if replicated:
            to_point = (point[:, None] == np.arange(len(axis.times))).astype(np.float64)
            if counts is None:
                means = values @ (to_point * weights[:, None]) / (weights @ to_point)
            else:
                sums, counts = (np.where(seen, values, 0) * counts) @ to_point, counts @ to_point
                means = sums / np.where(counts, counts, np.nan)
        return cls(rows, axis, values, point, weights, means, counts)

    def take(self, which: np.ndarray) -> Self:
        """Keep the trajectories of a mask."""
        return replace(
            self,
            rows=self.rows[which],
            values=self.values[which],
            weights=self.weights[which] if self.weights.ndim == 2 else self.weights,
            means=self.means[which],
            counts=None if self.counts is None else self.counts[which],
        )

    def smoothers(self, workers: Workers) -> list[Smoother]:
        """Return a smoother for each condition."""
        design = np.bincount(self.point, self.weights if self.weights.ndim == 1 else None)
        smoothers = []
        for part in self.axis.segments:
            own = slice(*np.searchsorted(self.point, [part.start, part.stop]))
            values, scatter = self.values[:, own], 0.0
            if len(self.point) > len(self.axis.times):
                squares = np.square(values - self.means[:, self.point[own]], dtype=np.float64)
                scatter = float(
                    np.nansum(np.multiply(squares, self.weights[..., own], out=squares))
                )
            counts = None if self.counts is None else self.counts[:, part]
            n_seen = values.size - (0 if counts is None else int(np.isnan(values).sum()))
            times, means = self.axis.times[part], self.means[:, part]
            smoothers.append(Smoother(times, means, counts, design[part], scatter, n_seen, workers))
        return smoothers


@dataclass(frozen=True)
class Curves:
    """Splines and their derivatives on an even grid."""

    values: TimeCourse
    derivatives: TimeCourse
    #: One for each condition.
    lam: np.ndarray
    df: np.ndarray


def default_dfs(axis: TimeAxis, count: int) -> np.ndarray:
    """Return degrees of freedom from nearly a line to nearly interpolation."""
    return (2 + (np.diff(axis.bounds).min() - 2) * np.geomspace(0.04, 0.85, count)).round(1)


def fit_curves(
    data: Observations, parts: list[Smoother], df: float | None, lam: float | None, n_points: int
) -> Curves:
    """Fit every condition at the smoothness asked for, or else at its least GCV."""
    most = min(len(part.times) for part in parts)
    if df is not None and not (isinstance(df, Real) and 2 <= df <= most):
        raise ValueError(f"df must be from 2 (a line) to the {most} time points, not {df!r}.")
    if lam is not None and not (isinstance(lam, Real) and 0 <= lam < np.inf):
        raise ValueError(f"lam must be a finite number of at least 0, not {lam!r}.")
    if not (isinstance(n_points, Integral) and 2 <= n_points <= 1000):
        raise ValueError(f"n_points must be a whole number from 2 to 1,000, not {n_points!r}.")
    require_memory(16 * len(data.rows) * n_points * len(parts), "The curves", "Lower n_points")
    lams = [float(lam) if lam is not None else p.lam(df) if df else p.best_lam() for p in parts]
    grids = [np.linspace(part.times[0], part.times[-1], n_points) for part in parts]
    bounds = n_points * np.arange(len(parts) + 1)
    axis = replace(data.axis, times=np.concatenate(grids), bounds=bounds)
    values, derivatives = (
        TimeCourse(
            (np.hstack(both) if len(both) > 1 else both[0]).astype(data.values.dtype, copy=False),
            data.rows,
            axis,
        )
        for both in zip(*map(Smoother.curves, parts, lams, grids), strict=True)
    )
    return Curves(
        values, derivatives, np.array(lams), np.array(list(map(Smoother.df, parts, lams)))
    )


class Scan(NamedTuple):
    """For each smoothness: the GCV, and the PCA of the derivatives."""

    gcv: np.ndarray
    variance_ratio: np.ndarray
    eigenvectors: np.ndarray
    axis: TimeAxis


def scan_smoothness(data: Observations, dfs: np.ndarray, n_points: int, workers: Workers) -> Scan:
    """Fit the curves at each of several degrees of freedom."""
    parts, scores, ratios = data.smoothers(workers), [], []
    vectors: list[np.ndarray] = []
    for df in dfs:
        curves = fit_curves(data, parts, df, None, n_points)
        ratio, axes = principal_axes(curves.derivatives.values)
        scores.append(sum(part.gcv(lam) for part, lam in zip(parts, curves.lam, strict=True)))
        ratios.append(ratio)
        # Each eigenvector takes the sign under which it is most like the one before.
        flipped = (axes[:2] * vectors[-1]).sum(axis=1, keepdims=True) < 0 if vectors else False
        vectors.append(np.where(flipped, -axes[:2], axes[:2]))
    assert curves.values.axis is not None
    return Scan(np.array(scores), np.array(ratios), np.array(vectors), curves.values.axis)
