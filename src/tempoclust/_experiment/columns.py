"""One value for each row or column, from a column of obs or var, a mapping or a sequence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._runtime.text import as_text, listing


def per_name(adata: AnnData, what: str, given: Any, names: Sequence[str]) -> pd.Series:
    """Return one value for each name, from a var column, a mapping or a sequence."""
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    if isinstance(given, str):
        if given not in adata.var:
            raise ValueError(
                f"{what}={given!r} is no column of var, which has {listing(adata.var.columns)}."
            )
        values = adata.var[given]
    elif isinstance(given, Mapping):
        if absent := [name for name in names if name not in given]:
            raise ValueError(f"The mapping gives no {what} for {listing(absent)}. Add them to it.")
        values = pd.Series([given[name] for name in names])
    elif np.shape(given) != (len(names),):
        raise ValueError(
            f"{what} needs one value for each of {listing(names)}, but has {np.size(given)}."
        )
    else:
        values = pd.Series(given)
    if values.array.isna().any():
        raise ValueError(
            f"The {what} of {listing(np.asarray(names)[values.isna().to_numpy()])} is missing. "
            "Fill it in, or drop those columns."
        )
    return values


def per_row(adata: AnnData, what: str, given: Any) -> pd.Series:
    """Return one value for each row, from an obs column, a Series or a sequence."""
    if isinstance(given, str):
        if given not in adata.obs:
            raise ValueError(
                f"{what}={given!r} is no column of obs, which has {listing(adata.obs.columns)}."
            )
        # With names in its index, pandas would hash them all at the first conversion.
        return adata.obs[given].reset_index(drop=True)
    if np.shape(given) != (adata.n_obs,):
        raise ValueError(
            f"{what} needs one value for each of the {adata.n_obs:,} rows, but has the shape "
            f"{np.shape(given)}."
        )
    values = pd.Series(given)
    if isinstance(values.index, pd.RangeIndex) or values.index.equals(adata.obs_names):
        return values
    if not (values.index.is_unique and adata.obs_names.isin(values.index).all()):
        raise ValueError(f"The index of {what} does not match obs_names. Pass a plain array.")
    return values.reindex(adata.obs_names)


def gene_names(adata: AnnData, column: str | None) -> pd.Series:
    """Return each row's name as text: from `obs_names`, or from a column that may have gaps."""
    names = pd.Series(adata.obs_names if column is None else per_row(adata, "genes", column).array)
    return names.astype(object).map(as_text, na_action="ignore")


def masked_rows(adata: AnnData, mask_obs: Any) -> np.ndarray:
    """Return the positions of the rows that a mask keeps."""
    if mask_obs is None:
        rows = np.arange(adata.n_obs)
    else:
        mask = per_row(adata, "mask_obs", mask_obs)
        if not pd.api.types.is_bool_dtype(mask) or mask.isna().any():
            raise TypeError(
                "mask_obs must be True or False for every row, such as adata.obs['x'] == 'a'."
            )
        rows = np.flatnonzero(mask.to_numpy(bool))
    if len(rows) == 0:
        cause = "mask_obs keeps" if adata.n_obs else "The AnnData has"
        raise ValueError(f"{cause} no rows. At least one is needed.")
    return rows


def row_weights(adata: AnnData, weights: Any, rows: np.ndarray) -> np.ndarray:
    """Return the weights of `rows`."""
    if weights is None:
        return np.ones(len(rows))
    numbers = pd.to_numeric(per_row(adata, "weights", weights), errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)[rows]
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise ValueError("weights must be finite numbers, none negative and not all 0.")
    return values
