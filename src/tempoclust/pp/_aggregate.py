from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._data.design import as_labels_in_order, as_times, design_of
from .._data.labels import joint_codes
from .._data.matrices import matrix_of
from .._data.read import require_anndata
from .._data.selection import masked_rows, per_row
from .._data.text import as_text
from .._data.tiles import over_tiles
from .._data.times import unit_in
from .._data.write import Target, described, design_entries, record
from .._docs import shared
from .._memory import require_memory
from .._parallel import Workers
from .._stats.sums import group_sums

#: More distinct times than this are no capture times.
_MOST_TIMES = 200


@shared
def aggregate(
    cells: AnnData,
    time: str | ArrayLike | Mapping[str, str],
    *,
    sample: str | None = None,
    condition: str | None = None,
    n_bins: int | None = None,
    binning: Literal["width", "quantile"] = "width",
    func: Literal["mean", "sum"] = "mean",
    min_cells: int = 1,
    unit: str | None = None,
    layer: str | None = None,
    mask_obs: str | ArrayLike | None = None,
    n_jobs: int | None = None,
) -> AnnData:
    """Make a time course of genes from single cells, by capture time or by bins of pseudotime.

    The matrix may be dense, sparse, backed or dask, and is read a tile at a time. A dask array is
    computed where dask is set to compute, so on a cluster if there is a client.

    Parameters
    ----------
    cells
        Cells × genes.
    time
        The `obs` column of times or pseudotimes. Cells with NaN or infinity are left out. For
        lineages that share cells, map each lineage's name to its own column, NaN off the lineage.
    sample, condition
        `obs` columns to keep apart. Samples become replicates. A lineage is a condition.
    n_bins
        The number of bins, shared by all conditions. By default each capture time is its own, and
        a continuous time gets up to 20.
    binning
        ``"width"``: bins of equal width, at their centres. ``"quantile"``: bins with equally many
        cells, at their cells' mean time.
    func
        ``"mean"``, or ``"sum"`` for pseudobulk counts. Either skips NaN.
    min_cells
        A group with fewer cells is missing.
    unit
        The unit of the times, for plots.
    layer
        A layer to read instead of `X`.
    mask_obs
        The cells to use: a boolean array, or the name of such an `obs` column.
    $n_jobs

    Returns
    -------
    Genes × groups in the by_time layout, set up, with ``cells.var`` as `obs` and the number of
    cells in ``var["n_cells"]``. An empty group is NaN.
    """
    require_anndata(cells)
    if func not in ("mean", "sum") or binning not in ("width", "quantile"):
        raise ValueError("func must be 'mean' or 'sum', and binning 'width' or 'quantile'.")
    if n_bins is not None and not (isinstance(n_bins, Integral) and 2 <= n_bins <= cells.n_obs):
        raise ValueError(f"n_bins must be a whole number from 2 to that of cells, not {n_bins!r}.")
    matrix = matrix_of(cells, layer)
    table, found_unit = _memberships(cells, time, sample, condition, masked_rows(cells, mask_obs))
    table["point"], times = _binned(table["time"].to_numpy(), n_bins, binning)
    var, group = _groups(table, times, cells.n_vars)
    var["n_cells"] = np.bincount(group, minlength=len(var))
    groups = np.full((cells.n_obs, table["lineage"].max() + 1), -1, np.int32)
    groups[table["cell"], table["lineage"]] = group

    totals = np.zeros((2, len(var), cells.n_vars))
    with Workers(n_jobs) as workers:
        task, genes = partial(_sums, n_groups=len(var)), np.arange(cells.n_vars)
        for _, columns, part in over_tiles(matrix, task, groups, genes, totals.size, workers):
            totals[:, :, columns] += part
    sums, counts = totals[0], var[["n_cells"]].to_numpy() - totals[1]
    if np.isinf(sums).any():
        raise ValueError("There are infinite values. If they come from log(0), use log1p.")
    values = np.where(counts >= max(min_cells, 1), sums, np.nan)
    values /= np.maximum(counts, 1) if func == "mean" else 1
    dtype = np.float32 if matrix.dtype == np.float32 and func == "mean" else np.float64
    adata = AnnData(values.T.astype(dtype, order="C"), obs=cells.var.copy(), var=var)

    slots = design_entries(adata, design_of(adata, layout="by_time"), unit or found_unit)
    params = described(time=time, sample=sample, condition=condition, mask_obs=mask_obs)
    params |= {"n_bins": n_bins, "binning": binning, "func": func, "min_cells": min_cells}
    slots["uns"]["aggregate"] = record("aggregate", params | {"layer": layer})
    Target(adata).store(**slots)
    return adata


