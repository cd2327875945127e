import pandas as pd
from anndata import AnnData

from .._api.call import Call
from .._api.public import public
from .._experiment.matrices import matrix_of
from .._models.cell_scores import cluster_scores
from .._results.analyses import CellScores
from .._results.colors import SCATTERED, colors_of
from .._results.load import load_partition
from .._results.store import Destination, result_key
from .._runtime.text import listing


@public()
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
    destination, name = Destination(cells, copy), result_key(key_added, key)
    labels = _by_gene(cells, adata, key)
    colors = {f"{name}_colors": colors_of(adata, key, list(labels.categories), store=False)}
    return destination.write(var={name: labels}, uns={} if name in cells.obs else colors)


@public()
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
    cluster but the scattered genes, and ``uns[f"{key}_score"]["params"]``.
    """
    call = Call(CellScores, locals(), f"{key}_score")
    labels = _by_gene(cells, adata, key)
    labels = labels.set_categories([c for c in labels.categories if c != SCATTERED])
    labels, matrix = labels.remove_unused_categories(), matrix_of(cells, layer)
    if len(labels.categories) == 0:
        raise ValueError(f"All genes are scattered in obs[{key!r}], so there is nothing to score.")
    with call.workers() as workers:
        scores = cluster_scores(matrix, labels.codes, scale, workers)
    return call.store(CellScores(by_cluster=dict(zip(labels.categories, scores.T, strict=True))))


def _by_gene(cells: AnnData, adata: AnnData, key: str) -> pd.Categorical:
    """Return the clusters in the order of ``cells.var_names``."""
    labels = load_partition(adata, key, check_input=False).labels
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
