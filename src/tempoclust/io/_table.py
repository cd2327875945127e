import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.public import NoEffect, public
from .._parse.names import read_groups
from .._parse.roles import TIME_COLUMN
from .._parse.times import has_unit
from .._runtime.text import argument, as_text, as_texts, listing
from ._columns import (
    like_samples,
    match_columns,
    matching,
    numeric_columns,
    require_match,
    sample_columns,
)
from ._files import files_of, grid_of_files
from ._genes import annotations, ends_in_totals, gene_column, gene_table, without_other_rows
from ._grid import Grid, Source, read_grid
from ._head import DESIGN_ROW, Header
from ._numbers import MISSING
from ._sample_times import sample_times
from ._samples import assemble, sheet_table
from ._transposed import refuse_samples_in_rows, transposed

PerSample = str | Sequence[Any] | Mapping[Any, Any] | None


@public(
    NoEffect(
        "encoding",
        lambda a: isinstance(a.path, pd.DataFrame) and not isinstance(a.samples, str | PathLike),
        "no file is read",
    )
)
def read_table(
    path: Source | Sequence[str | PathLike[str]],
    *,
    samples: Source | None = None,
    time: PerSample = None,
    sheet: str | int | None = None,
    condition: PerSample = None,
    replicate: PerSample = None,
    covariates: str | Sequence[str] | None = None,
    stages: Sequence[str] | None = None,
    baseline: str | Sequence[str] | Literal[False] | None = None,
    unit: str | None = None,
    columns: str | re.Pattern[str] | Sequence[str] | None = None,
    gene: str | None = None,
    transpose: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> AnnData:
    """Read a table of genes × samples, with the times in its header or in a sample sheet.

    Headers may be as people type them: ``0h``, ``Day 7``, ``ZT04_rep2``, ``wt_15_r1``. Every
    numeric column, every part of a name and every column of the sheet gets a role. Where that is
    yours to choose, the error shows the argument.

    Parameters
    ----------
    path
        A text file with any usual separator, gzipped or not; an Excel workbook; or a DataFrame. Or
        a folder or a list with a file for each sample, from HTSeq, featureCounts, salmon and the
        like.
    samples
        A sample sheet, as a file or a DataFrame: a row for each sample, matched by name. All
        its columns go to `var`.
    time, condition, replicate
        What the header or the sample sheet does not settle: a value for each sample column, a
        mapping from column name to value, or the name of a column of the sample sheet. `condition`
        takes a list of such columns, as crossed factors. A mapping for `time` may give only what
        has none, as in ``{"Mock_1": 0}``.
    $design
    unit
        The unit of the times, for plots.
    columns
        The sample columns, if not those that the header, `samples` or `time` shows: a list, a
        prefix, a glob or a regular expression. Of a file for each sample, the column to read.
    gene
        The column that names the rows, if not the first.
    transpose
        Whether the samples are the rows, and the genes the columns.
    $file

    Returns
    -------
    The time course in the by_time layout, set up. All other columns are in `obs`. Repeated gene
    names are made unique, and kept as typed in ``obs["name_original"]``.
    """
    arguments = dict(locals())
    if isinstance(time, pd.Series) and not isinstance(time.index, pd.RangeIndex):
        time = time.to_dict()
    stages = None if stages is None else as_texts(stages)
    sample_sheet = None if samples is None else read_grid(samples, encoding=encoding)
    if (files := files_of(path, samples)) is not None:
        grid = grid_of_files(files, columns, gene, sheet=sheet, decimal=decimal, encoding=encoding)
        columns, gene = None if sample_sheet else grid.names[1:], None
    else:
        grid = read_grid(cast(Source, path), sheet=sheet, decimal=decimal, encoding=encoding)
    if transpose:
        given = (time, condition, replicate, covariates)
        grid = transposed(
            grid, [n for one in given if isinstance(one, str | list) for n in as_texts(one)]
        )
    grid = _without_design_rows(grid)
    key = None if gene is None else grid.find("gene", gene)
    numeric = [i for i in numeric_columns(grid) if i != key]
    if not (
        transpose
        or files
        or columns is not None
        or grid.header.about
        or not isinstance(time, str | None)
    ):
        refuse_samples_in_rows(grid, numeric, sample_sheet)
    chosen, var = _samples(grid, numeric, sample_sheet, time, stages, columns)
    if len(chosen) < 2:
        raise ValueError(
            f"The table holds {'only one sample' if chosen else 'no sample'}, among the columns "
            f"{listing(grid.names, 12)}. For a file for each sample, pass their folder or a list "
            "of "
            "them. For a row for each measurement, use tc.read_long."
        )
    if (
        time is None
        and samples is None
        and isinstance(path, pd.DataFrame)
        and path.columns.dtype.kind == "f"
        and not transpose
    ):
        time = var.index.astype(float)  # numbers as labels carry no suffix
    titles = [grid.header.titles[i] for i in chosen]
    times, rests, taken = sample_times(var, titles, time, stages)

    others = [i for i in range(len(grid.names)) if i not in set(chosen)]
    key = gene_column(grid, others) if key is None else key
    grid = without_other_rows(grid, key)
    obs = gene_table(grid, key, others)
    numbers = [grid.numbers(i, obs.index) for i in chosen]
    dtype = np.float32 if all(column.dtype == np.float32 for column in numbers) else np.float64
    values = np.array([column.to_numpy(dtype, na_value=np.nan) for column in numbers]).T
    if ends_in_totals(values, obs.index[-1]):
        values, obs = values[:-1], obs.iloc[:-1].copy()
    return assemble(values, obs, var, times, read_groups(rests, times.times), taken, arguments)


def _without_design_rows(grid: Grid) -> Grid:
    """Move the first rows that state each column's time, condition or replicate into the header."""
    while len(grid.cells) > 1 and DESIGN_ROW.fullmatch(as_text(grid.cells.iloc[0, 0]).strip()):
        row = ["" if pd.isna(cell) else as_text(cell).strip() for cell in grid.cells.iloc[0]]
        header = replace(grid.header, about=grid.header.about | {row[0]: row})
        grid = replace(grid.take(range(1, len(grid.cells))), header=header)
    return grid


def _named(grid: Grid, names: Iterable[Any], what: str, others: list[int]) -> list[int]:
    """Return the columns that some names pick, with all that repeat those names."""
    found = {grid.names[i] for i in require_match(grid, as_texts(names), what, others)}
    return [i for i, name in enumerate(grid.names) if name in found]


def _samples(
    grid: Grid, numeric: list[int], sheet: Grid | None, time: Any, stages: Any, columns: Any
) -> tuple[list[int], pd.DataFrame]:
    """Return the sample columns, and what the sample sheet or the header says of them."""
    if isinstance(columns, str | re.Pattern):
        if not (picked := matching(grid, columns)):
            raise ValueError(
                f"{argument('columns', getattr(columns, 'pattern', columns))} matches none of the "
                f"numeric columns, {listing((grid.names[i] for i in numeric), 20)}. Correct it."
            )
    else:
        picked = [] if columns is None else _named(grid, columns, argument("columns"), [])
    if sheet is not None:
        var = sheet_table(sheet, grid)
        if picked:
            var = var[[i in picked for i in match_columns(grid, list(var.index))]]
        named = require_match(grid, list(var.index), "the sample sheet", picked or numeric)
        return sorted(named), var.iloc[np.argsort(named)].set_axis(
            [grid.names[i] for i in sorted(named)]
        )
    stated = next(
        (row for label, row in grid.header.about.items() if TIME_COLUMN.fullmatch(label)), None
    )
    chosen = picked or _detected(grid, numeric, stated, time, stages)
    about = grid.header.at(chosen).about
    cells = pd.DataFrame(dict(enumerate(about.values())), range(len(chosen)), dtype=object)
    index = pd.Index([grid.names[i] for i in chosen], object)
    return chosen, annotations(
        Grid(Header([*about], [*about]), cells, grid.decimal), range(len(about)), index
    )


def _detected(
    grid: Grid, numeric: list[int], stated: list[str] | None, time: Any, stages: Any
) -> list[int]:
    """Return the samples that `time`, a row of times or else the header shows."""
    if isinstance(time, Mapping):
        keys = as_texts(time)
        # Unless it only adds what has no time of its own, a mapping lists the samples.
        if any(map(has_unit, keys)) and None not in match_columns(grid, keys):
            return _named(grid, keys, argument("time"), numeric)
        mapped = [i for i in numeric if grid.names[i] in keys]
        others = [i for i in numeric if i not in mapped]
        if len(mapped) > 1 and not like_samples(grid, others, mapped):
            return mapped
        return sorted([*mapped, *sample_columns(grid, others, stages)])
    if np.ndim(time) == 1 and len(time) == len(numeric):
        return numeric
    if (
        stated is not None
        and len(timed := [i for i in numeric if stated[i].lower() not in MISSING]) > 1
    ):
        return sorted([*timed, *like_samples(grid, [i for i in numeric if i not in timed], timed)])
    return sample_columns(grid, numeric, stages)
