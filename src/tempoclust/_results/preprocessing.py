"""The records of the steps that make or replace the values, and of the design."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._experiment.design import DESIGN_KEY, Design
from .._experiment.format import FORMAT
from .._parse.times import seconds_in
from .._runtime import log
from .._runtime.text import as_text, listing
from .record import Result


@dataclass(frozen=True, kw_only=True)
class Aggregated(Result, tool="aggregate"):
    """Samples that were made from single cells."""


@dataclass(frozen=True, kw_only=True)
class Standardized(Result, tool="standardize"):
    """Values that were put on one scale."""

    #: The layers that keep the values from before. They outlive a rerun, so they are no slots.
    originals: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Normalized(Result, tool="normalize"):
    """Values that were divided by size factors, and logged."""

    originals: Sequence[str]
    size_factors: pd.DataFrame
    pseudocount: float
    base: int = 2


#: No tool may store under these.
RESERVED_KEYS = (DESIGN_KEY, Aggregated.tool, Standardized.tool, Normalized.tool)


def _differ(column: pd.Series, values: Any) -> bool:
    old, new = column.tolist(), values.tolist()
    return old != new and list(map(as_text, old)) != list(map(as_text, new))


def design_entries(
    adata: AnnData, design: Design, unit: str | None, note: str = ""
) -> dict[str, dict[str, Any]]:
    """Return what records a design, for `Destination.write`, and log it with the `note`."""
    by_time = design.layout == "by_time"
    # Names and times are arrays, since neither layers nor dicts keep their order on disk.
    entry = {
        "format": FORMAT,
        "layout": design.layout,
        "unit": design.unit if unit is None else str(unit),
        "layers": [name for name in design.layers if name is not None],
        "times": None if by_time else design.times,
        "covariates": design.covariates or None,
        "weights": design.weights,
        "stages": design.stages or None,
        "baseline": design.baseline or None,
    }
    columns: dict[str, Any] = {
        "time": design.times if by_time else None,
        "replicate": design.replicates,
        "condition": design.conditions,
    }
    var: dict[str, Any] = {}
    for name, values in columns.items():
        if values is None:
            continue
        if name in adata.var:
            if _differ(adata.var[name], values) and f"{name}_original" not in adata.var:
                var[f"{name}_original"] = adata.var[name].copy()
            if adata.var[name].array is values:
                continue
        var[name] = values
    units = None
    if by_time and entry["unit"]:
        units = np.stack(np.broadcast_arrays(design.times, seconds_in(str(entry["unit"]))), axis=1)
    times = listing([f"{time:g}" for time in np.unique(design.times)], 20).replace("'", "")
    log.info(
        f"{design.layout}: times {times} {entry['unit']}".rstrip()
        + "".join(
            f"; {name}s {listing(columns[name].categories)}"
            for name in ("replicate", "condition")
            if columns[name] is not None
        )
        + (f"; covariates {listing(design.covariates)}" if design.covariates else "")
        + note
    )
    return {"var": var, "varm": {DESIGN_KEY: units}, "uns": {DESIGN_KEY: entry}}
