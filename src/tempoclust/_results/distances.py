"""A distance matrix that is already in `obsp`."""

import math

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._experiment.matrices import dense
from .._runtime.text import listing


def stored_distances(adata: AnnData, key: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix, uncopied where possible, and those of `rows` that it covers."""
    if not isinstance(key, str) or key not in adata.obsp:
        raise ValueError(
            f"distances must name an entry of obsp, which has {listing(adata.obsp)}. Run "
            "tc.tl.distance first."
        )
    stored = adata.obsp[key]
    if sparse.issparse(stored):
        raise ValueError(
            f"obsp[{key!r}] is a sparse graph, but every distance is needed. Run tc.tl.distance."
        )
    matrix = dense(stored)
    matrix = np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix)
    rows = rows[~np.isnan(matrix.diagonal()[rows])]
    if len(rows) == 0:
        raise ValueError(f"obsp[{key!r}] is NaN for all of these rows. Run tc.tl.distance on them.")
    # A look at every entry would take as long as PAM. A few rows show a similarity or a triangle.
    probe = rows[:: math.ceil(len(rows) / 8)]
    across, down = matrix[np.ix_(probe, rows)], matrix[np.ix_(rows, probe)].T
    slack = 1e-5 * np.abs(across).max(where=np.isfinite(across), initial=0)
    if (
        np.abs(matrix.diagonal()[rows]).max() > slack
        or across.min() < -slack
        or not np.allclose(across, down, atol=slack, equal_nan=True)
    ):
        raise ValueError(
            f"obsp[{key!r}] is no distance matrix: it must be symmetric and not negative, with 0 "
            "on the diagonal. Convert it, or run tc.tl.distance."
        )
    return matrix, rows
