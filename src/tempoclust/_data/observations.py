"""Replicates as observations, with nothing filled in: what a spline is fitted to."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from .._timecourse import TimeAxis, varies
from . import missing
from .read import read, report_left_out
from .selection import Selection, plan
from .values import measured


@dataclass(frozen=True)
class Observations:
    """The measurements of usable trajectories."""

    rows: np.ndarray
    axis: TimeAxis
    #: Trajectories × measurements, NaN where one is missing, and the point of `axis` of each.
    values: np.ndarray
    point: np.ndarray
    #: Trajectories × points: the mean (NaN of none) and the number of the measurements, or None if
    #: none is missing.
    means: np.ndarray
    counts: np.ndarray | None
    selection: Selection

    def scatter(self, segment: slice) -> float:
        """Return the summed squares of one condition's measurements about their means."""
        if len(self.point) == len(self.axis.times):
            return 0.0
        at = slice(*np.searchsorted(self.point, [segment.start, segment.stop]))
        return float(np.nansum(np.square(self.values[:, at] - self.means[:, self.point[at]])))


def observations(adata: AnnData, selection: Selection, rows: np.ndarray) -> Observations:
    """Read the trajectories among `rows` that have enough values for a curve."""
    if selection.use_rep is not None:
        course, selection = read(adata, selection, rows)
        if course.axis is None:
            raise ValueError(
                f"A spline needs a time axis, and use_rep={selection.use_rep!r} is a plain matrix. "
                "Leave use_rep out."
            )
        values, point = course.values, np.arange(course.values.shape[1])
        return Observations(course.rows, course.axis, values, point, values, None, selection)

    chosen = plan(adata, selection)
    axis, point, values = chosen.axis, chosen.point, measured(adata, chosen, rows)
    seen = ~np.isnan(values)
    means, counts = values, None if seen.all() else seen
    if len(point) > len(axis.times):
        to_point = (point[:, None] == np.arange(len(axis.times))).astype(np.float64)
        if counts is None:
            means = values @ to_point / to_point.sum(axis=0)
        else:
            counts = seen @ to_point
            means = np.where(seen, values, 0) @ to_point / np.where(counts, counts, np.nan)
    usable, reasons = np.ones(len(rows), bool), []
    if counts is not None:
        usable = ~missing.too_sparse(means, axis, chosen.expected)
        for segment in axis.segments:
            usable &= np.count_nonzero(counts[:, segment], axis=1) > 1
        reasons = [(len(rows) - usable.sum(), "lacking over a third of their time points")]
    if selection.standardize:
        filled = missing.interpolated(means, axis)
        reasons.append(((usable & ~varies(filled)).sum(), "constant"))
        usable &= varies(filled)
        centre, scale = (
            filled.mean(axis=1)[:, None],
            np.where(usable, filled.std(axis=1), 1)[:, None],
        )
        values, means = (values - centre) / scale, (means - centre) / scale
    report_left_out(reasons, len(rows))
    keep = slice(None) if usable.all() else usable
    counts = None if counts is None else counts[keep]
    return Observations(
        rows[keep], axis, values[keep], point, means[keep], counts, chosen.selection
    )
