"""Moving trajectories into lanes, and distances out of them."""

from typing import Any

import numpy as np

from .._runtime.jit import inlined
from .lanes import store, width


@inlined
def aligned(like: np.ndarray, n_vectors: int) -> np.ndarray:
    """Allocate room for vectors on a cache line's boundary; loads across one take twice as long."""
    buffer = np.empty((n_vectors + 1) * width(like), like.dtype)
    return buffer[(-np.intp(buffer.ctypes.data) & 63) // like.itemsize :]


@inlined
def pack(y: np.ndarray) -> np.ndarray:
    """Lay rows out in packs, time-major.

    The pack that starts at row `first` has its column `t` at ``first * n_columns + t * width``.
    The last pack is filled up with the last row.
    """
    (n, n_columns), lanes = y.shape, width(y)
    packs = aligned(y, (n // lanes + 1) * n_columns)
    for first in range(0, n, lanes):
        for lane in range(lanes):
            row = np.uintp(min(first + lane, n - 1))
            for t in range(n_columns):
                packs[np.uintp(first * n_columns + t * lanes + lane)] = y[row, t]
    return packs


@inlined
def put(out: np.ndarray, row: int, column: int, count: int, lanes: Any, spare: np.ndarray) -> None:
    """Write at most `count` lanes to ``out[row, column:]``."""
    if count >= width(out):
        store(out, row * out.shape[1] + column, lanes)
    else:
        store(spare, 0, lanes)
        for lane in range(count):
            out[row, column + lane] = spare[lane]
