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
from ._columns import is_statistic, like_samples, matching, numeric_columns, sample_columns
from ._files import files_of, grid_of_files
from ._genes import annotations, ends_in_totals, gene_column, gene_table, without_other_rows
from ._grid import Grid, Source, read_grid
from ._head import DESIGN_ROW, Header
from ._matching import match_columns, require_match, without_path_words
from ._numbers import MISSING
from ._sample_times import mapped_times, sample_times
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
        has none, by its name or a word of that, as in ``{"Mock": 0}``.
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
        given = [x for x in (time, condition, replicate, covariates) if isinstance(x, str | list)]
        grid = transposed(grid, [name for names in given for name in as_texts(names)])
    grid = _with_merged_names(_without_design_rows(grid))
    key = None if gene is None else grid.find("gene", gene)
    numeric = [i for i in numeric_columns(grid) if i != key]
    names_the_samples = columns is not None or not isinstance(time, str | None)
    if not (transpose or files or grid.header.about or names_the_samples):
        refuse_samples_in_rows(grid, numeric, sample_sheet)

    picked = [] if columns is None else _picked(grid, columns, numeric)
    if sample_sheet is not None:
        chosen, var = _listed_in_sheet(grid, sample_sheet, picked, numeric)
    else:
        chosen = picked or _detected(grid, numeric, time, stages)
        var = _described_in_header(grid, chosen)
    if len(chosen) < 2:
        raise ValueError(
            f"The table holds {'only one sample' if chosen else 'no sample'}, among the columns "
            f"{listing(grid.names, 12)}. For a file for each sample, pass their folder or a list "
            "of them. For a row for each measurement, use tc.read_long."
        )
    has_float_labels = isinstance(path, pd.DataFrame) and path.columns.dtype.kind == "f"
    if has_float_labels and time is None and samples is None and not transpose:
        time = var.index.astype(float)  # unlike text, 0.1 is then no repeat of 0
    titles = without_path_words([grid.header.titles[i] for i in chosen])
    times, rests, taken = sample_times(var, titles, time, stages)
    values, obs = _genes(grid, chosen, key)
    return assemble(values, obs, var, times, read_groups(rests, times.times), taken, arguments)


def _genes(grid: Grid, chosen: list[int], key: int | None) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the values of the samples, and `obs`."""
    others = sorted(set(range(len(grid.names))) - set(chosen))
    key = gene_column(grid, others) if key is None else key
    grid = without_other_rows(grid, key)
    obs = gene_table(grid, key, others)
    numbers = [grid.numbers(i, obs.index) for i in chosen]
    dtype = np.float32 if all(column.dtype == np.float32 for column in numbers) else np.float64
    values = np.array([column.to_numpy(dtype, na_value=np.nan) for column in numbers]).T
    if ends_in_totals(values, obs.index[-1]):
        return values[:-1], obs.iloc[:-1].copy()
    return values, obs


def _without_design_rows(grid: Grid) -> Grid:
    """Move the first rows that state each column's time, condition or replicate into the header."""
    while len(grid.cells) > 1 and DESIGN_ROW.fullmatch(as_text(grid.cells.iloc[0, 0]).strip()):
        row = ["" if pd.isna(cell) else as_text(cell).strip() for cell in grid.cells.iloc[0]]
        header = replace(grid.header, about=grid.header.about | {row[0]: row})
        grid = replace(grid.take(range(1, len(grid.cells))), header=header)
    return grid


def _with_merged_names(grid: Grid) -> Grid:
    """Name the replicates under merged cells, of which a spreadsheet names only the first."""
    names, titles = list(grid.names), list(grid.header.titles)
    for i in range(1, len(names)):
        if not names[i] and re.search(r"\d", names[i - 1]) and grid.is_numeric(i):
            names[i], titles[i] = names[i - 1], titles[i - 1]
    # One nameless column may be a sum or a note.
    if len({new for new, old in zip(names, grid.names, strict=True) if new != old}) < 2:
        return grid
    return replace(grid, header=replace(grid.header, names=names, titles=titles))


def _named(grid: Grid, names: Iterable[Any], what: str, others: list[int]) -> list[int]:
    """Return the columns that some names pick, with all that repeat those names."""
    every = range(len(grid.names))
    found = {grid.names[i] for i in require_match(grid, as_texts(names), what, every, others)}
    return [i for i in every if grid.names[i] in found]


def _picked(grid: Grid, columns: Any, numeric: list[int]) -> list[int]:
    """Return the columns that `columns=` lists or matches."""
    if not isinstance(columns, str | re.Pattern):
        return _named(grid, columns, argument("columns"), [])
    if not (picked := matching(grid, columns)):
        raise ValueError(
            f"{argument('columns', getattr(columns, 'pattern', columns))} matches none of the "
            f"numeric columns, {listing((grid.names[i] for i in numeric), 20)}. Correct it."
        )
    return picked


def _listed_in_sheet(
    grid: Grid, sheet: Grid, picked: list[int], numeric: list[int]
) -> tuple[list[int], pd.DataFrame]:
    """Return the samples of a sheet, or those of them that are picked, and their rows of it."""
    among = picked or range(len(grid.names))
    var = sheet_table(sheet, grid, among)
    if picked:
        var = var[[i is not None for i in match_columns(grid, list(var.index), picked)]]
    found = require_match(grid, list(var.index), "the sample sheet", among, picked or numeric)
    chosen = sorted(found)
    return chosen, var.iloc[np.argsort(found)].set_axis([grid.names[i] for i in chosen])


def _described_in_header(grid: Grid, chosen: list[int]) -> pd.DataFrame:
    """Return the rows of the header that describe the samples, as a sample sheet."""
    about = grid.header.at(chosen).about
    cells = pd.DataFrame(dict(enumerate(about.values())), range(len(chosen)), dtype=object)
    index = pd.Index([grid.names[i] for i in chosen], object)
    sheet = Grid(Header([*about], [*about]), cells, grid.decimal)
    return annotations(sheet, range(len(about)), index)


def _detected(grid: Grid, numeric: list[int], time: Any, stages: Any) -> list[int]:
    """Return the samples that `time`, a row of times or else the header shows."""
    if isinstance(time, Mapping):
        return _with_mapped(grid, numeric, time, stages)
    if np.ndim(time) == 1 and len(time) == len(numeric):
        return numeric
    for label, row in grid.header.about.items():
        timed = [i for i in numeric if row[i].lower() not in MISSING]
        if (label == time or TIME_COLUMN.fullmatch(label)) and len(timed) > 1:
            return sorted([*timed, *like_samples(grid, sorted({*numeric} - {*timed}), timed)])
    return sample_columns(grid, numeric, stages)


def _with_mapped(grid: Grid, numeric: list[int], time: Mapping[Any, Any], stages: Any) -> list[int]:
    """Return the samples that a mapping gives a time, with those that have their own."""
    keys = as_texts(time)
    # One that restates times may be in another unit than the header, so it must list all samples.
    restates = len(keys) > 1 and any(map(has_unit, keys))
    if restates and None not in match_columns(grid, keys, numeric):
        return _named(grid, keys, argument("time"), numeric)
    stated = mapped_times(time, grid.names, grid.header.titles)
    mapped = [i for i in numeric if stated[i] is not None]
    others = [i for i in numeric if stated[i] is None]
    titles = [grid.header.titles[i] for i in others]
    has_times = any(has_unit(title) and not is_statistic(title) for title in titles)
    if len(mapped) > 1 and not (has_times or like_samples(grid, others, mapped)):
        return mapped
    return sorted([*mapped, *sample_columns(grid, others, stages)])
