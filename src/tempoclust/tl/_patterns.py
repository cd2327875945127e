from itertools import pairwise

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._data.labels import examples, named, numbered
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._timecourse import TimeAxis, spread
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
    _, codes, sizes = np.unique(index.view(f"V{width}").ravel(), False, True, True)
    labels = numbered(adata.n_obs, np.where(sizes[codes] < min_size, -1, codes), course)
    distinct = index[np.searchsorted(course.rows, examples(labels))]
    names = named(labels, _names(distinct, course.axis or TimeAxis.of_positions(width)))
    if 2 * len(sizes) > len(course) > 20:
        _logging.warning(
            f"{len(course):,} genes fall into {len(sizes):,} patterns, since {width} time points "
            "allow so many: use fewer, or tc.tl.modules"
        )
    params = data.params | described(cutoff=cutoff, min_size=min_size, mask_obs=mask_obs)
    return target.store(
        obs={key: labels, f"{key}_name": names},
        obsm={f"{key}_index": spread(index.astype(np.float32), course.rows, adata.n_obs)},
        uns=dict.fromkeys((key, f"{key}_name"), record("patterns", params)),
    )


def _names(index: np.ndarray, axis: TimeAxis) -> list[str]:
    parts = [_runs(index[:, s], axis.times[s], axis.unit) for s in axis.segments]
    if len(parts) == 1:
        return parts[0]
    form = "{}: {}".format
    return ["; ".join(map(form, axis.conditions, texts)) for texts in zip(*parts, strict=True)]


def _runs(index: np.ndarray, times: np.ndarray, unit: str) -> list[str]:
    """Describe each row by its runs of high and of low values."""
    edges = np.diff(index, axis=1, prepend=np.int8(0), append=np.int8(0)) != 0
    row, first = np.nonzero(edges[:, :-1] & (index != 0))
    last = np.nonzero(edges[:, 1:] & (index != 0))[1]
    # Few kinds of run make up all rows, so each is written once.
    shape = (2, len(times), len(times))
    kind, kinds = pd.factorize(np.ravel_multi_index((index[row, first] > 0, first, last), shape))
    texts = []
    for high, a, b in zip(*np.unravel_index(kinds, shape), strict=True):
        span = f"{times[a]:.10g}–{times[b]:.10g}" if b > a else f"{times[a]:.10g}"
        texts.append(f"{'high' if high else 'low'} {span} {unit}".rstrip())
    runs = np.array(texts, object)[kind].tolist()
    bounds = np.searchsorted(row, np.arange(len(index) + 1))
    return [", ".join(runs[a:b]) or "flat" for a, b in pairwise(bounds.tolist())]
