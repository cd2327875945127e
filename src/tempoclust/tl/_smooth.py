from collections.abc import Iterable, Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.public import NoEffect, public
from .._experiment.curves import axis_entries
from .._experiment.observations import observations
from .._models.curves import default_dfs, fit_curves, scan_smoothness
from .._results.analyses import SmoothingScan, Splines
from .._runtime import log


@public(NoEffect("lam", lambda a: a.df is not None, "df sets the smoothness", "Pass one of them"))
def smooth(
    adata: AnnData,
    *,
    df: float | None = None,
    lam: float | None = None,
    n_points: int = 20,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Fit each gene a cubic smoothing spline f, minimising mean (y − f(t))² + λ∫f″².

    Replicates are observations, missing ones are left out, and each condition is fitted on its
    own. Other tools take the result by ``use_rep="spline"`` or ``use_rep="spline_derivative"``.

    Parameters
    ----------
    $adata
    $smoothness
    $selection
    $mask_obs
    $n_jobs
    key_added
        Where to store the result; by default ``"spline"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obsm[key]``, ``obsm[f"{key}_derivative"]``
        f and f′ at evenly spaced times, conditions side by side; NaN for rows not analysed.
    ``uns[key]``
        ``lam`` and ``df``, one for each condition if there are several; the axis, as ``times``,
        ``bounds``, ``conditions`` and ``unit``; ``params``.
    """
    call = Call(Splines, locals())
    data = observations(call.measurements())
    with call.workers() as workers:
        curves = fit_curves(data, data.smoothers(workers), df, lam, n_points)
    log.info(f"smoothed with df {', '.join(f'{value:.3g}' for value in curves.df)}")
    return call.store(Splines.of(curves, adata.n_obs))


@public()
def smoothing_scan(
    adata: AnnData,
    df: Iterable[float] | None = None,
    *,
    n_points: int = 20,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Run PCA on the spline derivatives at several smoothnesses, in order to choose one.

    Too smooth leaves one eigenvalue, and too rough makes the eigenvectors oscillate.

    Parameters
    ----------
    $adata
    df
        The degrees of freedom to try. By default five, from nearly a line to nearly interpolation.
    n_points
        The number of evenly spaced times at which the derivative is taken.
    $selection
    $mask_obs
    $n_jobs
    key_added
        Where to store the result; by default ``"smoothing_scan"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``uns[key]``, with ``df``; ``gcv``, summed over conditions;
    ``variance_ratio``, df × components; ``eigenvectors``, df × 2 × times; their axis; ``params``.
    """
    call = Call(SmoothingScan, locals())
    data = observations(call.measurements())
    if df is None:
        df = default_dfs(data.axis, 5)
    dfs = np.unique(np.array(list(df) if isinstance(df, Iterable) else [df], float))
    if len(dfs) == 0:
        raise ValueError("df must list at least one value, such as [3, 4, 6].")
    with call.workers() as workers:
        gcv, ratios, vectors, axis = scan_smoothness(data, dfs, n_points, workers)
    result = SmoothingScan(
        df=dfs, gcv=gcv, variance_ratio=ratios, eigenvectors=vectors, **axis_entries(axis)
    )
    return call.store(result, df=None)
