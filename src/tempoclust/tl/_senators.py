from collections.abc import Mapping, Sequence
from typing import Any

from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_medoids
from .._api.public import public
from .._cluster.medoids.search import COVERING, k_medoids, rows_that_fit
from .._experiment.columns import row_weights
from .._results.partitions import Senators


@public()
def senators(
    adata: AnnData,
    n_senators: int = 100,
    *,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    weights: str | ArrayLike | None = None,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Reduce many trajectories to a few representatives, for ``pam(senators=...)``.

    Senators are medoids in the metric asked for. Time and memory are linear in the number of
    trajectories.

    Parameters
    ----------
    $adata
    n_senators
        The number of representatives.
    $metric
    weights
        How much each row counts: an array, or the name of an `obs` column.
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"senators"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        The number of each trajectory's senator.
    ``uns[key]``
        ``medoids``, the senators' obs names in the order of their numbers; ``mean_distance`` to
        them; ``sampled``, and if so ``sample_size``; ``params``.
    """
    call = Call(Senators, locals())
    if not adata.obs_names.is_unique:
        raise ValueError(
            "Senators are stored by name, but obs_names repeat. Call adata.obs_names_make_unique()."
        )
    data = call.trajectories(by_shape=False)
    rows, space = data.course.rows, data.space()
    k = require_count("n_senators", n_senators, 1, len(rows))
    counts = row_weights(adata, weights, rows)
    exact_up_to = min(COVERING.sample_size(k), rows_that_fit(space))
    with call.workers() as workers:
        found, size = k_medoids(space, k, counts, workers, call.rng, COVERING, exact_up_to)
    require_medoids(found, "n_senators", k)
    return call.store(Senators.of(adata, found, counts, rows, data.course, size))
