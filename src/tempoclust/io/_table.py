from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.public import NoEffect, public
from .._parse.times import looks_like_time, unit_in
from .._runtime.text import as_text, listing
from . import _columns
from ._grid import Grid, Source, read_grid
from ._head import DESIGN_ROW
from ._samples import assemble, sheet_table

PerSample = str | Sequence[Any] | Mapping[Any, Any] | None


@public(
    NoEffect(
        "encoding",
        lambda a: isinstance(a.path, pd.DataFrame) and not isinstance(a.samples, str | PathLike),
        "no file is read",
    )
)
def read_table(
    path: Source,
    *,
    samples: Source | None = None,
    time: PerSample = None,
    sheet: str | int | None = None,
    condition: PerSample = None,
    replicate: PerSample = None,
    unit: str | None = None,
    columns: Sequence[str] | None = None,
    gene: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> AnnData:
    """Read a table of genes × samples, with the times in its header or in a sample sheet.

    Headers may be as people type them: ``0h``, ``Day 7``, ``ZT04_rep2``, ``wt_15_r1``. Where they
    allow two readings, the error names both.

    Parameters
    ----------
    path
        A text file with any usual separator, gzipped or not; an Excel workbook; or a DataFrame.
    samples
        A sample sheet, as a file or a DataFrame: a row for each sample, matched by name. Its
        columns for time, condition and replicate are found by their names, and all go to `var`.
    time, condition, replicate
        What the header or the sample sheet does not settle: a value for each sample column, a
        mapping from column name to value, or the name of a column of the sample sheet.
    unit
        The unit of the times, for plots.
    columns
        The sample columns, if not those that the header, `samples` or `time` shows.
    gene
        The column that names the rows, if not the first.
    $file

    Returns
    -------
    The time course in the by_time layout, set up. All other columns are in `obs`. Repeated gene
    names are made unique, and kept as typed in ``obs["name_original"]``.
    """
    grid = read_grid(path, sheet=sheet, decimal=decimal, encoding=encoding)
    if isinstance(time, pd.Series) and not isinstance(time.index, pd.RangeIndex):
        time = time.to_dict()
    grid, design_rows = _without_design_rows(grid)
    about = None if samples is None else sheet_table(read_grid(samples, encoding=encoding), grid)
    if about is not None and columns is not None:
        wanted = _columns.match_columns(grid, list(map(as_text, columns)))
        about = about[[i in wanted for i in _columns.match_columns(grid, list(about.index))]]
    chosen, var = _samples(grid, about, time, columns)
    labels = path.columns if isinstance(path, pd.DataFrame) else None
    if time is None and about is None and labels is not None and labels.dtype.kind == "f":
        time = var.index.astype(float)  # numbers as labels carry no suffix
    for label, row in design_rows.items():
        name = "time" if label.lower().startswith("time") else label.lower()
        if name not in var:
            var[name] = [row[i] or None for i in chosen]
            unit = unit or unit_in(label) or None

    others = [i for i in range(len(grid.names)) if i not in chosen]
    key = _columns.gene_column(grid, others) if gene is None else grid.find("gene", gene)
    obs = _columns.gene_table(grid, key, others)
    if len(chosen) < 2 or (len(obs) > 1 and all(map(looks_like_time, obs.index))):
        raise ValueError(
            f"Expected a row for each gene and a column of numbers for each sample, but the "
            f"columns are {listing(grid.names)} and the rows {listing(obs.index, 3)}. For a row "
            "for each measurement use tc.read_long; for samples in rows, transpose the table."
        )
    numbers = [grid.numbers(i, obs.index) for i in chosen]
    dtype = np.float32 if all(column.dtype == np.float32 for column in numbers) else np.float64
    values = np.array([column.to_numpy(dtype, na_value=np.nan) for column in numbers]).T
    if _columns.ends_in_totals(values, obs.index[-1]):
        values, obs = values[:-1], obs.iloc[:-1].copy()
    note = f"; to obs: {listing(obs.columns)}" if len(obs.columns) else ""
    return assemble(
        values, obs, var, time=time, condition=condition, replicate=replicate, unit=unit, note=note
    )


def _without_design_rows(grid: Grid) -> tuple[Grid, dict[str, list[str]]]:
    """Take off the rows under the header that state each column's time, condition or replicate."""
    found: dict[str, list[str]] = {}
    while len(grid.cells) > 1 and DESIGN_ROW.fullmatch(as_text(grid.cells.iloc[0, 0]).strip()):
        row = ["" if pd.isna(cell) else as_text(cell).strip() for cell in grid.cells.iloc[0]]
        found[row[0]], grid = row, grid.take(range(1, len(grid.cells)))
    return grid, found


def _samples(
    grid: Grid, about: pd.DataFrame | None, time: Any, columns: Sequence[str] | None
) -> tuple[list[int], pd.DataFrame]:
    """Return the sample columns, and what the sample sheet says of them."""
    if columns is None:
        chosen = _columns.sample_columns(grid)
    else:
        named = _columns.require_match(grid, list(map(as_text, columns)), "columns=", [])
        chosen = [i for i, name in enumerate(grid.names) if name in {grid.names[j] for j in named}]
    if about is not None:
        named = _columns.require_match(grid, list(about.index), "the sample sheet", chosen)
        order = np.argsort(named)
        chosen = [named[i] for i in order]
        return chosen, about.iloc[order].set_axis([grid.names[i] for i in chosen])
    if columns is None and isinstance(time, Mapping):
        named = _columns.require_match(grid, list(map(as_text, time)), "time=", chosen)
        chosen = [i for i, name in enumerate(grid.names) if name in {grid.names[j] for j in named}]
    elif columns is None and np.ndim(time) == 1 and len(time) != len(chosen):
        numeric = _columns.numeric_columns(grid)
        chosen = numeric if len(time) == len(numeric) else chosen
    return chosen, pd.DataFrame(index=pd.Index([grid.names[i] for i in chosen], object))
