"""Matrices in `obsm` that have a time axis: the results of `tl.smooth`."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .._timecourse import TimeAxis
from .format import is_ours, readable

DERIVATIVE = "_derivative"


def axis_entries(axis: TimeAxis) -> dict[str, Any]:
    """Return an axis in the form in which it is recorded."""
    return {
        "times": axis.times,
        "bounds": axis.bounds,
        "conditions": axis.conditions,
        "unit": axis.unit,
        "stages": axis.stages or None,
    }


def recorded_axis(entry: Mapping[str, Any]) -> TimeAxis:
    """Return the axis that `axis_entries` recorded."""
    conditions = tuple(map(str, entry["conditions"]))
    stages = () if entry.get("stages") is None else tuple(map(str, entry["stages"]))
    times, bounds = np.array(entry["times"]), np.array(entry["bounds"])
    return TimeAxis(times, bounds, conditions, entry["unit"], stages)


def axis_of(adata: AnnData, use_rep: str) -> TimeAxis | None:
    """Return the axis that is on record for a matrix or its derivative, if any."""
    for key in (use_rep, str(use_rep).removesuffix(DERIVATIVE)):
        entry = adata.uns.get(key)
        width = adata.obsm[use_rep].shape[1] if use_rep in adata.obsm else None
        if is_ours(entry) and "times" in entry and len(entry["times"]) == width:
            return recorded_axis(readable(entry, key))
    return None


def kind_of(adata: AnnData, use_rep: str | None) -> Literal["trajectories", "derivative", "plain"]:
    """Tell what a call reads, which settles its defaults."""
    if use_rep is None:
        return "trajectories"
    if axis_of(adata, use_rep) is None:
        return "plain"
    return "derivative" if use_rep.endswith(DERIVATIVE) else "trajectories"
