"""Tables that have a row for each sample, and a column for each gene."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from .._parse.errors import AmbiguousTimesError, NoTimesError
from .._parse.roles import has_a_role
from .._parse.times import looks_like_time, read_times, unit_in
from .._runtime.text import argument, listing
from ._grid import Grid
from ._head import IDENTIFIER, Header
from ._numbers import NUMBER

#: A table with more rows than this, and than columns, has no sample sheet for its rows.
_FEW_ROWS = 2000


def _is_time_column(name: str) -> bool:
    return bool(re.fullmatch(r"time[ _.]?(points?)?|stage|dates?", name, re.I) or unit_in(name))


def _states_times(names: Sequence[str]) -> bool:
    try:
        return read_times(names).marked
    except NoTimesError:
        return False
    except AmbiguousTimesError:
        return all(map(looks_like_time, names))


def refuse_samples_in_rows(grid: Grid, numeric: list[int], sheet: Grid | None) -> None:
    """Say so if the rows, and not the columns, are what has times or is in the sample sheet."""
    titles = [grid.header.titles[i] for i in numeric if not _is_time_column(grid.names[i])]
    # Genes such as YAL001W and CD3D only seem to be weeks and days.
    timed = [t for t in titles if looks_like_time(t) and not re.fullmatch(r"[A-Z]+\d+[A-Z]", t)]
    if 2 * len(timed) > len(titles) or sum(bool(NUMBER.fullmatch(t)) for t in titles) > 1:
        return
    is_wide = len(grid.cells) <= max(len(titles), _FEW_ROWS)
    first = list(grid.text(0)) if is_wide else []
    if sheet is not None:
        found = is_wide and any(set(sheet.text(i)) == set(first) for i in range(len(sheet.names)))
    else:
        found = any(map(_is_time_column, grid.names)) or (
            len(first) <= len(titles) and len(first) > 1 and _states_times(first)
        )
    if found:
        raise ValueError(
            f"The samples seem to be in the rows, beside the columns {listing(grid.names)}. If "
            "each "
            f"of those that holds values is a gene, pass {argument('transpose', True)}. For a row "
            "for each measurement, use tc.read_long."
        )


def transposed(grid: Grid, named: Collection[str]) -> Grid:
    """Turn a table round. Columns that describe the samples become rows of its header.

    Those are the ones that hold text or are `named`, and those before the first gene that have the
    name of a role. Later ones may be genes, such as the fly's run.
    """

    def describes(i: int) -> bool:
        return not grid.is_numeric(i) or grid.names[i] in named or not grid.names[i]

    every = range(len(grid.names))
    leading = list(
        takewhile(
            lambda i: (
                describes(i)
                or has_a_role(grid.names[i])
                or bool(i == 0 and IDENTIFIER.fullmatch(grid.names[i]))
            ),
            every,
        )
    )
    about = [i for i in every if i in leading or describes(i)]
    genes = [i for i in every if i not in set(about)]
    rows = [f"sample {i + 1}" for i in range(len(grid.cells))]
    names = list(grid.text(0)) if about[:1] == [0] else rows
    values = np.array([grid.numbers(i, names).to_numpy(float, na_value=np.nan) for i in genes])
    cells = pd.DataFrame(values.reshape(len(genes), len(names)), columns=range(1, len(names) + 1))
    cells.insert(0, 0, [grid.names[i] for i in genes])
    described = {grid.names[i]: ["", *grid.text(i)] for i in about if grid.names[i]}
    return Grid(Header(["gene", *names], ["gene", *names], described), cells)
