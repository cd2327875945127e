from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count
from .._api.public import public
from .._arrays import at_rows
from .._cluster.patterns import expression_index, pattern_names
from .._results.labels import codes_in_order, named
from .._results.partitions import Patterns
from .._runtime import log


@public()
def patterns(
    adata: AnnData,
    *,
    cutoff: float = 0.5,
    min_size: int = 1,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Group genes by their expression index, as ctsGE does: low, middle or high at each time.

    There are up to 3^T groups, so it suits short courses. :func:`split` divides one by k-means.

    Parameters
    ----------
    $adata
    cutoff
        A value, by default a z-score, is high above this and low below its negative.
    min_size
        The genes of a smaller group are scattered.
    $selection
    $mask_obs
    key_added
        Where to store the result; by default ``"patterns"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``, ``obs[f"{key}_name"]``
        The group, numbered by when its mean peaks; and named, as in ``"low 0–2 h, high 12 h"``.
    ``obsm[f"{key}_index"]``
        −1, 0 or 1 at each time.
    ``uns[key]["params"]``
        The call.
    """
    call = Call(Patterns, locals())
    if not 0 <= cutoff < np.inf:
        raise ValueError(f"cutoff must be a number of at least 0, not {cutoff!r}.")
    require_count("min_size", min_size, 1)
    course = call.trajectories().course
    index, codes, sizes = expression_index(course.values, cutoff)
    labels = call.labels(np.where(sizes[codes] < min_size, -1, codes), course)
    distinct, axis = codes_in_order(labels, index, course.rows), call.input.samples.time_axis
    if 2 * len(sizes) > len(course) > 20:
        log.warning(
            f"{len(course):,} genes fall into {len(sizes):,} patterns, since {len(axis.times)} "
            "time "
            "points allow so many: use fewer, or tc.tl.modules"
        )
    result = Patterns(
        labels=labels,
        names=named(labels, pattern_names(distinct, axis)),
        index=at_rows(index.astype(np.float32), course.rows, adata.n_obs),
    )
    return call.store(result)
