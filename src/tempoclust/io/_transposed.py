"""Tables that have a row for each sample, and a column for each gene."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from .._parse.errors import AmbiguousTimesError, NoTimesError
from .._parse.roles import has_a_role
from .._parse.times import has_unit, looks_like_time, read_times, unit_in
from .._runtime.text import argument, listing
from ._grid import Grid
from ._head import IDENTIFIER, Header
from ._numbers import NUMBER

#: A table with more rows than this, and than columns, has no sample sheet for its rows.
_FEW_ROWS = 2000


def _is_time_column(name: str) -> bool:
    return bool(re.fullmatch(r"time[ _.]?(points?)?|stage|dates?", name, re.I) or unit_in(name))


def _states_times(names: Sequence[str]) -> bool:
    """Tell whether names mark their times as such, or repeat them as replicates do."""
    try:
        times = read_times(names)
    except NoTimesError:
        return False
    except AmbiguousTimesError:
        return all(map(looks_like_time, names))
    return times.marked or 2 * len(set(times.values)) <= len(names)


def _has_timed_header(titles: list[str], is_long: bool) -> bool:
    # Genes such as YAL001W and CD3D only seem to be weeks and days.
    timed = [t for t in titles if looks_like_time(t) and not re.fullmatch(r"[A-Z]+\d+[A-Z]", t)]
    # Nor does a gene end in a 0 of its own, as wt_0 does.
    starts = is_long and any(title.endswith("_0") for title in titles)
    return starts or 2 * len(timed) > len(titles) or sum(map(_is_number, titles)) > 1


def _is_number(title: str) -> bool:
    return bool(NUMBER.fullmatch(title))


def refuse_samples_in_rows(grid: Grid, numeric: list[int], sheet: Grid | None) -> None:
    """Say so if the rows, and not the columns, are what has times or is in the sample sheet."""
    titles = [grid.header.titles[i] for i in numeric if not _is_time_column(grid.names[i])]
    is_long = len(grid.cells) > len(titles)
    if _has_timed_header(titles, is_long):
        return
    first = list(grid.text(0)) if len(grid.cells) <= max(len(titles), _FEW_ROWS) else []
    if sheet is not None:
        found = any(set(sheet.text(i)) == set(first) for i in range(len(sheet.names)))
    else:
        # Among many rows, the t1 that ends a gene's name is no evidence.
        may_be_samples = len(first) > 1 and (not is_long or all(map(has_unit, first)))
        found = any(map(_is_time_column, grid.names)) or (may_be_samples and _states_times(first))
    if found:
        raise ValueError(
            f"The samples seem to be in the rows, beside the columns {listing(grid.names)}. If "
            f"each of those that holds values is a gene, pass {argument('transpose', True)}. For "
            "a row for each measurement, use tc.read_long."
        )


def _describing(grid: Grid, named: Collection[str]) -> list[int]:
    """Return the columns that describe the samples: text, those `named`, and those at either end.

    At an end, a column has the name of a role, or lies beyond the time. Elsewhere such a name may
    be a gene's, as the fly's run is.
    """
    names, every = grid.names, range(len(grid.names))
    found = {i for i in every if not grid.is_numeric(i) or names[i] in named or not names[i]}
    found |= {0} if IDENTIFIER.fullmatch(names[0]) else set()
    has_role = [i in found or has_a_role(x) or _is_time_column(x) for i, x in enumerate(names)]
    for side in (every, every[::-1]):
        # Dap, Dpt and Mpi are genes as well as units.
        outer = [names[i] for i in side[: min(10, len(side) // 2)]]
        start = next((n for n, x in enumerate(outer) if len(x) > 3 and _is_time_column(x)), 0)
        found |= {*side[:start], *takewhile(has_role.__getitem__, side[start:])}
    return sorted(found)


def transposed(grid: Grid, named: Collection[str]) -> Grid:
    """Turn a table round. Columns that describe the samples become rows of its header."""
    about = _describing(grid, named)
    genes = sorted(set(range(len(grid.names))) - set(about))
    rows = [f"sample {i + 1}" for i in range(len(grid.cells))]
    names = list(grid.text(0)) if about[:1] == [0] else rows
    values = np.array([grid.numbers(i, names).to_numpy(float, na_value=np.nan) for i in genes])
    cells = pd.DataFrame(values.reshape(len(genes), len(names)), columns=range(1, len(names) + 1))
    cells.insert(0, 0, [grid.names[i] for i in genes])
    described = {grid.names[i]: ["", *grid.text(i)] for i in about if grid.names[i]}
    return Grid(Header(["gene", *names], ["gene", *names], described), cells)
