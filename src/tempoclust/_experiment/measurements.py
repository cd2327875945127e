"""The one way to an experiment's values: measurements, from which a time course is derived."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arrays import varies, z_scores
from .._runtime import log
from .._runtime.memory import require_room
from .._runtime.parallel import spans
from .._runtime.text import listing
from .._timecourse import TimeAxis, TimeCourse
from . import missing
from .curves import axis_of
from .design import DESIGN_KEY, design_of
from .matrices import dense, layer_names, matrix_of
from .samples import Places, Samples, find_samples
from .selection import Selection


@dataclass(frozen=True)
class Measurements:
    """The values of some rows in some samples, with their weights and the sample table."""

    adata: AnnData
    #: What was read, with any position of a sample turned into its name.
    selection: Selection
    #: Ascending positions in the AnnData.
    rows: np.ndarray
    samples: Samples
    places: Places
    #: The layers of `places`, whole and as they are stored, so that nothing is copied until needed.
    matrices: list[np.ndarray]
    #: Precisions, for each sample or for all rows of the AnnData × samples. None if all are alike.
    all_weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> Self:
        """Return the same samples of other rows of the AnnData."""
        return self if len(rows) == len(self.rows) == self.adata.n_obs else replace(self, rows=rows)

    def standardized(self, standardize: bool | None) -> Self:
        """Return the same measurements, whose course is of z-scores or is not."""
        return replace(self, selection=replace(self.selection, standardize=standardize))

    def each_once(self) -> Self:
        """Return them without the copies of a shared baseline, which are no further evidence."""
        if not self.samples.is_copy.any():
            return self
        keep = ~self.samples.is_copy
        return replace(
            self,
            samples=self.samples.take(keep),
            places=Places(self.places.layers, self.places.layer[keep], self.places.column[keep]),
            all_weights=None if self.all_weights is None else self.all_weights[..., keep],
        )

    def _rows_of(self, matrix: np.ndarray) -> np.ndarray:
        return matrix if len(self.rows) == len(matrix) else matrix[self.rows]

    @property
    def _is_stored_in_order(self) -> bool:
        return len(self.matrices) == 1 and np.array_equal(
            self.places.column, np.arange(len(self.samples))
        )

    @cached_property
    def weights(self) -> np.ndarray | None:
        """The precision of each sample, or of each of `values`. None if all are alike."""
        if self.all_weights is None or self.all_weights.ndim == 1:
            return self.all_weights
        return self._rows_of(self.all_weights)

    @cached_property
    def values(self) -> np.ndarray:
        """Rows × samples, NaN where a value is missing. It may share memory with the AnnData."""
        require_room_for(len(self.rows), len(self.samples))
        matrices = [self._rows_of(matrix) for matrix in self.matrices]
        values = np.hstack(matrices) if len(matrices) > 1 else matrices[0]
        if self._is_stored_in_order:
            values = values[:, : len(self.samples)]
        else:
            values = values.take(self.places.layer * matrices[0].shape[1] + self.places.column, 1)
        self._rows_with_gaps(values, self.rows)
        return values

    def weight_by_point(self) -> np.ndarray:
        """Return how much was measured at each point: without weights, the replicates."""
        weights = None if self.weights is None else np.atleast_2d(self.weights).mean(axis=0)
        return np.bincount(self.samples.point, weights).astype(float)

    def means(self) -> np.ndarray:
        """Return the weighted mean at each time point, NaN where nothing was measured."""
        samples, places = self.samples, self.places
        require_room_for(len(self.rows), samples.n_points)
        if self._is_stored_in_order and len(samples) == samples.n_points:
            return self._rows_of(self.matrices[0])[:, : samples.n_points]
        out = np.empty((len(self.rows), samples.n_points), np.result_type(*self.matrices))
        starts = np.searchsorted(samples.point, range(samples.n_points + 1))
        in_layer = [np.flatnonzero(places.layer == i) for i in range(len(self.matrices))]
        weights = None
        if self.weights is not None:
            weights = np.broadcast_to(self.weights, (len(self.rows), len(samples)))
        # Blocks that fit the cache, with the rows innermost so that the sums are vectorised.
        for block in spans(len(self.rows), max(2**17 // len(samples), 1024)):
            some = block if len(self.rows) == self.adata.n_obs else self.rows[block]
            stack = np.empty((len(samples), block.stop - block.start))
            for matrix, at in zip(self.matrices, in_layer, strict=True):
                stack[at] = matrix[some].T[places.column[at]]
            gaps = self._rows_with_gaps(stack.T, self.rows[block])
            if weights is None:
                sums, totals = _sums_by_point(stack, starts), np.diff(starts)[:, None]
            else:
                own = weights[block].T
                sums, totals = _sums_by_point(stack * own, starts), _sums_by_point(own, starts)
            out[block] = np.divide(sums, totals, out=sums).T
            if len(gaps) and len(samples) > samples.n_points:
                lossy = np.ascontiguousarray(stack.T[gaps])
                precisions = np.ones(lossy.shape) if weights is None else weights[block][gaps]
                out[block][gaps] = missing.means_with_gaps(
                    lossy, np.ascontiguousarray(precisions), samples.point, samples.replicate
                )
        return out

    def course(self, *, needs_variation: bool = False) -> TimeCourse:
        """Return the usable rows as complete trajectories, z-scored if the selection says so."""
        values, axis = self.means(), self.samples.axis
        usable, reasons = np.ones(len(values), bool), []
        gaps = self._rows_with_gaps(values, self.rows)
        if len(gaps) and (self.selection.use_rep is not None or axis is None):
            usable[gaps] = False
            reasons.append((len(gaps), "with missing values"))
        elif len(gaps) and axis is not None:
            too_few = missing.too_sparse(values[gaps], axis, self.samples.expected)
            values = values.copy()
            values[gaps[~too_few]] = missing.interpolated(values[gaps[~too_few]], axis)
            usable[gaps[too_few]] = False
            whole = " or a whole condition" if len(axis.conditions) > 1 else ""
            reasons.append((too_few.sum(), f"lacking over a third of their time points{whole}"))
        if self.selection.standardize or needs_variation:
            constant = usable & ~varies(values)
            usable &= ~constant
            reasons.append((constant.sum(), "constant"))
        report_left_out(reasons, len(values))
        course = TimeCourse(values, self.rows, axis)
        if not usable.all():
            course = course.take(usable)
        if self.selection.standardize:
            course = replace(course, values=z_scores(course.values))
        return course

    def _rows_with_gaps(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the positions of the rows with NaN, and refuse infinity."""
        finite = np.isfinite(values)
        if finite.all():
            return np.empty(0, np.intp)
        gaps = np.flatnonzero(~finite.all(axis=1))
        if (infinite := np.isinf(values[gaps]).any(axis=1)).any():
            names = self.adata.obs_names[rows[gaps[infinite]]]
            raise ValueError(
                f"There are infinite values in {listing(names, 3)}. If they come from log(0), use "
                "log1p; otherwise set them to NaN or drop those rows."
            )
        return gaps


