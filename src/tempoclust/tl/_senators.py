from collections.abc import Mapping
from typing import Any

from anndata import AnnData
from numpy.typing import ArrayLike

from .._cluster.clara import Effort
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, result_key
from .._docs import shared
from .._parallel import Workers
from ._arguments import generator, measurable, require_count, row_weights
from ._medoids import Found, entries, k_medoids, rows_that_fit, summary

# Senators need to cover the data, not to be the best medoids there are.
_EFFORT = Effort(least_sample=2000, n_samples=1, n_refinements=2)


@shared
def senators(
    adata: AnnData,
    n_senators: int = 100,
    *,
    metric: str | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    weights: str | ArrayLike | None = None,
    sample: str | int | None = None,
    condition: str | None = None,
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
    target, key = Target(adata, copy), result_key(key_added, "senators")
    selection, rng = (
        Selection(sample, condition, layer, use_rep, standardize),
        generator(random_state),
    )
    if not adata.obs_names.is_unique:
        raise ValueError(
            "Senators are stored by name, but obs_names repeat. Call adata.obs_names_make_unique()."
        )
    data = measurable(adata, selection, masked_rows(adata, mask_obs), metric, metric_kwds)
    rows, space = data.course.rows, data.metric.space(data.course)
    k, counts = (
        require_count("n_senators", n_senators, 1, len(rows)),
        row_weights(adata, weights, rows),
    )
    exact_up_to = min(_EFFORT.sample_size(k), rows_that_fit(space))
    with Workers(n_jobs) as workers:
        partition, results = k_medoids(space, k, counts, workers, rng, _EFFORT, exact_up_to)
    results |= summary(partition, counts, "n_senators", k)
    found = Found(
        rows, partition.labels, rows[partition.medoids], data.course, data.params, results
    )
    call = described(n_senators=k, weights=weights, mask_obs=mask_obs, random_state=random_state)
    return target.store(**entries(adata, key, "senators", found, call))
