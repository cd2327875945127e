"""From observations to fitted curves, and to the slots that hold them."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._memory import require_memory
from .._parallel import Workers
from .._stats.splines import Smoother
from .._timecourse import TimeAxis, TimeCourse, spread
from .curves import DERIVATIVE, axis_entries
from .observations import Observations
from .write import record


@dataclass(frozen=True)
class Curves:
    """Splines and their derivatives on an even grid."""

    values: TimeCourse
    derivatives: TimeCourse
    #: One for each condition.
    lam: np.ndarray
    df: np.ndarray

    def slots(self, key: str, n_obs: int, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Return the slots that hold the curves, for `Target.store`."""
        both = {key: self.values, key + DERIVATIVE: self.derivatives}
        obsm = {name: spread(one.values.view(), one.rows, n_obs) for name, one in both.items()}
        for matrix in obsm.values():
            matrix.flags.writeable = True  # `fit` made them, and shares them with nobody
        assert self.values.axis is not None
        smoothness = {"lam": self.lam.squeeze()[()], "df": self.df.squeeze()[()]}
        entry = record("smooth", params, **smoothness, **axis_entries(self.values.axis))
        return {"obsm": obsm, "uns": {key: entry}}


def default_dfs(axis: TimeAxis, count: int) -> np.ndarray:
    """Return degrees of freedom from nearly a line to nearly interpolation."""
    return (2 + (np.diff(axis.bounds).min() - 2) * np.geomspace(0.04, 0.85, count)).round(1)


def smoothers(data: Observations, workers: Workers) -> list[Smoother]:
    """Return a smoother for each condition."""
    design = np.bincount(data.point)
    return [
        Smoother(
            data.axis.times[part],
            data.means[:, part],
            None if data.counts is None else data.counts[:, part],
            design[part],
            data.scatter(part),
            workers,
        )
        for part in data.axis.segments
    ]


def fit(
    data: Observations, parts: list[Smoother], df: float | None, lam: float | None, n_points: int
) -> Curves:
    """Fit every condition at the smoothness asked for, or else at its least GCV."""
    most = min(len(part.times) for part in parts)
    if df is not None and lam is not None:
        raise ValueError("df and lam both set the smoothness. Pass one of them.")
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
    axis = TimeAxis(np.concatenate(grids), bounds, data.axis.conditions, data.axis.unit)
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
