"""The one writer, and the reading back of what it recorded."""

from collections.abc import Mapping
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _logging
from .colors import palette
from .design import DESIGN_KEY, Design
from .format import FORMAT, readable
from .read import require_anndata
from .text import as_text, listing


class Target:
    """Where a call's results will go.

    Making one checks that they can, before the work starts. Nothing is changed until `store`.
    """

    def __init__(self, adata: AnnData, copy: bool = False) -> None:
        require_anndata(adata)
        if adata.isbacked and adata.is_view and not copy:
            raise ValueError(
                "A view of a backed AnnData cannot hold results. Call .to_memory() on it first, "
                "or select the rows with mask_obs."
            )
        self._adata, self._copy = adata, copy

    def store(self, keep: Any = None, **slots: Mapping[Any, Any]) -> AnnData | None:
        """Write entries to slots, keep the rows of a mask, and return the copy, if any.

        The layer None is `X`, and an entry of None is removed.
        """
        adata = self._adata
        if self._copy:
            adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
        elif adata.is_view:
            _logging.warning("received a view of an AnnData; it becomes a copy, with the results")
            adata.uns = deepcopy(dict(adata.uns))
        # A new dict, since another AnnData may share the old one.
        given = slots.pop("uns", {})
        uns = {name: old for name, old in adata.uns.items() if given.get(name, 0) is not None}
        uns |= _storable(given)
        for key, column in slots.get("obs", {}).items():
            # Colours that the user chose outlive a rerun that finds as many clusters.
            n_colors = len(uns.get(f"{key}_colors", ()))
            if isinstance(column, pd.Categorical) and n_colors != len(column.categories):
                uns[f"{key}_colors"] = palette(column.categories)
        for slot, entries in slots.items():
            for key, value in entries.items():
                if key is None:
                    adata.X = value
                elif value is None:
                    if key in getattr(adata, slot):
                        del getattr(adata, slot)[key]
                else:
                    getattr(adata, slot)[key] = value
        adata.uns = uns
        if keep is not None:
            adata._inplace_subset_obs(keep)  # as scanpy's filters do; anndata has no public way
        return adata if self._copy else None


def result_key(key_added: str | None, default: str) -> str:
    """Return the key to store under, once it is known to survive saving."""
    key = default if key_added is None else key_added
    if not isinstance(key, str) or key in ("", ".", "..", "_index", DESIGN_KEY) or "/" in key:
        raise ValueError(
            f"key_added={key!r} cannot be used: it must be text without '/', and not reserved "
            f"as {DESIGN_KEY!r} and '_index' are. Choose another."
        )
    return key


def _storable(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Turn entries into what h5ad and zarr give back unchanged, leaving out None."""
    stored: dict[str, Any] = {}
    for key, value in entries.items():
        if isinstance(value, Mapping):
            stored[key] = _storable(value)
        elif isinstance(value, list | tuple | pd.Index):
            stored[key] = np.array(list(value), object) if len(value) else np.empty(0)
        elif isinstance(value, np.generic):
            stored[key] = value.item()
        elif value is not None:
            stored[key] = value
    return stored


def record_of(adata: AnnData, key: str) -> dict[str, Any]:
    """Return what one of our tools recorded under a key; nothing for another tool's entry."""
    record = adata.uns.get(key)
    ours = isinstance(record, Mapping) and str(record.get("tool")).startswith("tempoclust.")
    return dict(readable(record, key)) if ours else {"params": {}}


def result_of(adata: AnnData, key: str, *tools: str) -> dict[str, Any]:
    """Return what one of certain tools recorded under a key, or say which to run."""
    require_anndata(adata)
    found = record_of(adata, key)
    if found.get("tool") not in [f"tempoclust.{tool}" for tool in tools]:
        calls = " or ".join(f"tc.tl.{tool}" for tool in tools)
        raise ValueError(f"uns[{key!r}] holds no result of {calls}. Run that, or name its key.")
    return found


def record(tool: str, params: Mapping[str, Any], **results: Any) -> dict[str, Any]:
    """Return the `uns` entry of a call."""
    return {"tool": f"tempoclust.{tool}", "format": FORMAT, "params": params, **results}


def described(**arguments: Any) -> dict[str, Any]:
    """Record names and numbers as they are. Arrays by row would go stale on subsetting."""
    return {
        name: value if isinstance(value, str | Real | None) else f"<{type(value).__name__}>"
        for name, value in arguments.items()
    }


def design_entries(
    adata: AnnData, design: Design, unit: str | None, note: str = ""
) -> dict[str, dict[str, Any]]:
    """Return the slots that record a design, for `Target.store`, and log it with the `note`."""
    by_time = design.layout == "by_time"
    # Names and times are arrays, since neither layers nor dicts keep their order on disk.
    entry = {
        "format": FORMAT,
        "layout": design.layout,
        "unit": design.unit if unit is None else str(unit),
        "layers": [name for name in design.layers if name is not None],
        "times": None if by_time else design.times,
    }
    columns: dict[str, Any] = {
        "time": design.times if by_time else None,
        "replicate": design.replicates,
        "condition": design.conditions,
    }
    var = {}
    for name, values in columns.items():
        if values is None:
            continue
        if name in adata.var:
            same = list(map(as_text, adata.var[name])) == list(map(as_text, values))
            if not same and f"{name}_original" not in adata.var:
                var[f"{name}_original"] = adata.var[name].copy()
        var[name] = values
    times = listing([f"{time:g}" for time in np.unique(design.times)], 20).replace("'", "")
    _logging.info(
        f"{design.layout}: times {times} {entry['unit']}".rstrip()
        + "".join(
            f"; {name}s {listing(columns[name].categories)}"
            for name in ("replicate", "condition")
            if columns[name] is not None
        )
        + note
    )
    return {"var": var, "uns": {DESIGN_KEY: entry}}
