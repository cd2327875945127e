"""The rows of a table: their names, their annotations, and those that are no genes."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata.utils import make_index_unique

from .._runtime import log
from .._runtime.text import listing
from ._columns import is_statistic
from ._grid import Grid
from ._head import IDENTIFIER

#: How the names start of what HTSeq and STAR count beside the genes, and of MaxQuant's and DIA-NN's
#: decoys and contaminants. Before its version 0.6, HTSeq wrote no underscores.
_NO_GENE = re.compile(
    "(?:__)?(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)$"
    "|N_(?:unmapped|multimapping|noFeature|ambiguous)|REV__|CON__|Cont_|cRAP-"
)
_FLAGS = re.compile(r"reverse|decoy|(potential.)?contaminant|only.identified.by.site", re.I)
_PROSE = re.compile(r"desc|annot|title|function|chr|type|strand|note", re.I)


def gene_column(grid: Grid, others: list[int]) -> int | None:
    """Return which of the columns that are no samples names the rows."""

    def merit(i: int) -> int:
        name, numeric = grid.names[i], grid.is_numeric(i, wholly=True)
        if not numeric and i == others[0] and not _PROSE.search(name):
            return 4
        if IDENTIFIER.fullmatch(name):
            return 3
        return 2 if not numeric else 1 if i == 0 and not is_statistic(name) else 0

    best = max(others, key=merit, default=None)
    return best if best is not None and merit(best) else None


def annotations(grid: Grid, columns: Sequence[int], index: pd.Index) -> pd.DataFrame:
    """Return columns as a table for `obs` or `var`."""
    # h5ad takes a slash for a path.
    names = [grid.names[i].replace("/", "_") or f"column {i + 1}" for i in columns]
    unique = make_index_unique(pd.Index(["_index", *names], object))[1:]
    return pd.DataFrame(dict(zip(unique, map(grid.annotation, columns), strict=True)), index)


def gene_table(grid: Grid, gene: int | None, others: Sequence[int]) -> pd.DataFrame:
    """Return `obs`. Where names repeat or are empty, those typed go to a column."""
    typed = (
        np.full(len(grid.cells), "", object) if gene is None else np.array(grid.text(gene).array)
    )
    empty = np.flatnonzero(typed == "")
    typed[empty] = [f"row {i + 1}" for i in empty]
    names = pd.Index(typed, object)
    obs = annotations(grid, [i for i in others if i != gene], make_index_unique(names))
    if gene is not None and not names.is_unique:
        obs["name_original"] = pd.Categorical(names)
        log.warning(f"made {names.duplicated().sum():,} repeated gene names unique")
    return obs


def ends_in_totals(values: np.ndarray, name: str) -> bool:
    """Tell whether the last row, of this name, sums the others; if so, log that it is left out."""
    if len(values) < 3 or name.lower().rstrip(":") not in ("total", "totals", "sum", "grand total"):
        return False
    if found := np.nanmean(np.isclose(np.nansum(values[:-1], axis=0), values[-1], 1e-3)) > 0.5:
        log.warning(f"left out the row {name!r}, which sums the others")
    return bool(found)


def without_other_rows(grid: Grid, gene: int | None) -> Grid:
    """Leave out the rows that the program which wrote the table marks as no genes."""
    others = np.zeros(len(grid.cells), bool)
    if gene is not None:
        names = grid.cells[gene].astype(object).to_numpy()
        # Most names are spared the pattern, which takes several times as long.
        some = (i for i, n in enumerate(names) if type(n) is str and ("_" in n or n[:1] in "ac"))
        others[[i for i in some if _NO_GENE.match(names[i])]] = True
    for i, name in enumerate(grid.names):
        if _FLAGS.fullmatch(name):
            others |= (grid.text(i) == "+").to_numpy()
    if not others.any():
        return grid
    shown = listing(grid.take(others).text(gene or 0), 5)
    if others.all():
        raise ValueError(
            f"All rows are summaries, decoys or contaminants: {shown}. Check the export."
        )
    log.warning(f"left out {others.sum():,} summary rows, decoys or contaminants: {shown}")
    return grid.take(~others)
