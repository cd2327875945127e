import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.public import NoEffect, public
from .._experiment.columns import joint_codes
from .._parse.time_values import as_times
from .._parse.times import unit_in
from .._runtime.memory import require_memory, require_room
from .._runtime.text import as_text, listing
from ._columns import annotations, ends_in_totals, gene_table
from ._grid import Grid, Source, read_grid
from ._samples import CONDITION, assemble


@public(NoEffect("encoding", lambda a: isinstance(a.path, pd.DataFrame), "no file is read"))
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
    require_room(100 * len(grid.cells), f"Sorting {len(grid.cells):,} rows", "Split the table")
    roles = {"gene": gene, "condition": condition, "time": time, "replicate": replicate}
    at = {what: grid.find(what, name) for what, name in roles.items() if name is not None}
    measure = grid.find("value", value)
    numbers = grid.numbers(measure, grid.cells[at["gene"]].array)
    dtype = np.float32 if numbers.dtype == np.float32 else np.float64
    numbers = numbers.to_numpy(dtype, na_value=np.nan)
    last = grid.take([-1]).text(at["gene"]).iloc[0]
    if ends_in_totals(numbers[:, None], last):
        grid, numbers = grid.take(range(len(numbers) - 1)), numbers[:-1]
    keys = pd.DataFrame({what: _key(grid, i, what == "time") for what, i in at.items()})
    times = as_times(pd.Series(keys["time"].cat.categories))
    keys["time"] = _recoded(keys["time"].cat.codes.to_numpy(), times.times)
    others = [i for i in range(len(grid.names)) if i not in (*at.values(), measure)]
    row, genes = pd.factorize(keys["gene"].cat.codes.to_numpy())
    column = joint_codes([keys[what].array for what in keys.columns[1:]])
    if len(repeats := _repeated(row, column)):
        _require_replicates(grid, keys, repeats[0], others)
        order = pd.Series(row).groupby([row, column], sort=False).cumcount()
        keys["replicate"] = pd.Categorical(order.to_numpy() + 1)
        column = joint_codes([keys[what].array for what in keys.columns[1:]])

    shape = len(genes), column.max() + 1
    if len(keys) < shape[0] * int(shape[1]):
        _require_one_spelling(keys)
    require_memory(
        8 * shape[0] * int(shape[1]),
        f"The table of {shape[0]:,} genes × {shape[1]:,} samples",
        "Check the columns named as time and replicate",
    )
    values = np.full(shape, np.nan, dtype)
    values[row, column] = numbers

    of_gene, of_sample = _firsts(row), _firsts(column)
    content = {i: pd.factorize(grid.cells[i])[0] for i in others}
    per_gene = [i for i in others if (content[i] == content[i][of_gene][row]).all()]
    per_sample = [i for i in others if (content[i] == content[i][of_sample][column]).all()]
    design = keys.iloc[of_sample, 1:]
    names = pd.Index(["_".join(map(as_text, parts)) for parts in design.itertuples(index=False)])
    var = annotations(grid.take(of_sample), [i for i in per_sample if i not in per_gene], names)
    return assemble(
        values,
        gene_table(grid.take(of_gene), at["gene"], per_gene),
        var,
        unit=unit or times.unit or unit_in(time),
        **{what: design[what].tolist() for what in design},
    )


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
    return _recoded(codes, np.asarray(distinct.cells[column]) if as_it_is else text)


def _require_one_spelling(keys: pd.DataFrame) -> None:
    """Refuse names that are nearly the same and fill each other's gaps.

    Case alone is no sign: the fly's Dl and dl are two genes, and each has all its measurements.
    """
    for what in keys.columns.drop("time"):
        names, codes = keys[what].cat.categories.astype(str), keys[what].cat.codes.to_numpy()
        folded = names.str.normalize("NFKC").str.casefold().str.rstrip(".")
        if folded.is_unique:
            continue
        twins = keys.assign(**{what: pd.factorize(folded)[0][codes]})
        twins = twins[folded.duplicated(keep=False)[codes]]
        apart = twins[~twins[what].isin(twins[what][twins.duplicated()])]
        if len(apart):
            spellings = keys[what][apart.index[apart[what] == apart[what].iloc[0]]].unique()
            raise ValueError(
                f"The {what}s {listing(spellings)} differ in spelling alone, and each lacks the "
                "other's measurements. Spell them alike, or give them distinct names."
            )


def _require_replicates(grid: Grid, keys: pd.DataFrame, repeat: int, others: list[int]) -> None:
    """Refuse repeated rows, unless nothing but their order tells them apart."""
    first = keys.iloc[repeat]
    rows = np.all([keys[what] == first[what] for what in keys], axis=0)
    differing = [grid.names[i] for i in others if grid.cells[i][rows].nunique() > 1]
    conditions = [name for name in differing if CONDITION.fullmatch(name)]
    if "replicate" in keys or (conditions and "condition" not in keys):
        where = ", ".join(f"{what} {as_text(label)!r}" for what, label in first.items())
        raise ValueError(
            f"There are several values for {where}. Name the column that tells them apart, as in "
            f"condition={(conditions or differing or ['...'])[0]!r}, or drop the repeats."
        )
