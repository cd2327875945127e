from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.public import NoEffect, public
from .._arrays import compacted
from .._parse.labels import folded, joint_codes
from .._parse.time_values import stated_times
from .._parse.times import unit_in
from .._runtime.memory import require_memory, require_room
from .._runtime.text import as_text, as_texts, listing
from ._genes import annotations, ends_in_totals, gene_table
from ._grid import Grid, Source, read_grid
from ._samples import assemble


@public(NoEffect("encoding", lambda a: isinstance(a.path, pd.DataFrame), "no file is read"))
def read_long(
    path: Source,
    *,
    gene: str,
    time: str,
    value: str,
    replicate: str | None = None,
    condition: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] | None = None,
    stages: Sequence[str] | None = None,
    baseline: str | Sequence[str] | Literal[False] | None = None,
    unit: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> AnnData:
    """Read a table with one row for each measurement.

    Parameters
    ----------
    path
        A text file with any usual separator, gzipped or not; an Excel workbook; or a DataFrame.
    gene, time, value, replicate, condition
        The names of those columns. Times are numbers, or text such as ``"24hpf"``. `condition`
        may list several, as crossed factors. Rows that nothing tells apart are replicates, in their
        order.
    $design
    unit
        The unit of the times, for plots.
    $file

    Returns
    -------
    The time course in the by_time layout, set up, with NaN for measurements that have no row. Other
    columns go to `obs` if they are constant for each gene, and to `var` if for each sample.
    """
    arguments = dict(locals())
    grid = read_grid(path, sheet=sheet, decimal=decimal, encoding=encoding)
    require_room(100 * len(grid.cells), f"Sorting {len(grid.cells):,} rows", "Split the table")
    at_gene, at_time, measure = (
        grid.find("gene", gene),
        grid.find("time", time),
        grid.find("value", value),
    )
    given = {
        what: [grid.find(what, name) for name in as_texts(arguments[what])]
        for what in ("condition", "replicate", "covariates")
        if arguments[what] is not None
    }
    numbers = grid.numbers(measure, grid.cells[at_gene].array)
    dtype = np.float32 if numbers.dtype == np.float32 else np.float64
    numbers = numbers.to_numpy(dtype, na_value=np.nan)
    if ends_in_totals(numbers[:, None], grid.take([-1]).text(at_gene).iloc[0]):
        grid, numbers = grid.take(range(len(numbers) - 1)), numbers[:-1]

    # The keys are the gene, then what makes a sample: by the position of their columns.
    order = [at_gene, *given.get("condition", ()), at_time, *given.get("replicate", ())]
    keys = pd.DataFrame({i: _key(grid, i, i == at_time) for i in order})
    codes, spellings = pd.factorize(keys[at_time])  # in the table's order, to offer it as stages
    stages = None if stages is None else as_texts(stages)
    times = stated_times(pd.Series(spellings), stages, "Give the times as numbers.")
    keys[at_time] = _recoded(codes, times.times)
    others = [i for i in range(len(grid.names)) if i not in (*order, measure)]
    content = {i: pd.factorize(grid.cells[i], use_na_sentinel=False)[0] for i in others}
    row, genes = pd.factorize(keys[at_gene].cat.codes.to_numpy())
    column = joint_codes([keys[i].array for i in order[1:]])
    if len(_repeated(row, column)):
        column = _with_sample_columns(row, column, content)
        if len(repeats := _repeated(row, column)):
            if replicate is not None:
                _refuse_repeats(grid, keys.iloc[repeats[0]])
            place = pd.Series(row).groupby([row, column], sort=False).cumcount().to_numpy()
            column = compacted(column * (place.max() + 1) + place)

    shape = len(genes), column.max() + 1
    if len(keys) < shape[0] * int(shape[1]):
        _require_one_spelling(grid, keys, at_time)
    require_memory(
        8 * shape[0] * int(shape[1]),
        f"The table of {shape[0]:,} genes × {shape[1]:,} samples",
        "Check the columns named as time and replicate",
    )
    values = np.full(shape, np.nan, dtype)
    values[row, column] = numbers

    of_gene, of_sample = _firsts(row), _firsts(column)
    per_gene = [i for i in others if (content[i] == content[i][of_gene][row]).all()]
    per_sample = [i for i in others if (content[i] == content[i][of_sample][column]).all()]
    design = keys.iloc[of_sample, 1:]
    names = pd.Index(["_".join(map(as_text, parts)) for parts in design.itertuples(index=False)])
    described = [i for i in per_sample if i not in per_gene or i in given.get("covariates", ())]
    named = [*given.get("condition", ()), *given.get("replicate", ())]
    var = annotations(grid.take(of_sample), [*named, *described], names)
    for what, columns in given.items():  # as they are spelt in the table
        spelt = [grid.names[i].replace("/", "_") for i in columns]
        arguments[what] = spelt[0] if what == "replicate" else spelt
    labels = replace(times, times=design[at_time].to_numpy(float), unit=times.unit or unit_in(time))
    obs = gene_table(grid.take(of_gene), at_gene, per_gene)
    return assemble(values, obs, var, labels, None, [], arguments)


