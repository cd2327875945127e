from collections.abc import Iterable

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._data.curves import axis_entries
from .._data.observations import observations
from .._data.selection import Selection, masked_rows
from .._data.splines import default_dfs, fit, smoothers
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._parallel import Workers
from .._stats.pca import principal_axes


@shared
def smooth(
    adata: AnnData,
    *,
    df: float | None = None,
    lam: float | None = None,
    n_points: int = 20,
    sample: str | int | None = None,
    condition: str | None = None,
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
    target, key = Target(adata, copy), result_key(key_added, "spline")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = observations(adata, selection, masked_rows(adata, mask_obs))
    with Workers(n_jobs) as workers:
        curves = fit(data, smoothers(data, workers), df, lam, n_points)
    _logging.info(f"smoothed with df {', '.join(f'{value:.3g}' for value in curves.df)}")
    params = data.selection.params() | described(
        df=df, lam=lam, n_points=n_points, mask_obs=mask_obs
    )
    return target.store(**curves.slots(key, adata.n_obs, params))


@shared
def smoothing_scan(
    adata: AnnData,
    df: Iterable[float] | None = None,
    *,
    n_points: int = 20,
    sample: str | int | None = None,
    condition: str | None = None,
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
    target, key = Target(adata, copy), result_key(key_added, "smoothing_scan")
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = observations(adata, selection, masked_rows(adata, mask_obs))
    if df is None:
        df = default_dfs(data.axis, 5)
    dfs = np.unique(np.array(list(df) if isinstance(df, Iterable) else [df], float))
    if len(dfs) == 0:
        raise ValueError("df must list at least one value, such as [3, 4, 6].")
    scores, ratios = [], []
    vectors: list[np.ndarray] = []
    with Workers(n_jobs) as workers:
        parts = smoothers(data, workers)
        for value in dfs:
            curves = fit(data, parts, value, None, n_points)
            ratio, axes = principal_axes(curves.derivatives.values)
            scores.append(sum(part.gcv(lam) for part, lam in zip(parts, curves.lam, strict=True)))
            ratios.append(ratio)
            # Each eigenvector takes the sign under which it is most like the one before.
            flipped = (axes[:2] * vectors[-1]).sum(axis=1, keepdims=True) < 0 if vectors else False
            vectors.append(np.where(flipped, -axes[:2], axes[:2]))
    assert curves.values.axis is not None
    entry = record(
        "smoothing_scan",
        data.selection.params() | described(n_points=n_points, mask_obs=mask_obs),
        df=dfs,
        gcv=np.array(scores),
        variance_ratio=np.array(ratios),
        eigenvectors=np.array(vectors),
        **axis_entries(curves.values.axis),
    )
    return target.store(uns={key: entry})
