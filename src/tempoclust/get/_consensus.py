import numpy as np
from anndata import AnnData

from .._cluster.consensus import matrix
from .._data.consensus import Stored
from .._docs import shared
from .._memory import require_memory
from .._parallel import Workers


@shared
def consensus_matrix(
    adata: AnnData, k: int | None = None, *, key: str = "consensus", n_jobs: int | None = None
) -> np.ndarray:
    """Return how often each two rows were clustered together, of the times that both were drawn.

    It is counted exactly from the stored resamples, also for a subset of the rows.

    Parameters
    ----------
    $adata
    $k
    key
        The result of :func:`tempoclust.tl.consensus`.
    $n_jobs

    Returns
    -------
    The n × n matrix: 0 for a pair that was never drawn together, and NaN for rows not analysed.
    """
    stored, n = Stored.of(adata, key), adata.n_obs
    k = stored.k(k)
    require_memory(8 * n * n, f"The {n:,} × {n:,} consensus matrix", "Subset the AnnData first")
    with Workers(n_jobs) as workers:
        found = matrix(stored.labels(k), workers)
    absent = adata.obs[f"{key}_{k}"].isna().to_numpy()
    found[absent] = found[:, absent] = np.nan
    return found
