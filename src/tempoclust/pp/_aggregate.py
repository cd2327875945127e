from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import recorded
from .._api.checks import require_count
from .._api.public import public
from .._experiment.cells import cell_groups, cell_memberships, sums_by_group, time_bins
from .._experiment.columns import masked_rows
from .._experiment.design import design_of
from .._experiment.matrices import matrix_of
from .._experiment.scale import cells_are_logged
from .._results.preprocessing import Aggregated, design_entries
from .._results.store import Destination
from .._runtime.parallel import Workers
from .._runtime.text import as_texts


@public()
def aggregate(
    cells: AnnData,
    time: str | ArrayLike | Mapping[str, str],
    *,
    sample: str | None = None,
    condition: str | Sequence[str] | None = None,
    stages: Sequence[str] | None = None,
    baseline: str | Sequence[str] | Literal[False] | None = None,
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
        `obs` columns to keep apart. Samples become replicates. A lineage is a condition, and
        a list of columns gives crossed factors.
    $stages_and_baseline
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
    params = recorded(locals())
    if n_bins is not None and not 2 <= n_bins <= cells.n_obs:
        raise ValueError(f"n_bins must be a whole number from 2 to that of cells, not {n_bins!r}.")
    require_count("min_cells", min_cells, 0)
    matrix, rows = matrix_of(cells, layer), masked_rows(cells, mask_obs)
    stages = None if stages is None else as_texts(stages)
    table, stated = cell_memberships(cells, time, sample, condition, stages, rows)
    table["point"], times = time_bins(table["time"].to_numpy(), n_bins, binning)
    var, group = cell_groups(table, times, cells.n_vars)
    var["n_cells"] = np.bincount(group, minlength=len(var))
    with Workers(n_jobs) as workers:
        sums, n_missing = sums_by_group(matrix, table, group, len(var), workers)
    if np.isinf(sums).any():
        raise ValueError("There are infinite values. If they come from log(0), use log1p.")
    counts = var[["n_cells"]].to_numpy() - n_missing
    values = np.where(counts >= max(min_cells, 1), sums, np.nan)
    values /= np.maximum(counts, 1) if func == "mean" else 1
    dtype = np.float32 if matrix.dtype == np.float32 and func == "mean" else np.float64
    adata = AnnData(values.T.astype(dtype, order="C"), obs=cells.var.copy(), var=var)
    design = design_of(adata, layout="by_time", baseline=baseline)
    changes = design_entries(
        adata, replace(design, stages=stated.stages if n_bins is None else ()), unit or stated.unit
    )
    changes["uns"][Aggregated.tool] = Aggregated(
        params=params, logged=cells_are_logged(cells, matrix, layer, n_jobs)
    ).entry()
    Destination(adata).write(**changes)
    return adata