def _sums_by_point(by_sample: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sums = np.empty((len(starts) - 1, by_sample.shape[1]))
    for line, (first, stop) in zip(sums, pairwise(starts), strict=True):
        np.add.reduce(by_sample[first:stop], axis=0, out=line)  # reduceat is far slower
    return sums


def measure(
    adata: AnnData,
    selection: Selection,
    rows: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Measurements:
    """Return the measurements that a selection covers, of some rows or of all."""
    rows = np.arange(adata.n_obs) if rows is None else rows
    if selection.use_rep is not None:
        axis, values = _stored_matrix(adata, selection, n_jobs)
        samples = Samples.one_for_each_point(axis, values.shape[1])
        places = Places([None], np.zeros_like(samples.point), samples.point)
        return Measurements(adata, selection, rows, samples, places, [values], None)
    one_layer = selection.layer is not None or selection.sample in layer_names(adata)
    design = design_of(adata, one_layer=one_layer)
    samples, places, selection = find_samples(adata, design, selection)
    matrices = [dense(matrix_of(adata, layer), n_jobs) for layer in places.layers]
    weights = None if design.weights is None else read_weights(adata, design.weights, places.column)
    return Measurements(adata, selection, rows, samples, places, matrices, weights)


def read_weights(adata: AnnData, name: str, columns: np.ndarray) -> np.ndarray:
    """Return the weights of some columns, from var or from a layer."""
    if name in adata.var:
        weights = pd.to_numeric(adata.var[name], errors="coerce").to_numpy(float, na_value=np.nan)
    else:
        weights = dense(adata.layers[name])
    weights = weights[..., columns].astype(np.float64, copy=False)
    if not ((weights > 0) & (weights < np.inf)).all():
        raise ValueError(
            f"The weights in {name!r} must all be finite numbers above 0. To leave a measurement "
            "out, set its value to NaN."
        )
    return weights


#: What the hungriest tool needs beside any matrix that it checks by itself.
_COPIES, _BYTES_PER_ROW = 5, 500


def require_room_for(n_rows: int, n_columns: int) -> None:
    """Refuse trajectories whose working copies the process has no memory for."""
    require_room(
        n_rows * (_COPIES * 8 * n_columns + _BYTES_PER_ROW),
        f"Working on {n_rows:,} × {n_columns:,} values",
        "Keep fewer rows",
    )


def report_left_out(reasons: list[tuple[int, str]], n_rows: int) -> None:
    """Count the rows that are left out in one line, or refuse if that is all of them."""
    text = " and ".join(f"{count:,} {reason}" for count, reason in reasons if count)
    total = sum(count for count, _ in reasons)
    if total == n_rows:
        raise ValueError(
            f"No trajectory can be used: {text}. Check the values, or select other columns."
        )
    if total:
        log.warning(f"left out {total:,} of {n_rows:,} trajectories: {text}")


def _stored_matrix(
    adata: AnnData, selection: Selection, n_jobs: int | None
) -> tuple[TimeAxis | None, np.ndarray]:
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
            f"{listing(name for name in adata.obsm if not name.startswith(DESIGN_KEY))}."
        )
    is_x = selection.use_rep == "X"
    values = dense(
        matrix_of(adata, selection.layer) if is_x else adata.obsm[selection.use_rep], n_jobs
    )
    if values.shape[1] == 0:
        raise ValueError(f"use_rep={selection.use_rep!r} has no columns. Name another matrix.")
    if axis is None or selection.condition is None:
        return axis, values
    axis, columns = axis.of_conditions(selection.conditions_among(axis.conditions))
    return axis, values[:, columns]