def _sums(tile: Any, groups: np.ndarray, _: Any, n_groups: int) -> np.ndarray:
    first, *others = (group_sums(tile, np.array(lineage), n_groups) for lineage in groups.T)
    return sum(others, first)


def _memberships(
    cells: AnnData, time: Any, sample: str | None, condition: str | None, rows: np.ndarray
) -> tuple[pd.DataFrame, str]:
    """List each cell's time, replicate and condition, once for every lineage that it is on."""
    given = {"condition": ("condition", condition), "replicate": ("sample", sample)}
    labels = {
        name: as_labels_in_order(per_row(cells, *argument))
        for name, argument in given.items()
        if argument[1] is not None
    }
    parts, unit = [], ""
    for i, (lineage, column) in enumerate(
        (time if isinstance(time, Mapping) else {"": time}).items()
    ):
        values = per_row(cells, "time", column).iloc[rows]
        known = (np.isfinite(values) if values.dtype.kind == "f" else values.notna()).to_numpy(
            bool, na_value=False
        )
        for label in labels.values():
            known = known & (label.codes[rows] >= 0)
        if not known.any():
            raise ValueError("No cell has a time, a sample and a condition. Check those columns.")
        times, at = as_times(values[known]), rows[known]
        unit = times.unit or (unit_in(column) if isinstance(column, str) else "")
        part = {
            "cell": at,
            "lineage": i,
            "time": times.times,
            **{k: v[at] for k, v in labels.items()},
        }
        if lineage and condition is not None:
            part["condition"] = part["condition"].rename_categories(f"{lineage}_{{}}".format)
        elif lineage:
            part["condition"] = pd.Categorical([as_text(lineage)]).repeat(len(at))
        parts.append(pd.DataFrame(part))
    table = pd.concat(parts, ignore_index=True).astype(dict.fromkeys(labels, "category"))
    if lacking := len(rows) - np.count_nonzero(np.bincount(table["cell"])):
        _logging.warning(f"left out {lacking:,} cells that lack a time, sample or condition")
    return table, unit


def _binned(times: np.ndarray, n_bins: int | None, binning: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the time point of each cell, and the time of each point."""
    first, last = times.min(), times.max()
    if first == last:
        raise ValueError("All cells have the same time, so there is no time course. Check time=.")
    if n_bins is None:
        point, distinct = pd.factorize(times, sort=True)
        continuous = len(distinct) > _MOST_TIMES or len(distinct) > max(len(times) / 2, 50)
        if not continuous and binning == "width":
            return point, distinct
        n_bins = int(np.clip(len(times) // 20, 3, 20))
        _logging.warning(f"put {len(distinct):,} distinct times in {n_bins} bins; see n_bins")
    if binning == "width":
        edges = np.linspace(first, last, n_bins + 1)
        return np.digitize(times, edges[1:-1]), (edges[1:] + edges[:-1]) / 2
    edges = np.quantile(times, np.linspace(0, 1, n_bins + 1))
    point = pd.factorize(np.digitize(times, edges[1:-1]), sort=True)[0]
    return point, np.bincount(point, times) / np.bincount(point)


def _groups(
    table: pd.DataFrame, times: np.ndarray, n_genes: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return `var`, with a row for every time of every sample, and each membership's row."""
    keys = [key for key in ("condition", "replicate") if key in table]
    parts = [table[key].astype("category").array for key in keys]
    series = joint_codes(parts) if keys else np.zeros(len(table), np.intp)
    cell_group = series * len(times) + table["point"].to_numpy()
    filled = np.sort(pd.unique(cell_group))
    visits = np.bincount(filled // len(times))
    # A sample that was taken at one time alone has no empty bins at the others.
    followed = np.flatnonzero((visits > 1) | ("replicate" not in table))
    n_groups = len(followed) * len(times) + len(visits) - len(followed)
    require_memory(
        48 * n_groups * n_genes,
        f"Summing {n_genes:,} genes in {n_groups:,} groups",
        "Use fewer bins or samples",
    )
    grid = np.union1d(filled, followed[:, None] * len(times) + np.arange(len(times)))
    example = np.empty(len(visits), np.intp)
    example[series] = np.arange(len(series))
    var = table[keys].iloc[example[grid // len(times)]].assign(time=times[grid % len(times)])
    digits = next(d for d in range(4, 18) if len({f"{t:.{d}g}" for t in times}) == len(times))
    var.index = ["_".join([*row[:-1], f"t{row[-1]:.{digits}g}"]) for row in var.to_numpy(object)]
    return var, np.searchsorted(grid, cell_group)
