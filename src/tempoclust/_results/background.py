"""The genes that could have been selected, against which `enrich` counts."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._experiment.columns import gene_names, masked_rows
from .._experiment.measurements import measure
from .._runtime import log
from .._runtime.text import as_text, as_texts
from .analyses import Dynamic
from .migration import tool_of
from .partitions import Partition


def selected_from(adata: AnnData) -> pd.DataFrame | None:
    """Return the genes that `dynamic` tested, if only those that passed are left."""
    for key, entry in adata.uns.items():
        if (
            tool_of(entry) == Dynamic.tool
            and "tested" in entry
            and key in adata.obs
            and adata.obs[key].dtype == bool
            and adata.obs[key].all()
        ):
            return entry["tested"]
    return None


def _measured(adata: AnnData, result: Partition) -> np.ndarray:
    """Tell which rows have a label, or the values that it takes to get one."""
    found = result.labels.codes >= 0
    if not found.all():
        with suppress(ValueError), log.quiet():  # another tool's clusters may have no time course
            data = measure(adata, result.selection, np.flatnonzero(~found))
            found[data.course(needs_variation=True).rows] = True
    return found


def background_genes(
    adata: AnnData, result: Partition, genes: str | None, given: Any, rows: np.ndarray
) -> set[str]:
    """Return the names that are `given`, those of a mask, or by default all that were measured."""
    names = gene_names(adata, genes)
    if isinstance(given, str) or np.asarray(given).dtype == bool:
        return set(names.iloc[masked_rows(adata, given)].dropna())
    if given is not None:
        return set(as_texts(given))
    found = set(names.iloc[rows[_measured(adata, result)[rows]]].dropna().tolist())
    if len(rows) < adata.n_obs or (tested := selected_from(adata)) is None:
        return found
    if genes is not None and genes not in tested:
        raise ValueError(
            f"The genes that tc.pp.dynamic removed belong to the background, but obs[{genes!r}] "
            "was "
            "not there to name them. Add it before that call, or pass their names as background=."
        )
    if genes is None and not adata.obs_names.isin(tested.index).any():
        raise ValueError(
            "The genes were renamed after tc.pp.dynamic removed some, which belong to the "
            "background. Pass the new names of all measured genes as background=."
        )
    removed = tested.index if genes is None else tested[genes].dropna()
    return found | set(map(as_text, removed.tolist()))
