"""Cubic smoothing splines for many genes at once, by Reinsch's banded equations.

A gene's observations enter as their mean and summed weight at each time. With B = R + α QᵀW⁻¹Q, the
second derivatives are B⁻¹Qᵀy, and the fit is y − αW⁻¹Q times those (Green and Silverman 1994).
Genes that lack the same observations share one factorisation of B.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize
from scipy.interpolate import CubicSpline

from .._runtime.jit import inlined, kernel
from .._runtime.parallel import Workers, spans

#: log α is sought within this of 0, where times are in mean steps.
_REACH = 60.0


@inlined
def _factor(
    times: np.ndarray, counts: np.ndarray, alpha: float, at: np.ndarray, work: np.ndarray
) -> tuple[int, float]:
    """Factor B = LDLᵀ for the times that have observations. Return their number, and the trace."""
    m = 0
    for j in range(len(times)):
        at[m] = j
        m += counts[j] > 0
    # 1/interval, α/count, 1/D and the two bands of L. Place j belongs to the j-th such time.
    g, v, d, e, f = work[0], work[1], work[2], work[3], work[4]
    for j in range(m):
        g[j] = 1 / (times[at[j + 1]] - times[at[j]]) if j < m - 1 else 0
        v[j] = alpha / counts[at[j]]
    d1 = d2 = e1 = f1 = f2 = 0.0
    for j in range(1, m - 1):
        mid = g[j - 1] + g[j]
        d0 = (times[at[j + 1]] - times[at[j - 1]]) / 3 - e1 * e1 * d1 - f2 * f2 * d2
        d0 += g[j - 1] ** 2 * v[j - 1] + mid**2 * v[j] + g[j] ** 2 * v[j + 1]
        beside = (times[at[j + 1]] - times[at[j]]) / 6 - e1 * f1 * d1
        beside -= g[j] * (mid * v[j] + (g[j] + g[j + 1]) * v[j + 1])
        d[j] = 1 / d0
        e[j], f[j] = beside * d[j], g[j] * g[j + 1] * v[j + 1] * d[j]
        d1, d2, e1, f1, f2 = d0, d1, e[j], f[j], f1
    # The trace is 2 + tr(B⁻¹R), which takes only the middle bands of B⁻¹.
    trace, s11, s12, s22 = 2.0, 0.0, 0.0, 0.0
    for j in range(m - 2, 0, -1):
        s01, s02 = -e[j] * s11 - f[j] * s12, -e[j] * s12 - f[j] * s22
        s11, s12, s22 = d[j] - e[j] * s01 - f[j] * s02, s01, s11
        trace += s11 * (times[at[j + 1]] - times[at[j - 1]]) / 3
        trace += s01 * (times[at[j + 1]] - times[at[j]]) / 3
    return m, trace


@inlined
def _between_knots(
    times: np.ndarray, at: np.ndarray, m: int, bend: np.ndarray, fit: np.ndarray
) -> None:
    """Evaluate a fit at the times without observations; beyond its ends it is straight."""
    piece = 0
    for j in range(len(times)):
        piece += piece < m - 2 and j > at[piece + 1]
        a, b = at[piece], at[piece + 1]
        if j != a and j != b:
            h = times[b] - times[a]
            u = (times[j] - times[a]) / h
            inner = u * (1 - u) * ((1 + u) * bend[piece + 1] + (2 - u) * bend[piece])
            curve = u * bend[piece + 1] if u < 0 else (1 - u) * bend[piece] if u > 1 else inner
            fit[j] = fit[a] + u * (fit[b] - fit[a]) - curve * h * h / 6


@kernel
def _smooth(
    times: np.ndarray,
    means: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    alpha: float,
    out: np.ndarray,
) -> tuple[float, float]:
    """Return the summed weighted squares and traces of `rows`. Fill `out`, unless it is empty."""
    n_times = len(times)
    at, work = np.zeros(n_times + 1, np.uintp), np.zeros((6, n_times + 1))
    g, v, d, e, f, bend = work[0], work[1], work[2], work[3], work[4], work[5]
    m, trace, squares, traces, last = 0, 0.0, 0.0, 0.0, rows[0]
    for i in rows:
        differs = m == 0
        for j in range(n_times):
            differs |= counts[i, j] != counts[last, j]
        if differs:
            (m, trace), last = _factor(times, counts[i], alpha, at, work), i
        z1 = z2 = 0.0
        before = (means[i, at[1]] - means[i, at[0]]) * g[0]
        for j in range(1, m - 1):
            slope = (means[i, at[j + 1]] - means[i, at[j]]) * g[j]
            bend[j] = slope - before - z2 - z1 * e[j - 1]
            z1, z2, before = bend[j], z1 * f[j - 1], slope
        bend[m - 1] = z1 = z2 = 0.0
        for j in range(m - 2, 0, -1):
            bend[j] = bend[j] * d[j] - f[j] * z2 - e[j] * z1
            z1, z2 = bend[j], z1
        before = 0.0
        for j in range(m):
            third = (bend[j + 1] - bend[j]) * g[j]
            residual, before = v[j] * (third - before), third
            squares += counts[i, at[j]] * residual * residual
            if len(out):
                out[i, at[j]] = means[i, at[j]] - residual
        traces += trace
        if len(out) and m < n_times:
            _between_knots(times, at, m, bend, out[i])
    return squares, traces


@dataclass(frozen=True)
class Smoother:
    """The observations of one condition. Every gene has some at two times or more."""

    times: np.ndarray
    #: Genes × times: the observations' mean, and their summed weight; None if that is `design`.
    means: np.ndarray
    counts: np.ndarray | None
    #: The summed weight at each time, for a gene that lacks nothing. The mean weight is 1.
    design: np.ndarray
    #: The weighted squares of all observations about their means, and how many there are.
    scatter: float
    n_observations: int
    workers: Workers

    @cached_property
    def _steps(self) -> np.ndarray:
        return (self.times - self.times[0]) * ((len(self.times) - 1) / np.ptp(self.times))

    @cached_property
    def _alpha_per_lam(self) -> float:
        """λ weighs the penalty against the mean square in true time; α against the sum in steps."""
        return float(self.design.sum() * ((len(self.times) - 1) / np.ptp(self.times)) ** 3)

    @cached_property
    def _order(self) -> np.ndarray:
        """The genes, with those that lack the same observations next to each other."""
        if self.counts is None:
            return np.arange(len(self.means))
        weights = np.random.default_rng(0).random(len(self.times))
        return np.argsort(np.einsum("ij,j->i", self.counts, weights))

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        counts = (
            np.broadcast_to(self.design, self.means.shape) if self.counts is None else self.counts
        )
        return np.require(self.means, np.float64, ["C", "W"]), np.require(
            counts, np.float64, ["C", "W"]
        )

    def _matrix(self, lam: float) -> tuple[np.ndarray, float]:
        """Return the fits to unit vectors, as rows, and their trace."""
        n, alpha = len(self.times), lam * self._alpha_per_lam
        fits, counts = np.empty((n, n)), np.tile(self.design.astype(np.float64), (n, 1))
        return fits, _smooth(self._steps, np.eye(n), counts, np.arange(n), alpha, fits)[1] / n

    def _run(self, lam: float, out: np.ndarray) -> np.ndarray:
        def task(part: slice) -> tuple[float, float]:
            return _smooth(self._steps, *self._arrays, self._order[part], alpha, out)

        alpha, parts = (
            lam * self._alpha_per_lam,
            spans(len(self.means), 2**16 // len(self.times) + 1),
        )
        return np.sum(self.workers.map(task, parts, "splines"), axis=0)

    def df(self, lam: float) -> float:
        """Return the trace of the smoother for a gene that lacks nothing."""
        return self._matrix(lam)[1]

    def lam(self, df: float) -> float:
        """Return the λ at which the trace is `df`, from 2 (a line) to the number of times."""
        if df >= len(self.times):
            return 0.0

        def excess(log_alpha: float) -> float:
            return self.df(np.exp(log_alpha) / self._alpha_per_lam) - max(df, 2 + 1e-12)

        return float(np.exp(optimize.brentq(excess, -_REACH, _REACH)) / self._alpha_per_lam)

    def gcv(self, lam: float) -> float:
        """Return the generalised cross-validation score of all genes' observations together."""
        (squares, traces), n = self._run(lam, np.empty((0, 0))), self.n_observations
        return (
            float((squares + self.scatter) * n / (n - traces) ** 2) if n > traces + 1e-6 else np.nan
        )

    def best_lam(self) -> float:
        """Return the λ with the least GCV."""
        if len(self.times) == 2:
            return 0.0
        # A coarse grid first, since GCV may have several minima.
        rough, smooth = self.lam(len(self.times) - 0.02), self.lam(2.002)
        grid = np.log(np.geomspace(1, smooth / rough, 12))
        scores = np.array([self.gcv(rough * np.exp(x)) for x in grid])
        # Where the data cannot tell, as at three times without replicates, follow it.
        best = int(np.argmax(scores <= scores.min() * (1 + 1e-9)))
        if np.ptp(scores) <= 1e-9 * scores.min():
            return rough
        found = optimize.minimize_scalar(
            lambda x: self.gcv(rough * np.exp(x)),
            bounds=(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]),
            options={"xatol": 2e-3},
        )
        return float(rough * np.exp(found.x))

    def curves(self, lam: float, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return every gene's spline and its derivative at the times of a grid."""
        if self.counts is None:  # one smoother matrix serves all genes
            values, basis = self.means, self._matrix(lam)[0]
        else:
            values, basis = np.empty(self.means.shape), np.eye(len(self.times))
            self._run(lam, values)
        spline = CubicSpline(self.times, basis.T, bc_type="natural")
        to_curve, to_slope = spline(grid).T, spline(grid, 1).T
        # Fresh memory costs more than the products: so one allocation, and small temporaries.
        curves, slopes = np.empty((2, len(values), len(grid)))
        for part in spans(len(values), 1024):
            np.matmul(values[part], to_curve, out=curves[part])
            # Without its level, a flat gene has a derivative of exactly 0.
            relative = np.subtract(values[part], values[part, :1], dtype=np.float64)
            np.matmul(relative, to_slope, out=slopes[part])
        return curves, slopes
