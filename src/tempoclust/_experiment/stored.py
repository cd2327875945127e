"""The values of an experiment as they are stored: a column for each sample, unchanged."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from anndata import AnnData

from .._runtime.memory import require_room
from .._runtime.parallel import spans
from .._runtime.text import listing
from .._timecourse import TimeAxis
from .columns import masked_rows
from .curves import axis_of
from .design import DESIGN_KEY, Design, design_of
from .matrices import dense, layer_names, matrix_of
from .samples import Places, Samples, find_samples
from .selection import Selection

#: What the hungriest tool needs beside any matrix that it checks by itself.
_COPIES, _BYTES_PER_ROW = 5, 500


def require_room_for(n_rows: int, n_columns: int) -> None:
    """Refuse trajectories whose working copies the process has no memory for."""
    require_room(
        n_rows * (_COPIES * 8 * n_columns + _BYTES_PER_ROW),
        f"Working on {n_rows:,} × {n_columns:,} values",
        "Keep fewer rows",
    )


@dataclass(frozen=True)
class StoredValues:
    """Some rows of some samples."""

    adata: AnnData
    #: What was read, with any position of a sample turned into its name.
    selection: Selection
    #: None for a matrix that `use_rep` names.
    design: Design | None
    #: Ascending positions in the AnnData.
    rows: np.ndarray
    samples: Samples
    places: Places
    #: The layers of `places`, whole, so that nothing is copied until it is needed.
    matrices: list[np.ndarray]

    def keep(self, which: np.ndarray) -> Self:
        """Keep the samples of a mask."""
        if which.all():
            return self
        return replace(self, samples=self.samples.take(which), places=self.places.take(which))

    def rows_of(self, matrix: np.ndarray) -> np.ndarray:
        """Return these rows of a matrix that has all."""
        return matrix if len(self.rows) == len(matrix) else matrix[self.rows]

    @property
    def _is_in_order(self) -> bool:
        in_order = np.array_equal(self.places.column, np.arange(len(self.samples)))
        return len(self.matrices) == 1 and in_order

    @cached_property
    def values(self) -> np.ndarray:
        """Rows × samples, NaN where a value is missing. It may share memory with the AnnData."""
        require_room_for(len(self.rows), len(self.samples))
        matrices = [self.rows_of(matrix) for matrix in self.matrices]
        values = np.hstack(matrices) if len(matrices) > 1 else matrices[0]
        if self._is_in_order:
            values = values[:, : len(self.samples)]
        else:
            values = values.take(self.places.layer * matrices[0].shape[1] + self.places.column, 1)
        self._rows_with_gaps(values, self.rows)
        return values

    def plain_means(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean at each point, given a weight for each sample; and the rows with gaps."""
        samples, places = self.samples, self.places
        require_room_for(len(self.rows), samples.n_points)
        if self._is_in_order and len(samples) == samples.n_points:
            means = self.rows_of(self.matrices[0])[:, : samples.n_points]
            return means, self._rows_with_gaps(means, self.rows)
        out = np.empty((len(self.rows), samples.n_points), np.result_type(*self.matrices))
        starts = np.searchsorted(samples.point, range(samples.n_points + 1))
        in_layer = [np.flatnonzero(places.layer == i) for i in range(len(self.matrices))]
        totals, gaps = np.bincount(samples.point, weights)[:, None], [np.empty(0, np.intp)]
        # Blocks that fit the cache, with the rows innermost so that the sums are vectorised.
        for block in spans(len(self.rows), max(2**17 // len(samples), 1024)):
            some = block if len(self.rows) == self.adata.n_obs else self.rows[block]
            stack = np.empty((len(samples), block.stop - block.start))
            for matrix, at in zip(self.matrices, in_layer, strict=True):
                stack[at] = matrix[some].T[places.column[at]]
            gaps.append(block.start + self._rows_with_gaps(stack.T, self.rows[block]))
            sums = _sums_by_point(stack if weights is None else stack * weights[:, None], starts)
            out[block] = np.divide(sums, totals, out=sums).T
        return out, np.concatenate(gaps)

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


def stored_values(
    adata: AnnData,
    selection: Selection,
    rows: np.ndarray | None = None,
    n_jobs: int | None = None,
    with_failed: bool = False,
) -> StoredValues:
    """Return the values that a selection covers, of some rows or of all."""
    rows = np.arange(adata.n_obs) if rows is None else rows
    if selection.use_rep is not None:
        axis, values = _stored_matrix(adata, selection, n_jobs)
        samples = Samples.one_for_each_point(axis, values.shape[1])
        places = Places([None], np.zeros_like(samples.point), samples.point)
        return StoredValues(adata, selection, None, rows, samples, places, [values])
    one_layer = selection.layer is not None or selection.sample in layer_names(adata)
    design = design_of(adata, one_layer=one_layer)
    samples, places, selection = find_samples(adata, design, selection, with_failed)
    matrices = [dense(matrix_of(adata, layer), n_jobs) for layer in places.layers]
    return StoredValues(adata, selection, design, rows, samples, places, matrices)


def every_sample(adata: AnnData, layer: str | None) -> StoredValues:
    """Return each column once, be it shared by conditions or failed."""
    found = stored_values(adata, Selection(layer=layer), masked_rows(adata, None), with_failed=True)
    return found.keep(~found.samples.is_copy)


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
