"""Which columns of a table are samples, which one names the genes, and which annotate them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata.utils import make_index_unique

from .._parse.times import REPLICATE, looks_like_time
from .._runtime import log
from .._runtime.text import listing
from ._grid import Grid
from ._head import IDENTIFIER

_STATISTIC = re.compile(
    r"(?<![a-z])(?:(?:base|a)?mean|ave(?:rage|expr)?|avg|median|sum|total|m(?:in|ax)imum|sd|sem?"
    r"|std(?:ev)?|var(?:iance)?|cv|l?fc(?:se)?|log\d*_?(?:fc|fold.*)|fold.?change|vs|versus|stat"
    r"|[pq].?val(?:ue)?s?|p.?adj|adj|fdr|score|rank|length|width|start|end|cluster|module|id)"
    r"(?![a-z])",
    re.I,
)
#: Samples that people leave without a time.
_UNTIMED = re.compile(
    r"(?<![a-z])(?:controls?|ctrl|untreated|unstim(?:ulated)?|uninfected|baseline|basal|mock|naive"
    r"|vehicle|dmso|pre|post|before|after|adult|aged|embryo|larva|pupa|newborn|recovery)(?![a-z])",
    re.I,
)
_PROSE = re.compile(r"desc|annot|title|function|chr|type|strand|note", re.I)


def numeric_columns(grid: Grid) -> list[int]:
    """Return the named columns that hold numbers."""
    return [i for i, name in enumerate(grid.names) if name and grid.is_numeric(i)]


def sample_columns(grid: Grid) -> list[int]:
    """Return the columns whose names make them samples.

    A sample that has no time is among them, so that reading the times fails instead of losing it.
    """
    names, numeric = grid.names, numeric_columns(grid)
    digits = [i for i in numeric if re.search(r"\d", names[i])]
    plain = [i for i in numeric if not _STATISTIC.search(names[i])]
    pool = plain if len(set(plain) & set(digits)) > 1 else digits
    timed = [
        i for i in pool if looks_like_time(names[i]) or re.search(r"(?<![^\W_xX])\d", names[i])
    ]
    if len(timed) < 2:
        timed = [i for i in pool if i in digits]
    if len(timed) < 2:
        return [i for i in plain if not IDENTIFIER.fullmatch(names[i])]
    untimed = [i for i in plain if _UNTIMED.search(names[i]) or REPLICATE.search(names[i])]
    return sorted({*timed, *untimed})


def match_columns(grid: Grid, wanted: Sequence[str]) -> list[int | None]:
    """Find columns by name, or failing that by what R would have made of the name."""

    def loose(name: str) -> str:
        return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", name.lower()))

    exact = {name: i for i, name in enumerate(grid.names)}
    keys = [loose(name) for name in grid.names]
    near = {key: i for i, key in enumerate(keys) if keys.count(key) == 1}
    return [exact.get(name, near.get(loose(name))) for name in wanted]


def require_match(grid: Grid, wanted: Sequence[str], what: str, others: list[int]) -> list[int]:
    """Return the columns that `what` names. `others` are samples too, unless told apart by name."""

    def form(name: str) -> str:
        return re.sub(r"[\W\d_]+", "0", name.lower())

    found = match_columns(grid, wanted)
    absent = [name for name, i in zip(wanted, found, strict=True) if i is None]
    forms = set(map(form, wanted))
    spare = [grid.names[i] for i in others if i not in found]
    if absent or any(form(name) in forms or looks_like_time(name) for name in spare):
        raise ValueError(
            f"The table and {what} do not match. Only in {what}: {listing(absent, 50)}. Only in "
            f"the table: {listing(spare, 50)}. Correct the names, or pick the samples to read "
            "with columns=[...]."
        )
    if spare:
        log.warning(f"not in {what}, so read as annotation: {listing(spare, 50)}")
    return [i for i in found if i is not None]


def gene_column(grid: Grid, others: list[int]) -> int | None:
    """Return which of the columns that are no samples names the rows."""

    def merit(i: int) -> int:
        name, numeric = grid.names[i], grid.is_numeric(i, wholly=True)
        if not numeric and i == others[0] and not _PROSE.search(name):
            return 4
        if IDENTIFIER.fullmatch(name):
            return 3
        return 2 if not numeric else 1 if i == 0 and not _STATISTIC.search(name) else 0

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
