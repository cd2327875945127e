"""One pass over a matrix too large to make dense: in memory, on disk, or on a dask cluster."""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np
from scipy import sparse

from .parallel import Progress, Workers, spans

#: Stored values in a tile.
_LARGEST, _SMALLEST = 2**23, 2**16
#: Bytes of results to hold at once from a dask cluster.
_BATCH = 2**30

#: Takes a tile (an array, CSR or CSC), then the entries for its rows and for its columns.
Task = Callable[[Any, Any, Any], np.ndarray]


def over_tiles(
    matrix: Any, task: Task, by_row: Any, by_column: Any, result_size: int, workers: Workers
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield the rows, the columns and the result of every tile, in an order fixed by the matrix.

    `result_size` is the number of values in a result. Tiles are made larger than that.
    """
    if np.dtype(matrix.dtype).kind not in "biuf":
        raise TypeError(f"Expected real numbers, but found {matrix.dtype}. Convert the matrix.")
    on_dask = hasattr(matrix, "compute")
    if on_dask:
        import dask

        edges = (pairwise(accumulate(sizes, initial=0)) for sizes in matrix.chunks)
        places = [(slice(*a), slice(*b)) for a, b in product(*edges)]
        chunks, batch = matrix.to_delayed().ravel(), max(_BATCH // (8 * result_size), 1)
    else:
        places, batch = _places(matrix, result_size), workers.count
        if sparse.issparse(matrix) or isinstance(matrix, np.ndarray):
            batch *= 2

    def here(place: tuple[slice, slice]) -> np.ndarray:
        return _run(task, _cut(matrix, *place), by_row[place[0]], by_column[place[1]])

    with Progress("tiles", len(places)) as progress:
        for part in spans(len(places), batch):
            if on_dask:
                jobs = zip(chunks[part], places[part], strict=True)
                run = dask.delayed(_run)
                results = dask.compute(
                    *(run(task, c, by_row[a], by_column[b]) for c, (a, b) in jobs),
                    num_workers=workers.count,
                )
            else:
                results = workers.map(here, places[part], "tiles")
            for place, result in zip(places[part], results, strict=True):
                yield *place, result
            progress.reach(part.stop)


def _run(task: Task, tile: Any, by_row: Any, by_column: Any) -> np.ndarray:
    if not sparse.issparse(tile):
        tile = np.asarray(tile)
    elif tile.format not in ("csr", "csc"):
        tile = tile.tocsr()
    if tile.dtype.kind == "b" or tile.dtype == np.float16:
        tile = tile.astype(np.float32)
    return task(tile, by_row, by_column)


def _places(matrix: Any, result_size: int) -> list[tuple[slice, slice]]:
    """Cut along the axis in which the matrix is stored."""
    form, whole = getattr(matrix, "format", None), slice(None)
    stored = matrix.shape[0] * matrix.shape[1]
    if form is not None:
        stored = matrix.nnz if sparse.issparse(matrix) else matrix.group["data"].shape[0]
    n = matrix.shape[form == "csc"]
    # At least 32 tiles, so that those in memory at once are a small part of a file.
    size = max(min(stored // 32, _LARGEST), _SMALLEST, 2 * result_size * (form != "csc"))
    parts = spans(n, max(n * size // max(stored, 1), 1))
    return [(whole, part) if form == "csc" else (part, whole) for part in parts]


def _cut(matrix: Any, rows: slice, columns: slice) -> Any:
    if not (sparse.issparse(matrix) and matrix.format in ("csr", "csc")):
        return matrix[rows, columns]
    # scipy's slices and constructors copy, which takes longer than the work on the tile.
    part, by_row = (rows, True) if matrix.format == "csr" else (columns, False)
    n, starts = part.stop - part.start, matrix.indptr[part.start : part.stop + 1]
    kind = sparse.csr_array if by_row else sparse.csc_array
    tile = kind((n, matrix.shape[1]) if by_row else (matrix.shape[0], n), dtype=matrix.dtype)
    stored = slice(starts[0], starts[-1])
    tile.data, tile.indices = np.asarray(matrix.data[stored]), matrix.indices[stored]
    tile.indptr = starts - starts[0]
    return tile
