"""The moderated F-test (Smyth 2004) of two nested linear models, for rows with missing values."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from .._jit import kernel

#: Squares below this share of a row's total are rounding.
_ROUNDING = 1e-13


class Test(NamedTuple):
    """The statistic and p-value of each row, NaN where it has too few values, and the prior."""

    statistic: np.ndarray
    pvalue: np.ndarray
    prior_df: float


@kernel
def _release(
    projector: np.ndarray, gaps: np.ndarray, residuals: np.ndarray, rss: np.ndarray, df: np.ndarray
) -> None:
    """Take missing values out of a fit that took them for 0.

    Leaving a value out is the same as letting it be whatever fits best. That is a small least
    squares problem in the projector's rows and columns for the gaps, solved by elimination.
    """
    most = gaps.shape[1]
    at, b, a = np.empty(most, np.intp), np.empty(most), np.empty((most, most))
    for i in range(len(gaps)):
        n = 0
        for j in range(most):
            if gaps[i, j]:
                at[n], b[n] = j, residuals[i, j]
                for c in range(n + 1):
                    a[c, n] = projector[j, at[c]]
                n += 1
        for p in range(n):
            if a[p, p] > 1e-9:  # otherwise the gap took a parameter with it
                rss[i] -= b[p] * b[p] / a[p, p]
                df[i] -= 1
                for r in range(p + 1, n):
                    factor = a[p, r] / a[p, p]
                    b[r] -= factor * b[p]
                    for c in range(r, n):
                        a[r, c] -= factor * a[p, c]


def indicators(codes: np.ndarray) -> np.ndarray:
    """Return a design with a level for each code."""
    return (codes[:, None] == np.unique(codes)).astype(float)


def residual_df(design: np.ndarray) -> int:
    """Return the degrees of freedom that a design leaves."""
    return len(design) - int(np.linalg.matrix_rank(design))


def residual_squares(
    filled: np.ndarray, gaps: np.ndarray, design: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's residual sum of squares and degrees of freedom. Gaps hold 0."""
    basis = linalg.orth(design)
    residuals = filled - (filled @ basis) @ basis.T
    rss = np.einsum("ij,ij->i", residuals, residuals)
    df = np.full(len(filled), float(len(design) - basis.shape[1]))
    if gaps.any():
        _release(np.eye(len(design)) - basis @ basis.T, gaps, residuals, rss, df)
    total = np.einsum("ij,ij->i", filled, filled)
    return np.where((rss > _ROUNDING * total) & (df > 0), rss, 0), df


def variance_prior(rss: np.ndarray, df: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit the variances a scaled inverse χ² prior, by the moments of their logs.

    Its scale follows the rows' level, since weak genes are noisier. Returns it and the prior's df.
    """
    known = rss > 0
    if known.sum() < 3:
        return np.zeros(len(rss)), 0.0
    half = df[known] / 2
    logs = np.log(rss[known] / df[known]) - special.digamma(half) + np.log(half)
    # A broken line in the rank of the level, with a few hundred genes for each piece.
    n_knots = min(int(known.sum()) // 200 + 1, 12)
    rank = np.searchsorted(np.sort(level[known]), level) / known.sum() * (n_knots - 1)
    basis = np.maximum(1 - np.abs(rank[:, None] - np.arange(n_knots)), 0)
    gram = basis[known].T @ basis[known]
    trend = basis @ np.linalg.lstsq(gram, logs @ basis[known], rcond=None)[0]
    distinct, counts = np.unique(half, return_counts=True)
    excess = np.square(logs - trend[known]).sum() / (len(logs) - n_knots)
    excess -= np.average(special.polygamma(1, distinct), weights=counts)
    # A million degrees of freedom stand for infinitely many: all variances are alike.
    prior = optimize.brentq(lambda x: special.polygamma(1, x) - max(excess, 2e-6), 1e-6, 1e7)
    return np.exp(trend + special.digamma(prior) - np.log(prior)), 2 * prior


def moderated_f(values: np.ndarray, full: np.ndarray, null: np.ndarray) -> Test:
    """Test every row for whether `full` fits better than `null`, which holds the constant."""
    gaps = np.isnan(values)
    filled = np.where(gaps, 0, values).astype(np.float64, copy=False)
    filled /= np.abs(filled).max() or 1  # keeps the squares in range
    level = filled.sum(axis=1) / np.maximum((~gaps).sum(axis=1), 1)
    filled -= level[:, None]
    filled[gaps | (np.abs(filled) <= 1e-15 * np.abs(level)[:, None])] = 0
    (rss, df), (rss_null, df_null) = (residual_squares(filled, gaps, d) for d in (full, null))
    scale, prior_df = variance_prior(rss, df, level)
    # The prior cannot be worth more than the data that it was fitted to.
    df_total = np.minimum(df + prior_df, df.sum())
    explained = np.maximum(rss_null - rss, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = explained / (df_null - df) / ((rss + prior_df * scale) / (df + prior_df))
    statistic[explained == 0] = 0
    statistic[(df_null <= df) | (df + prior_df <= 0)] = np.nan
    return Test(statistic, special.fdtrc(df_null - df, df_total, statistic), prior_df)


def false_discovery_rates(pvalues: np.ndarray) -> np.ndarray:
    """Adjust p-values as Benjamini and Hochberg do, passing over NaN."""
    from scipy.stats import false_discovery_control  # half a second to import

    tested, rates = ~np.isnan(pvalues), pvalues.copy()
    rates[tested] = false_discovery_control(pvalues[tested])
    return rates
