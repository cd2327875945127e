from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._data.colors import SCATTERED
from .._data.labels import labels_of
from .._data.read import read, require_anndata
from .._data.selection import Selection
from .._data.write import record_of
from .._docs import shared
from .._timecourse import cluster_means, spread, varies, z_scores
from ._trajectories import trajectories


@shared
def clusters(adata: AnnData, key: str = "modules") -> pd.DataFrame:
    """Return every gene with its cluster and how well it fits, or why it was left out.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.

    Returns
    -------
    A table by gene: ``cluster``; ``fit``, the correlation with the cluster's mean; ``left_out``,
    which is ``"missing values"``, ``"constant"``, ``"not selected"`` or empty; then the rest of
    `obs`, in which a column of one of those names gets ``_obs`` added.
    """
    require_anndata(adata)
    labels, selection = labels_of(adata, key), Selection().over(record_of(adata, key)["params"])
    course, _ = read(adata, replace(selection, standardize=False), np.arange(adata.n_obs))
    varied = varies(course.values)
    reasons = np.full(adata.n_obs, "missing values", object)
    reasons[course.rows] = np.where(varied, "not selected", "constant")
    reasons[labels.codes >= 0] = ""

    course = course.take(varied & ((labels.codes >= 0) & (labels != SCATTERED))[course.rows])
    codes, shapes = labels.codes[course.rows], z_scores(course.values)
    values = shapes if selection.standardize else course.values
    means = cluster_means(values, codes, len(labels.categories))
    usable = varies(means)
    means[usable], means[~usable] = z_scores(means[usable]), np.nan
    fit = np.einsum("ij,ij->i", shapes, means[codes]) / shapes.shape[1]
    own = {"cluster": labels, "fit": spread(fit, course.rows, adata.n_obs), "left_out": reasons}
    rest = adata.obs.drop(columns=key).rename(columns={name: f"{name}_obs" for name in own})
    return rest.assign(**own)[[*own, *rest.columns]]


@shared
def profiles(
    adata: AnnData, key: str = "modules", *, standardize: bool | None = None
) -> pd.DataFrame:
    """Return each cluster's mean over time, in the data that it was computed from.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    standardize
        Whether to average z-scores; by default as the clustering did.

    Returns
    -------
    Clusters × times, with columns as in :func:`trajectories`. Scattered genes have no row.
    """
    require_anndata(adata)
    labels = labels_of(adata, key)
    selection = Selection(standardize=standardize).over(record_of(adata, key)["params"])
    inside = (labels.codes >= 0) & (labels != SCATTERED)
    if not inside.any():
        raise ValueError(f"No gene is in a cluster of obs[{key!r}]. Cluster with other settings.")
    values = trajectories(adata, mask_obs=inside, **selection.params())
    means = values.groupby(labels[inside], observed=True).mean()
    return means.set_axis(pd.Index(list(means.index), name="cluster"))
