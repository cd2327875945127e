import numpy as np
import pandas as pd
from anndata import AnnData

from .._data.design import as_times
from .._data.text import as_text
from .._data.times import unit_in
from .._docs import shared
from .._settings import require_memory
from ._columns import annotations, gene_table
from ._grid import Grid, Source, read_grid
from ._samples import CONDITION, described


@shared
def read_long(
    path: Source,
    *,
    gene: str,
    time: str,
    value: str,
    replicate: str | None = None,
    condition: str | None = None,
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
        The names of those columns. Times are numbers, or text such as ``"24hpf"``. Without
        `replicate`, a gene's repeated rows are numbered in their order.
    unit
        The unit of the times, for plots.
    $file

    Returns
    -------
    The time course in the by_time layout, set up, with NaN for measurements that have no row. Other
    columns go to `obs` if they are constant for each gene, and to `var` if for each sample.
    """
    grid = read_grid(path, sheet=sheet, decimal=decimal, encoding=encoding)
    roles = {"gene": gene, "condition": condition, "time": time, "replicate": replicate}
    at = {what: grid.find(what, name) for what, name in roles.items() if name is not None}
    keys = pd.DataFrame({what: _key(grid, i, what == "time") for what, i in at.items()})
    at["value"] = grid.find("value", value)
    numbers = grid.numbers(at["value"], keys["gene"].to_numpy())
    times = as_times(keys["time"])
    keys["time"] = times.times
    others = [i for i in range(len(grid.names)) if i not in at.values()]
    if (repeated := keys.duplicated()).any():
        _require_replicates(grid, keys, repeated, others)
        keys["replicate"] = keys.groupby(list(keys), sort=False).cumcount() + 1

    row, genes = pd.factorize(keys.pop("gene"))
    column = keys.groupby(list(keys)).ngroup().to_numpy()
    shape = len(genes), column.max() + 1
    require_memory(
        8 * shape[0] * int(shape[1]),
        f"The table of {shape[0]:,} genes × {shape[1]:,} samples",
        "Check the columns named as time and replicate",
    )
    values = np.full(shape, np.nan, np.float32 if numbers.dtype == np.float32 else np.float64)
    values[row, column] = numbers.to_numpy(values.dtype, na_value=np.nan)

    of_gene, of_sample = (np.unique(codes, return_index=True)[1] for codes in (row, column))
    content = {i: pd.factorize(grid.cells[i])[0] for i in others}
    per_gene = [i for i in others if (content[i] == content[i][of_gene][row]).all()]
    per_sample = [i for i in others if (content[i] == content[i][of_sample][column]).all()]
    design = keys.iloc[of_sample]
    names = pd.Index(["_".join(map(as_text, parts)) for parts in design.itertuples(index=False)])
    var = annotations(grid.take(of_sample), [i for i in per_sample if i not in per_gene], names)
    return described(
        values,
        gene_table(grid.take(of_gene), at["gene"], per_gene),
        var,
        unit=unit or times.unit or unit_in(time),
        **{what: design[what].tolist() for what in design},
    )


def _key(grid: Grid, column: int, is_time: bool) -> np.ndarray:
    """Return a column that every row must fill, tidying each distinct value once."""
    codes, _ = pd.factorize(grid.cells[column], use_na_sentinel=False)
    distinct = grid.take(np.unique(codes, return_index=True)[1])
    text = distinct.text(column).to_numpy()
    if (text == "").any():
        raise ValueError(
            f"The column {grid.names[column]!r} is empty in {(text == '')[codes].sum():,} rows. "
            "Fill them in, or drop them."
        )
    if is_time and grid.cells[column].dtype.kind in "iufmM":
        return np.asarray(grid.cells[column])
    return text[codes]


def _require_replicates(
    grid: Grid, keys: pd.DataFrame, repeated: pd.Series, others: list[int]
) -> None:
    """Refuse repeated rows, unless nothing but their order tells them apart."""
    first = keys[repeated].iloc[0]
    rows = (keys == first).all(axis=1).to_numpy()
    differing = [grid.names[i] for i in others if grid.cells[i][rows].nunique() > 1]
    conditions = [name for name in differing if CONDITION.fullmatch(name)]
    if "replicate" in keys or (conditions and "condition" not in keys):
        where = ", ".join(f"{what} {as_text(label)!r}" for what, label in first.items())
        raise ValueError(
            f"There are several values for {where}. Name the column that tells them apart, as in "
            f"condition={(conditions or differing or ['...'])[0]!r}, or drop the repeats."
        )
