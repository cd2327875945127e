"""The expression index of ctsGE: each time point as low, middle or high."""

from itertools import pairwise

import numpy as np

from .._arrays import compacted
from .._timecourse import TimeAxis


def expression_index(
    values: np.ndarray, cutoff: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return −1, 0 or 1 for each value, a code for each row's pattern, and the patterns' sizes."""
    index = np.ascontiguousarray((values > cutoff).astype(np.int8) - (values < -cutoff))
    rows = index.view(f"V{values.shape[1]}").ravel()
    _, codes, sizes = np.unique(rows, return_inverse=True, return_counts=True)
    return index, codes, sizes


def pattern_names(index: np.ndarray, axis: TimeAxis) -> list[str]:
    """Put each row of an index in words, such as "low 0–2 h, high 12 h"."""
    parts = [
        _runs(index[:, s], list(map(axis.name_of, axis.times[s])), axis.unit) for s in axis.segments
    ]
    if len(parts) == 1:
        return parts[0]
    form = "{}: {}".format
    return ["; ".join(map(form, axis.conditions, texts)) for texts in zip(*parts, strict=True)]


def _runs(index: np.ndarray, times: list[str], unit: str) -> list[str]:
    """Describe each row by its runs of high and of low values."""
    edges = np.diff(index, axis=1, prepend=np.int8(0), append=np.int8(0)) != 0
    row, first = np.nonzero(edges[:, :-1] & (index != 0))
    last = np.nonzero(edges[:, 1:] & (index != 0))[1]
    # Few kinds of run make up all rows, so each is written once.
    shape = (2, len(times), len(times))
    kind = np.ravel_multi_index((index[row, first] > 0, first, last), shape)
    kinds, kind = np.flatnonzero(np.bincount(kind)), compacted(kind)
    texts = []
    for high, a, b in zip(*np.unravel_index(kinds, shape), strict=True):
        span = f"{times[a]}–{times[b]}" if b > a else times[a]
        texts.append(f"{'high' if high else 'low'} {span} {unit}".rstrip())
    runs = np.array(texts, object)[kind].tolist()
    bounds = np.searchsorted(row, np.arange(len(index) + 1))
    return [", ".join(runs[a:b]) or "flat" for a, b in pairwise(bounds.tolist())]
