"""Dense numbers from whatever an AnnData holds: arrays, sparse, backed, dask or data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._runtime.memory import require_memory
from .._runtime.text import listing
from .._runtime.threads import thread_count


def layer_names(adata: AnnData) -> list[str]:
    """Return the names of the layers. From anndata 0.13 on, X is among them as None."""
    return [name for name in adata.layers if name is not None]


def has_x(adata: AnnData) -> bool:
    """Tell whether there is an X, without reading a view's or a file's."""
    if adata.isbacked:
        if not adata.file.is_open:  # to_memory closes it, and reading X would open it again
            adata.file.open()
        return "X" in adata.file
    return (adata[:0] if adata.is_view else adata).X is not None


def matrix_of(adata: AnnData, layer: str | None) -> Any:
    """Return a layer, or X for None, as it is stored."""
    if layer is None and has_x(adata):
        return adata.X
    if layer is not None and layer in layer_names(adata):
        return adata.layers[layer]
    missing = "adata.X is None" if layer is None else f"There is no layer {layer!r}"
    raise ValueError(f"{missing}. Name one of the layers: {listing(layer_names(adata))}.")


def dense(matrix: Any, n_jobs: int | None = None) -> np.ndarray:
    """Return a matrix as float32 if it is that, else as float64, copying only where needed."""
    if isinstance(matrix, pd.DataFrame) and all(map(pd.api.types.is_numeric_dtype, matrix.dtypes)):
        single = (matrix.dtypes == np.float32).all()
        matrix = matrix.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
    found = np.dtype(getattr(matrix, "dtype", object))
    if found.kind not in "biuf" or len(matrix.shape) != 2:
        raise TypeError(
            f"Expected a matrix of real numbers, but found {found} of shape {matrix.shape}. "
            "Convert it with .astype(float), with NaN for missing values."
        )
    dtype = np.dtype(np.float32 if found == np.float32 else np.float64)
    if not isinstance(matrix, np.ndarray):
        require_memory(
            int(matrix.shape[0]) * int(matrix.shape[1]) * dtype.itemsize,
            f"The {matrix.shape[0]:,} × {matrix.shape[1]:,} matrix, made dense,",
            "Subset it, or for single cells use tc.pp.aggregate or use_rep='X_pca'",
        )
    if hasattr(matrix, "compute"):  # dask
        matrix = matrix.compute(num_workers=thread_count(n_jobs))
    if hasattr(matrix, "to_memory"):  # sparse, on disk
        matrix = matrix.to_memory()
    if sparse.issparse(matrix):
        matrix = matrix.toarray()
    if np.ma.isMaskedArray(matrix):
        matrix = np.ma.filled(matrix.astype(dtype), np.nan)
    return np.asarray(matrix).astype(dtype, copy=False)


def require_anndata(adata: object) -> None:
    """Refuse anything else, since a data frame would fail later and obscurely.

    Where anndata's lazy reader left `obs`, `var` and `uns` on disk, they are loaded.
    """
    if not isinstance(adata, AnnData):
        raise TypeError(
            f"Expected an AnnData, not a {type(adata).__name__}. For a table of genes × time "
            "points, pass anndata.AnnData(table)."
        )
    if lazy := [n for n in ("obs", "var") if not isinstance(getattr(adata, n), pd.DataFrame)]:
        for name in lazy:
            setattr(adata, name, getattr(adata, name).to_memory())
        adata.uns = in_memory(adata.uns)


def in_memory(entry: Any) -> Any:
    """Load an entry that was read lazily."""
    if hasattr(entry, "to_memory"):  # a table, which is a mapping too
        return entry.to_memory()
    if isinstance(entry, Mapping):
        return {name: in_memory(part) for name, part in entry.items()}
    return entry.compute() if hasattr(entry, "compute") else entry
