"""Trajectories that users name or draw, made comparable with those of a call."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from .._arrays import varies, z_scores
from .._metrics.trajectories import Trajectories
from .._runtime.text import listing


def profile_of(adata: AnnData, data: Trajectories, what: str, given: Any) -> np.ndarray:
    """Return the mean of the genes named, or a profile that has a value for each time."""
    course, items = data.course, np.array([given] if isinstance(given, str) else list(given))
    if items.dtype.kind not in "iuf":
        members = adata.obs_names[course.rows].isin(items)
        if not members.any():
            raise ValueError(
                f"None of the genes in {what} ({listing(items, 3)}) is among those analysed "
                f"({listing(adata.obs_names[course.rows], 3)}). Use the same kind of names."
            )
        values = course.values[members].mean(axis=0, keepdims=True)
    elif items.shape != course.values.shape[1:] or not np.isfinite(items).all():
        raise ValueError(
            f"A profile in {what} needs a finite value for each of the {course.values.shape[1]} "
            f"columns of tc.get.trajectories, but has {items.size}."
        )
    else:
        values = items[None].astype(course.values.dtype)
    if (data.standardized or data.metric.entry.needs_variation) and not varies(values).all():
        raise ValueError(f"A pattern in {what} is constant, so it has no shape. Leave it out.")
    # The mean of z-scores stays as it is: genes that disagree then make a pattern near to none.
    return (z_scores(values) if data.standardized and items.dtype.kind in "iuf" else values)[0]


def profiles_of(adata: AnnData, data: Trajectories, what: str, given: Any) -> np.ndarray:
    """Return the patterns of a mapping or a list, or a single one, as rows."""
    items = [] if given is None else list(given.values() if isinstance(given, Mapping) else given)
    if not isinstance(given, Mapping) and items and np.isscalar(items[0]):
        items = [given]
    rows = [profile_of(adata, data, what, item) for item in items]
    return np.array(rows, data.course.values.dtype).reshape(-1, data.course.values.shape[1])
