"""The one reader: from an AnnData to complete trajectories."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _logging
from .._memory import require_room
from .._parallel import spans
from .._timecourse import TimeAxis, TimeCourse, varies, z_scores
from . import missing
from .curves import axis_of
from .matrices import dense, matrix_of
from .selection import Plan, Selection, plan
from .text import as_text, listing

#: What the hungriest tool needs beside any matrix that it checks by itself.
_COPIES, _BYTES_PER_ROW = 5, 500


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
        import dask

        for name in lazy:
            setattr(adata, name, getattr(adata, name).to_memory())
        adata.uns = dask.compute(dict(adata.uns))[0]


def require_room_for(n_rows: int, n_columns: int) -> None:
    """Refuse trajectories whose working copies the process has no memory for."""
    require_room(
        n_rows * (_COPIES * 8 * n_columns + _BYTES_PER_ROW),
        f"Working on {n_rows:,} × {n_columns:,} values",
        "Keep fewer rows",
    )


def read(
    adata: AnnData, selection: Selection, rows: np.ndarray, *, needs_variation: bool = False
) -> tuple[TimeCourse, Selection]:
    """Return the usable trajectories among `rows`, and the selection as it should be recorded."""
    if selection.use_rep is None:
        chosen = plan(adata, selection)
        require_room_for(len(rows), len(chosen.axis.times))
        selection, values = chosen.selection, averaged(adata, chosen, rows)
        axis: TimeAxis | None = chosen.axis
    else:
        axis, values = _stored_matrix(adata, selection)
        require_room_for(len(rows), values.shape[1])
        values = _rows_of(values, rows)

    usable, reasons = np.ones(len(rows), bool), []
    gaps = rows_with_gaps(adata, values, rows)
    if len(gaps) and selection.use_rep is not None:
        usable[gaps] = False
        reasons.append((len(gaps), "with missing values"))
    elif len(gaps):
        sparse = missing.too_sparse(values[gaps], chosen.axis, chosen.expected)
        values = values.copy()
        values[gaps[~sparse]] = missing.interpolated(values[gaps[~sparse]], chosen.axis)
        usable[gaps[sparse]] = False
        whole = " or a whole condition" if len(chosen.axis.conditions) > 1 else ""
        reasons.append((sparse.sum(), f"lacking over a third of their time points{whole}"))
    if selection.standardize or needs_variation:
        constant = usable & ~varies(values)
        usable &= ~constant
        reasons.append((constant.sum(), "constant"))
    report_left_out(reasons, len(rows))
    course = TimeCourse(values, rows, axis)
    if not usable.all():
        course = course.take(usable)
    if selection.standardize:
        course = replace(course, values=z_scores(course.values))
    return course, selection


def report_left_out(reasons: list[tuple[int, str]], n_rows: int) -> None:
    """Count the rows that are left out in one line, or refuse if that is all of them."""
    text = " and ".join(f"{count:,} {reason}" for count, reason in reasons if count)
    total = sum(count for count, _ in reasons)
    if total == n_rows:
        raise ValueError(
            f"No trajectory can be used: {text}. Check the values, or select other columns."
        )
    if total:
        _logging.warning(f"left out {total:,} of {n_rows:,} trajectories: {text}")


def read_if_possible(adata: AnnData, selection: Selection, rows: np.ndarray) -> TimeCourse | None:
    """Read for a tool that works from stored results, and only orders its clusters by the data."""
    try:
        return read(adata, selection, rows)[0] if len(rows) else None
    except ValueError as error:
        _logging.info(f"numbering clusters by size, for want of trajectories. {error}")
        return None


def _stored_matrix(adata: AnnData, selection: Selection) -> tuple[TimeAxis | None, np.ndarray]:
    """Return what `use_rep` names, with its time axis if it is a spline's."""
    axis = axis_of(adata, str(selection.use_rep))
    allowed = "layer" if selection.use_rep == "X" else "condition" if axis else None
    for name in ("sample", "condition", "layer"):
        if name != allowed and name in selection.params():
            raise ValueError(
                f"{name}= has no meaning for use_rep={selection.use_rep!r}. "
                "Leave one of the two out."
            )
    if selection.use_rep != "X" and selection.use_rep not in adata.obsm:
        raise ValueError(
            f"use_rep={selection.use_rep!r} is neither 'X' nor in obsm, which has "
            f"{listing(adata.obsm)}."
        )
    is_x = selection.use_rep == "X"
    values = dense(matrix_of(adata, selection.layer) if is_x else adata.obsm[selection.use_rep])
    if values.shape[1] == 0:
        raise ValueError(f"use_rep={selection.use_rep!r} has no columns. Name another matrix.")
    if axis is None or selection.condition is None:
        return axis, values
    name = as_text(selection.condition)
    if name not in axis.conditions:
        raise ValueError(f"There is no condition {name!r}. Choose from {listing(axis.conditions)}.")
    part = axis.segments[axis.conditions.index(name)]
    times = axis.times[part]
    return TimeAxis(times, np.array([0, len(times)]), (name,), axis.unit), values[:, part]


def _rows_of(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return values if len(rows) == len(values) else values[rows]


def rows_with_gaps(adata: AnnData, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the positions of the rows with NaN, and refuse infinity."""
    finite = np.isfinite(values)
    if finite.all():
        return np.empty(0, np.intp)
    gaps = np.flatnonzero(~finite.all(axis=1))
    if (infinite := np.isinf(values[gaps]).any(axis=1)).any():
        raise ValueError(
            f"There are infinite values in {listing(adata.obs_names[rows[gaps[infinite]]], 3)}. If "
            "they come from log(0), use log1p; otherwise set them to NaN or drop those rows."
        )
    return gaps


def averaged(adata: AnnData, chosen: Plan, rows: np.ndarray) -> np.ndarray:
    """Return the mean at each time point, NaN where nothing was measured."""
    matrices = [dense(matrix_of(adata, layer)) for layer in chosen.layers]
    n_points = len(chosen.axis.times)
    if len(matrices) == 1 and np.array_equal(chosen.column[: n_points + 1], range(n_points)):
        return _rows_of(matrices[0], rows)[:, :n_points]

    out = np.empty((len(rows), n_points), np.result_type(*matrices))
    starts = np.searchsorted(chosen.point, range(n_points + 1))
    places = [np.flatnonzero(chosen.source == i) for i in range(len(matrices))]
    # Blocks that fit the cache, with the rows innermost so that the sums are vectorised.
    for block in spans(len(rows), max(2**17 // len(chosen.point), 1024)):
        some = block if len(rows) == adata.n_obs else rows[block]
        stack = np.empty((len(chosen.point), block.stop - block.start))
        for matrix, at in zip(matrices, places, strict=True):
            stack[at] = matrix[some].T[chosen.column[at]]
        gaps = rows_with_gaps(adata, stack.T, rows[block])
        for p in range(n_points):
            out[block, p] = stack[starts[p] : starts[p + 1]].mean(axis=0)
        if len(gaps) and len(stack) > n_points:
            lossy = np.ascontiguousarray(stack.T[gaps])
            out[block][gaps] = missing.means_with_gaps(lossy, chosen.point, chosen.sample)
    return out
