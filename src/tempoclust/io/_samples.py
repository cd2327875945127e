"""The design of a table's samples: from a sample sheet, from arguments, or from their names."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from .._experiment.design import design_of
from .._experiment.layout import TIME_COLUMN
from .._parse.names import Labels, read_groups, read_names
from .._parse.time_values import as_times
from .._parse.times import AmbiguousTimesError, NoTimesError, unit_in
from .._results.preprocessing import design_entries
from .._results.store import Destination
from .._runtime.text import as_text, listing
from ._columns import annotations, match_columns
from ._grid import Grid

CONDITION = re.compile(r"conditions?|treatment|genotype|strain|group|lineage|cell.?line", re.I)
_REPLICATE = re.compile(
    r"(?:(?:bio\w*?.?)?rep(?:licate)?|subject|donor|patient|individual|mouse|animal)(?:.?id)?", re.I
)
_REMEDY = (
    "Give the times with time=[...], one for each sample column, or time={column: time, ...}, or "
    "with a sample sheet, samples=. If some columns are no samples, name those that are with "
    "columns=[...]. For a row for each measurement, use tc.read_long."
)


def sheet_table(sheet: Grid, table: Grid) -> pd.DataFrame:
    """Return a sample sheet, indexed by whichever of its columns names the table's."""

    def matches(i: int) -> int:
        return len(set(match_columns(table, list(sheet.text(i)))) - {None})

    key = max(range(len(sheet.names)), key=matches)
    names = pd.Index(sheet.text(key), object, name=None).rename(None)
    if not names.is_unique:
        raise ValueError(
            f"The sample sheet lists {listing(names[names.duplicated()])} more than once. Give "
            "each sample one row, named as its column in the table."
        )
    return annotations(sheet, [i for i in range(len(sheet.names)) if i != key], names)


def assemble(
    values: np.ndarray,
    obs: pd.DataFrame,
    var: pd.DataFrame,
    *,
    time: Any = None,
    condition: Any = None,
    replicate: Any = None,
    unit: str | None = None,
    note: str = "",
) -> AnnData:
    """Return the AnnData, set up. What the arguments leave open comes from `var` or its names."""
    names = list(var.index)
    if time is None:
        time = _time_column(var)
    labels = _from_header(names) if time is None else as_times(_per_sample(var, "time", time))
    if unit is None:
        unit = labels.unit or (unit_in(time) if isinstance(time, str) else "")
    if condition is None:
        condition = _condition_columns(var, labels.times)
    if replicate is None:
        replicate = next((name for name in var if _REPLICATE.fullmatch(name)), None)
    replicates, conditions = labels.replicates, labels.conditions
    if time is not None:
        try:
            replicates, conditions = read_groups(names, names, labels.times)
        except AmbiguousTimesError as error:
            if condition is None:
                raise ValueError(f"{error} Say which with condition=[...].") from None
    if condition is not None:
        conditions = list(_per_sample(var, "condition", condition))
    if replicate is not None:
        replicates = list(_per_sample(var, "replicate", replicate))

    points = pd.DataFrame({"time": labels.times, "condition": conditions or ""})
    occurrence = points.groupby(["time", "condition"], dropna=False).cumcount() + 1
    if replicates is None and occurrence.max() > 1:
        replicates = list(occurrence)
    if not var.index.is_unique:
        numbered = zip(names, occurrence, strict=True)
        var = var.set_axis(make_index_unique(pd.Index([f"{n}_rep{i}" for n, i in numbered])))
    adata = AnnData(values, obs=obs, var=var)
    design = design_of(
        adata, layout="by_time", time=labels.times, condition=conditions, replicate=replicates
    )
    Destination(adata).write(**design_entries(adata, design, unit, note))
    return adata


def _per_sample(var: pd.DataFrame, what: str, given: Any) -> pd.Series:
    if isinstance(given, str):
        if given not in var:
            raise ValueError(
                f"{what}={given!r} is no column of a sample sheet; there are {listing(var)}."
            )
        values = var[given]
    elif isinstance(given, Mapping):
        values = pd.Series(var.index.map({as_text(k): v for k, v in given.items()}))
    elif np.shape(given) == (len(var),):
        values = pd.Series(given)
    else:
        raise ValueError(
            f"{what} has {np.size(given)} values, but there are {len(var)} sample columns: "
            f"{listing(var.index, 50)}. Give one for each, or pick them with columns=[...]."
        )
    if values.isna().any():
        raise ValueError(
            f"The {what} of {listing(var.index[values.isna().to_numpy()])} is missing. Fill it in, "
            "or pick the other samples with columns=[...]."
        )
    return values


def _time_column(var: pd.DataFrame) -> str | None:
    found = [name for name in var if name.lower() == "time"]
    found = found or [name for name in var if TIME_COLUMN.fullmatch(name) or unit_in(name)]
    if len(found) > 1:
        raise ValueError(
            f"The time could be in any of the sample sheet's columns {listing(found)}. Say which "
            f"with time={found[0]!r}."
        )
    return found[0] if found else None


def _condition_columns(var: pd.DataFrame, times: np.ndarray) -> Any:
    """Join the sheet's columns that split it into time courses, lest those be averaged."""
    if named := [name for name in var if name.lower() == "condition"]:
        return named[0]
    courses = [
        name
        for name in var
        if CONDITION.fullmatch(name)
        and (var.groupby(times)[name].nunique() > 1).any()
        and pd.Series(times).groupby(var[name].to_numpy()).nunique().max() > 1
    ]
    if len(courses) < 2:
        return courses[0] if courses else None
    return ["_".join(map(as_text, row)) for row in var[courses].to_numpy()]


def _from_header(names: list[str]) -> Labels:
    # People number samples from 1, so in a table a count from 0 is one of hours or days.
    from_zero = any(re.fullmatch(r"(?:.*[^a-z\d.]|x|d)?0+", name, re.I) for name in names)
    try:
        return read_names(names, known_times=from_zero or len(set(names)) < len(names))
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(f"{error} {_REMEDY}") from None
