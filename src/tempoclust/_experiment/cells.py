"""From single cells to samples: bins of time, groups of cells, and their sums."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._models.sums import group_sums
from .._parse.labels import as_labels_in_order, joint_codes
from .._parse.names import Labels
from .._parse.roles import crossed
from .._parse.time_values import stated_times
from .._parse.times import unit_in
from .._runtime import log
from .._runtime.memory import require_memory
from .._runtime.parallel import Workers
from .._runtime.text import as_text, as_texts
from .._runtime.tiles import over_tiles
from .columns import per_row

#: More distinct times than this are no capture times.
_MOST_TIMES = 200


def sums_by_group(
    matrix: Any, table: pd.DataFrame, group: np.ndarray, n_groups: int, workers: Workers
) -> np.ndarray:
    """Return the sums and the numbers of NaN, as 2 × groups × genes. `group` goes with `table`."""
    groups = np.full((matrix.shape[0], table["lineage"].max() + 1), -1, np.int32)
    groups[table["cell"], table["lineage"]] = group
    totals = np.zeros((2, n_groups, matrix.shape[1]))
    task, genes = partial(_sums, n_groups=n_groups), np.arange(matrix.shape[1])
    for _, columns, part in over_tiles(matrix, task, groups, genes, totals.size, workers):
        totals[:, :, columns] += part
    return totals


def _sums(tile: Any, groups: np.ndarray, _: Any, n_groups: int) -> np.ndarray:
    first, *others = (group_sums(tile, np.array(lineage), n_groups) for lineage in groups.T)
    return sum(others, first)


def cell_memberships(
    cells: AnnData,
    time: Any,
    sample: str | None,
    condition: Any,
    stages: list[str] | None,
    rows: np.ndarray,
) -> tuple[pd.DataFrame, Labels]:
    """List each cell's time, replicate and condition, once for every lineage that it is on.

    The unit or the stages of the times are returned too.
    """
    labels, parts = {}, []
    if condition is not None:
        labels["condition"] = crossed([per_row(cells, "condition", c) for c in as_texts(condition)])
    if sample is not None:
        labels["replicate"] = as_labels_in_order(per_row(cells, "sample", sample))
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
        times, at = stated_times(values[known], stages, "Give the times as numbers."), rows[known]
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
        log.warning(f"left out {lacking:,} cells that lack a time, sample or condition")
    return table, replace(times, unit=unit)


def time_bins(times: np.ndarray, n_bins: int | None, binning: str) -> tuple[np.ndarray, np.ndarray]:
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
        log.warning(f"put {len(distinct):,} distinct times in {n_bins} bins; see n_bins")
    if binning == "width":
        edges = np.linspace(first, last, n_bins + 1)
        return np.digitize(times, edges[1:-1]), (edges[1:] + edges[:-1]) / 2
    edges = np.quantile(times, np.linspace(0, 1, n_bins + 1))
    point = pd.factorize(np.digitize(times, edges[1:-1]), sort=True)[0]
    return point, np.bincount(point, times) / np.bincount(point)


def cell_groups(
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
