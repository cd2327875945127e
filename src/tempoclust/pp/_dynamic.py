from numbers import Integral

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag

from .. import _logging
from .._data.read import averaged
from .._data.selection import Plan, Selection, masked_rows, plan
from .._data.values import measured
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._memory import require_memory
from .._stats import ftest
from .._timecourse import spread


@shared
def dynamic(
    adata: AnnData,
    *,
    subset: bool = False,
    fdr: float = 0.05,
    min_amplitude: float = 0.0,
    df: int | None = None,
    block: bool | None = None,
    sample: str | int | None = None,
    condition: str | None = None,
    layer: str | None = None,
    mask_obs: str | ArrayLike | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the genes that change over time, in any condition, from log values.

    With replicates it tests a mean for each time point against a constant; without them, a natural
    spline against a constant. Either is an F-test whose variance is moderated towards that of genes
    at the same level. Missing values are left out of the fit.

    Parameters
    ----------
    $adata
    subset
        Whether to keep the dynamic genes alone.
    fdr, min_amplitude
        A gene is dynamic if its false discovery rate is at most `fdr`, and its amplitude at least
        `min_amplitude`.
    df
        The spline's degrees of freedom beyond the constant. Giving it asks for the spline even with
        replicates. By default about 1.5·√T, and at most T/2.
    block
        Whether each sample has an offset of its own. By default it has, if most measurements are
        of samples that recur over time.
    sample, condition, layer
        The data to test, as in :func:`tempoclust.get.trajectories`.
    $mask_obs
    key_added
        Where to store the result; by default ``"dynamic"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        Whether the gene is dynamic; False if it could not be tested.
    ``obs[f"{key}_statistic"]``, ``obs[f"{key}_pvalue"]``, ``obs[f"{key}_fdr"]``
        The moderated F, its p-value, and that adjusted by Benjamini and Hochberg's method.
    ``obs[f"{key}_amplitude"]``
        The range of the means over time, in the condition where it is largest.
    ``uns[key]``
        ``test`` (``"anova"`` or ``"spline"``), ``blocked``, ``prior_df`` and ``params``.
    """
    target, key = Target(adata, copy), result_key(key_added, "dynamic")
    if not (0 < fdr <= 1 and min_amplitude >= 0):
        raise ValueError("fdr must be above 0 and at most 1, and min_amplitude at least 0.")
    if subset and adata.isbacked and not copy:
        raise ValueError("A backed AnnData cannot be subset in place. Pass copy=True.")
    rows, chosen = masked_rows(adata, mask_obs), plan(adata, Selection(sample, condition, layer))
    require_memory(
        24 * len(chosen.point) ** 2,
        f"A test on {len(chosen.point):,} samples",
        "Bin them with tc.pp.aggregate",
    )
    null, blocked = _constant_model(chosen, block)
    full, kind = _changing_model(chosen, null, df)
    values = measured(adata, chosen, rows)
    if np.nanmax(values, initial=0) > 1000 and np.nanmin(values) >= 0:
        _logging.warning("the test needs log values, and these look linear: see tc.pp.normalize")
    test = ftest.moderated_f(values, full, null)
    means = averaged(adata, chosen, rows).T
    ranges = [np.fmax.reduce(means[s]) - np.fmin.reduce(means[s]) for s in chosen.axis.segments]

    rates = ftest.false_discovery_rates(test.pvalue)
    found = np.c_[test.statistic, test.pvalue, rates, np.fmax.reduce(ranges)]
    table = spread(found, rows, adata.n_obs).T
    passed = (table[2] <= fdr) & (table[3] >= min_amplitude)
    if subset and not passed.any():
        raise ValueError(
            f"No gene is dynamic at fdr={fdr:g}, so subset=True would leave none. Raise fdr, or "
            "leave subset out and rank the genes by their amplitude."
        )
    _logging.info(
        f"{passed.sum():,} of {len(rows):,} genes are dynamic ({kind}"
        f"{', blocked on samples' if blocked else ''})"
    )
    names = (f"{key}_{name}" for name in ("statistic", "pvalue", "fdr", "amplitude"))
    params = chosen.selection.params() | described(df=df, block=block, mask_obs=mask_obs)
    params |= {"subset": subset, "fdr": fdr, "min_amplitude": min_amplitude}
    return target.store(
        keep=passed if subset else None,
        obs={key: passed, **dict(zip(names, table, strict=True))},
        uns={key: record("dynamic", params, test=kind, blocked=blocked, prior_df=test.prior_df)},
    )


def _constant_model(chosen: Plan, block: bool | None) -> tuple[np.ndarray, bool]:
    """Return a level for each condition, or for each sample if those are followed over time."""
    condition = np.searchsorted(chosen.axis.bounds, chosen.point, side="right")
    visits = np.bincount(np.unique(np.c_[chosen.sample, chosen.point], axis=0)[:, 0])
    several = len(visits) > len(chosen.axis.segments)
    followed = several and (visits[chosen.sample] > 1).mean() > 0.5
    if block and not (several and visits.max() > 1):
        raise ValueError(
            "block=True needs several samples, some of which recur over time. Name them with "
            "tc.pp.setup(adata, replicate=...)."
        )
    blocked = bool(followed if block is None else block)
    return ftest.indicators(chosen.sample if blocked else condition), blocked


def _changing_model(chosen: Plan, null: np.ndarray, df: int | None) -> tuple[np.ndarray, str]:
    axis = chosen.axis
    if df is None:
        full = np.c_[null, ftest.indicators(chosen.point)]
        # One stray replicate says too little of the noise.
        if ftest.residual_df(full) >= max(len(axis.times) / 4, 1):
            return full, "anova"
    elif not (isinstance(df, Integral) and 1 <= df < np.diff(axis.bounds).min()):
        raise ValueError(f"df must be a whole number from 1 to the time points less 1, not {df!r}.")
    bases = []
    for segment in axis.segments:
        times = axis.times[segment]
        n_knots = 1 + (df or min(round(1.5 * len(times) ** 0.5), len(times) // 2))
        knots = np.quantile(times, np.linspace(0, 1, n_knots))
        bases.append(CubicSpline(knots, np.eye(n_knots), bc_type="natural")(times))
    full = np.c_[null, block_diag(*bases)[chosen.point]]
    if ftest.residual_df(full) < 1:
        raise ValueError(
            "Nothing is left to tell change from noise: that takes replicates, or at least two "
            "more time points than df. Lower df, or select genes by their fold change."
        )
    return full, "spline"
