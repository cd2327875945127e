import numpy as np
from anndata import AnnData

from .._api.public import public
from .._results.consensus import Consensus
from .._results.load import load_result
from .._runtime.memory import require_memory
from .._runtime.parallel import Workers


@public()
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
    result, n = load_result(adata, key, Consensus), adata.n_obs
    k = result.tried_k(k)
    require_memory(8 * n * n, f"The {n:,} × {n:,} consensus matrix", "Subset the AnnData first")
    with Workers(n_jobs) as workers:
        return result.matrix_at(k, workers)
