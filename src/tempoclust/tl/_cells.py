from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._data.colors import SCATTERED, colors_of
from .._data.labels import labels_of
from .._data.matrices import matrix_of
from .._data.read import require_anndata
from .._data.text import listing
from .._data.tiles import over_tiles
from .._data.write import Target, result_key
from .._docs import shared
from .._memory import require_memory
from .._parallel import Workers
from .._stats.sums import group_sums


@shared
def annotate_genes(
    cells: AnnData, adata: AnnData, key: str, *, key_added: str | None = None, copy: bool = False
) -> AnnData | None:
    """Carry gene clusters back to the single cells that they came from.

    Parameters
    ----------
    cells
        Cells × genes. This is the object that changes.
    adata, key
        The time course, and its `obs` column of clusters. Genes are matched by name.
    key_added
        Where to store the result; by default `key`.
    $copy

    Returns
    -------
    The copy of `cells`, if one was asked for. Sets ``var[key]``, NaN for genes that were not
    clustered, and ``uns[f"{key}_colors"]`` unless that belongs to an `obs` column.
    """
    target, name = Target(cells, copy), result_key(key_added, key)
    labels = _by_gene(cells, adata, key)
    colors = {f"{name}_colors": colors_of(adata, key, list(labels.categories), store=False)}
    return target.store(var={name: labels}, uns={} if name in cells.obs else colors)


@shared
def score_cells(
    cells: AnnData,
    adata: AnnData,
    key: str,
    *,
    scale: bool = True,
    layer: str | None = None,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score every gene cluster in every cell, as the mean of its genes.

    The matrix should hold log values. It may be dense, sparse, backed or dask.

    Parameters
    ----------
    cells
        Cells × genes. This is the object that changes.
    adata, key
        The time course, and its `obs` column of clusters. Genes are matched by name.
    scale
        Whether to z-score each gene over the cells first, so that strong genes do not dominate.
    layer
        A layer of `cells` to read instead of `X`.
    $n_jobs
    key_added
        The prefix of the columns; by default ``f"{key}_score"``.
    $copy

    Returns
    -------
    The copy of `cells`, if one was asked for. Sets ``obs[f"{key}_score_{cluster}"]`` for every
    cluster but the scattered genes.
    """
    target, prefix = Target(cells, copy), result_key(key_added, f"{key}_score")
    labels = _by_gene(cells, adata, key)
    labels = labels.set_categories([c for c in labels.categories if c != SCATTERED])
    labels, matrix = labels.remove_unused_categories(), matrix_of(cells, layer)
    n, k, genes = cells.n_obs, len(labels.categories), np.flatnonzero(labels.codes >= 0)
    if k == 0:
        raise ValueError(f"All genes are scattered in obs[{key!r}], so there is nothing to score.")
    require_memory(8 * k * (n + cells.n_vars), f"Scores of {k:,} clusters", "Score fewer clusters")
    weights = np.zeros((cells.n_vars, k))
    weights[genes, labels.codes[genes]] = 1 / np.bincount(labels.codes[genes])[labels.codes[genes]]
    moments, scores, rows = np.zeros((2, cells.n_vars)), np.zeros((n, k)), np.arange(n)
    with Workers(n_jobs) as workers:
        for _, columns, part in over_tiles(matrix, _moments, rows, weights, moments.size, workers):
            moments[:, columns] += part / n
        if not np.isfinite(moments).all():
            raise ValueError("The cells have NaN or infinite values. Replace those first.")
        if scale:
            variance = moments[1] - moments[0] ** 2
            weights /= np.sqrt(np.where(variance > 1e-12 * moments[1], variance, np.inf))[:, None]
            scores -= moments[0] @ weights
        for some, _, part in over_tiles(matrix, _product, rows, weights, k, workers):
            scores[some] += part
    names = (f"{prefix}_{label}".replace("/", "_") for label in labels.categories)
    return target.store(obs=dict(zip(names, scores.T, strict=True)))


def _moments(tile: Any, *_: Any) -> np.ndarray:
    """Return each gene's sum and sum of squares, NaN if it has any."""
    tile = tile.astype(np.float64)
    squares = tile.power(2) if sparse.issparse(tile) else np.square(tile)
    sums = np.array([group_sums(t, np.zeros(tile.shape[0], np.int32), 1) for t in (tile, squares)])
    return np.where(sums[:, 1, 0] > 0, np.nan, sums[:, 0, 0])


def _product(tile: Any, _: Any, weights: np.ndarray) -> np.ndarray:
    return np.asarray(tile @ weights)


def _by_gene(cells: AnnData, adata: AnnData, key: str) -> pd.Categorical:
    """Return the clusters in the order of ``cells.var_names``."""
    require_anndata(adata)
    labels = labels_of(adata, key)
    if adata.obs_names.equals(cells.var_names):
        return labels.copy()
    if not adata.obs_names.is_unique:
        raise ValueError(
            "Genes are matched by name, and some repeat. Make the names unique in both."
        )
    at = adata.obs_names.get_indexer(cells.var_names)
    if (at < 0).all():
        raise ValueError(
            f"The genes of the cells ({listing(cells.var_names, 3)}) are not among those clustered "
            f"({listing(adata.obs_names, 3)}). Pass the cells first, and the time course second."
        )
    return labels.take(at, allow_fill=True)
