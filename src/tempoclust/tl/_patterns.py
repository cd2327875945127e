from dataclasses import replace
from itertools import groupby, zip_longest

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._data.labels import numbered
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._timecourse import TimeAxis
from ._arguments import by_shape, require_count


@shared
def patterns(
    adata: AnnData,
    *,
    cutoff: float = 0.5,
    min_size: int = 1,
    sample: str | int | None = None,
    condition: str | None = None,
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
    target, key = Target(adata, copy), result_key(key_added, "patterns")
    if not 0 <= cutoff < np.inf:
        raise ValueError(f"cutoff must be a number of at least 0, not {cutoff!r}.")
    min_size = require_count("min_size", min_size, 1, 2**62)
    selection = Selection(sample, condition, layer, use_rep, standardize)
    data = by_shape(adata, selection, masked_rows(adata, mask_obs), None, None)
    course, width = data.course, data.course.values.shape[1]
    index = np.ascontiguousarray(
        (course.values > cutoff).astype(np.int8) - (course.values < -cutoff)
    )
    _, first, codes, sizes = np.unique(index.view(f"V{width}").ravel(), True, True, True)
    labels = numbered(adata.n_obs, np.where(sizes[codes] < min_size, -1, codes), course)
    first = first[sizes >= min_size]
    axis = course.axis or TimeAxis.of_positions(width)
    names = [
        _name(index[i].tolist(), axis) for i in first[np.argsort(labels.codes[course.rows[first]])]
    ]
    entry = record(
        "patterns", data.params | described(cutoff=cutoff, min_size=min_size, mask_obs=mask_obs)
    )
    return target.store(
        obs={
            key: labels,
            f"{key}_name": labels.rename_categories([*names, *labels.categories[len(names) :]]),
        },
        obsm={f"{key}_index": replace(course, values=index.astype(np.float32)).spread(adata.n_obs)},
        uns={key: entry, f"{key}_name": entry},
    )


def _name(index: list[int], axis: TimeAxis) -> str:
    parts = []
    for condition, segment in zip_longest(axis.conditions, axis.segments):
        runs = []
        for level, run in groupby(
            zip(index[segment], axis.times[segment], strict=True), lambda x: x[0]
        ):
            times = [f"{time:.10g}" for _, time in run]
            span = times[0] if len(times) == 1 else f"{times[0]}–{times[-1]}"
            runs += (
                [f"{'high' if level > 0 else 'low'} {span} {axis.unit}".rstrip()] if level else []
            )
        text = ", ".join(runs) or "flat"
        parts.append(f"{condition}: {text}" if len(axis.conditions) > 1 else text)
    return "; ".join(parts)