def _firsts(codes: np.ndarray) -> np.ndarray:
    """Return where each code first occurs."""
    firsts = np.full(codes.max() + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts


def _repeated(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Return the measurements for a gene and sample that has an earlier one."""
    cells = row * (column.max() + 1) + column
    if cells.max() < 4 * len(cells) and np.bincount(cells).max() == 1:  # far faster than hashing
        return cells[:0]
    return np.flatnonzero(pd.Index(cells).duplicated())


def _recoded(codes: np.ndarray, meanings: np.ndarray) -> pd.Categorical:
    """Give each code its meaning, which several may share."""
    return pd.Categorical(meanings).take(codes)


def _key(grid: Grid, column: int, is_time: bool) -> pd.Categorical:
    """Return a column that every row must fill, tidying each distinct value once."""
    codes, _ = pd.factorize(grid.cells[column])
    if codes.min() < 0:
        codes[codes < 0] = codes.max() + 1
    distinct = grid.take(_firsts(codes))
    text = distinct.text(column).to_numpy()
    if (text == "").any():
        raise ValueError(
            f"The column {grid.names[column]!r} is empty in {(text == '')[codes].sum():,} rows. "
            "Fill them in, or drop them."
        )
    as_it_is = is_time and grid.cells[column].dtype.kind in "iufmM"
    if is_time and getattr(grid.cells[column].dtype, "ordered", False):
        return grid.cells[column].array.remove_unused_categories()
    return _recoded(codes, np.asarray(distinct.cells[column]) if as_it_is else text)


def _require_one_spelling(grid: Grid, keys: pd.DataFrame, time: int) -> None:
    """Refuse names that are nearly the same and fill each other's gaps.

    Case alone is no sign: the fly's Dl and dl are two genes, and each has all its measurements.
    """
    for i in keys.columns.drop(time):
        names, codes = folded(keys[i].cat.categories), keys[i].cat.codes.to_numpy()
        if names.is_unique:
            continue
        twins = keys.copy()
        twins[i] = pd.factorize(names)[0][codes]
        twins = twins[names.duplicated(keep=False)[codes]]
        apart = twins[~twins[i].isin(twins[i][twins.duplicated()])]
        if len(apart):
            spellings = keys[i][apart.index[apart[i] == apart[i].iloc[0]]].unique()
            raise ValueError(
                f"In the column {grid.names[i]!r}, {listing(spellings)} differ in spelling alone, "
                "and each lacks the other's measurements. Spell them alike, or give them "
                "distinct names."
            )


def _n_samples(row: np.ndarray, column: np.ndarray) -> int:
    """Return the samples that would hold all rows, if a gene's repeats were numbered."""
    sizes = pd.Series(row * (column.max() + 1) + column).value_counts(sort=False)
    return int(sizes.groupby(sizes.index % (column.max() + 1)).max().sum())


def _with_sample_columns(
    row: np.ndarray, column: np.ndarray, content: dict[int, np.ndarray]
) -> np.ndarray:
    """Split the samples by each column that tells the repeated rows of all genes apart alike.

    A second measurement or a flag tells rows apart too, but in its own way for each gene, so that
    it would need more samples than there are.
    """
    n_samples = _n_samples(row, column)
    for codes in content.values():
        if 0 < codes.max() < n_samples:
            finer = pd.factorize(column * (codes.max() + 1) + codes, sort=True)[0]
            # Where rows are missing, no gene may have had all of a time's samples.
            if finer.max() > column.max() and _n_samples(row, finer) <= 1.25 * n_samples:
                column = finer
    return column


def _refuse_repeats(grid: Grid, key: pd.Series) -> None:
    where = ", ".join(f"{grid.names[i]} {as_text(label)!r}" for i, label in key.items())
    raise ValueError(
        f"There are several values for {where}, and no column tells their samples apart. Drop the "
        "repeats, or leave replicate out."
    )
