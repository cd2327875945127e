"""Which part of an AnnData a call reads."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from natsort import natsorted

from .. import _logging
from .._timecourse import TimeAxis
from .design import Design, design_of
from .matrices import layer_names
from .text import as_text, listing


@dataclass(frozen=True)
class Selection:
    """The keywords that choose the data, shared by every tool. None stands for "not given"."""

    sample: str | int | None = None
    condition: str | None = None
    layer: str | None = None
    use_rep: str | None = None
    standardize: bool | None = None

    def __post_init__(self) -> None:
        if self.standardize not in (None, True, False):
            raise ValueError(f"standardize must be True or False, not {self.standardize!r}.")

    def params(self) -> dict[str, Any]:
        """Return the keywords that were given."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, params: dict[str, Any]) -> Self:
        """Take what was not given from the parameters of an earlier call."""
        earlier = {field.name: params.get(field.name) for field in fields(self)}
        if self.use_rep is not None and self.use_rep != earlier["use_rep"]:
            return self  # the earlier choices were made in other data
        return replace(self, **{**earlier, **self.params()})


@dataclass(frozen=True)
class Plan:
    """The measurements that a selection covers, ordered by condition, time and sample.

    The order is the same for either layout and any order of columns, and so then are the sums.
    """

    #: The selection, with a sample's position turned into its name.
    selection: Selection
    axis: TimeAxis
    #: The layers to read; None is X.
    layers: list[str | None]
    #: For each measurement: which of `layers` and which column it is in,
    source: np.ndarray
    column: np.ndarray
    #: which point of `axis` it belongs to, and which sample of which condition.
    point: np.ndarray
    sample: np.ndarray
    #: For each point, False if it is a bin without cells, which no gene can be blamed for lacking.
    expected: np.ndarray


def plan(adata: AnnData, selection: Selection) -> Plan:
    """Find the measurements that a selection covers."""
    names = layer_names(adata)
    design = design_of(adata, one_layer=selection.layer is not None or selection.sample in names)
    table = _measurements(adata, design, selection)
    condition = None if selection.condition is None else as_text(selection.condition)
    if condition is not None:
        known = [] if design.conditions is None else list(design.conditions.categories)
        if condition not in known:
            raise ValueError(
                f"There is no condition {condition!r}. The conditions, from var['condition'], "
                f"are {listing(known)}."
            )
        table = table[table["condition"] == known.index(condition)]
    sample = selection.sample
    if sample is not None:
        sample, table = _pick_sample(design, table, sample)

    table = table[np.lexsort([table[name] for name in ("name", "sample", "time", "condition")])]
    is_first = np.ones(len(table), bool)
    is_first[1:] = (np.diff(table["condition"]) != 0) | (np.diff(table["time"]) != 0)
    read = list(dict.fromkeys(table["layer"]))
    axis = _axis(design, table[is_first])
    averaged = f", averaging {len(table)} measurements" if len(table) > len(axis.times) else ""
    ignored = [name for name in names if name not in read]
    _logging.info(
        f"read {len(axis.times)} time points ({design.layout}) from "
        + ("X" if read == [None] else f"layers {listing(read)}")
        + averaged
        + (f" of samples {listing(dict.fromkeys(table['sample']))}" if all(table["sample"]) else "")
        + (f", in conditions {listing(axis.conditions)}" if axis.conditions else "")
        + (f"; ignored layers {listing(ignored)}" if ignored else "")
    )
    point, expected = is_first.cumsum() - 1, np.ones(len(axis.times), bool)
    if "aggregate" in adata.uns and "n_cells" in adata.var:
        least = adata.uns["aggregate"].get("params", {}).get("min_cells", 1)
        filled = adata.var["n_cells"].to_numpy()[table["column"]] >= max(least, 1)
        expected = np.bincount(point, filled) > 0
    return Plan(
        replace(selection, sample=sample, condition=condition),
        axis,
        read,
        _numbered(table["layer"]),
        table["column"].copy(),
        point,
        _numbered(zip(table["condition"], table["sample"], strict=True)),
        expected,
    )


def _measurements(adata: AnnData, design: Design, selection: Selection) -> np.ndarray:
    """List every column of every layer in the design. A data frame would take milliseconds."""
    layers, by_time = design.layers, design.layout == "by_time"
    if selection.layer is not None and not by_time:
        raise ValueError(
            "In the by_sample layout the layers are the time points, so layer= cannot pick one. "
            "Use sample= to pick a column."
        )
    if selection.layer is not None:
        layers = [selection.layer]
    elif by_time and selection.sample in layer_names(adata):
        layers = [str(selection.sample)]
    source, column = np.divmod(np.arange(len(layers) * adata.n_vars), adata.n_vars)
    layer, name = np.array(layers, object)[source], np.asarray(adata.var_names, object)[column]
    replicate = np.full(len(column), "", object)
    if design.replicates is not None:
        replicate = np.asarray(design.replicates, object)[column]
    if not by_time:
        sample = name
    elif len(layers) == 1:
        sample = replicate
    else:
        sample = layer if design.replicates is None else layer + "/" + replicate
    content = {
        "layer": layer,
        "column": column,
        "name": name,
        "replicate": replicate,
        "sample": sample,
        "time": design.times[column if by_time else source].astype(float),
        "condition": column * 0 if design.conditions is None else design.conditions.codes[column],
    }
    table = np.empty(len(column), [(field, values.dtype) for field, values in content.items()])
    for field, values in content.items():
        table[field] = values
    return table


def _numbered(items: Iterable[Any]) -> np.ndarray:
    """Return a number for each item, counting the distinct ones as they appear."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items])


def _pick_sample(design: Design, table: np.ndarray, sample: Any) -> tuple[str, np.ndarray]:
    """Return the name of a sample and its measurements."""
    kinds = {
        "layer": [layer for layer in dict.fromkeys(table["layer"]) if layer is not None],
        "name": list(dict.fromkeys(table["name"])),
        "replicate": natsorted(set(table["replicate"]) - {""}),
    }
    del kinds["name" if design.layout == "by_time" else "layer"]
    if isinstance(sample, Integral) and not isinstance(sample, bool):
        main, replicates = kinds.values()
        samples = main if len(main) > 1 or not replicates else replicates
        if not -len(samples) <= int(sample) < len(samples):
            raise ValueError(
                f"sample={sample} is out of range: positions start at 0, and the samples are "
                f"{listing(samples)}."
            )
        name = samples[int(sample)]
        if str(sample) in samples and str(sample) != name:
            raise ValueError(
                f"sample={sample} could be the sample named '{sample}' or the one at position "
                f"{sample}, which is {name!r}. Pass sample='{sample}' or sample={name!r}."
            )
        sample = name
    for kind, names in kinds.items():
        if sample in names:
            return str(sample), table[table[kind] == sample]
    known = [name for names in kinds.values() for name in names]
    raise ValueError(f"There is no sample {sample!r}. The samples are {listing(known)}.")


def _axis(design: Design, points: np.ndarray) -> TimeAxis:
    codes, counts = np.unique(points["condition"], return_counts=True)
    names = () if design.conditions is None else tuple(design.conditions.categories[codes])
    if len(counts) == 0 or counts.min() < 2:
        where = f"The condition {names[counts.argmin()]!r}" if names else "The selected data"
        raise ValueError(
            f"{where} has fewer than two time points, so it is no time course. Select more "
            "columns, drop it, or pass use_rep='X' for a plain matrix."
        )
    return TimeAxis(points["time"].copy(), np.r_[0, counts.cumsum()], names, design.unit)


def per_row(adata: AnnData, what: str, given: Any) -> pd.Series:
    """Return one value for each row, from an obs column, a Series or a sequence."""
    if isinstance(given, str):
        if given not in adata.obs:
            raise ValueError(
                f"{what}={given!r} is no column of obs, which has {listing(adata.obs.columns)}."
            )
        # With names in its index, pandas would hash them all at the first conversion.
        return adata.obs[given].reset_index(drop=True)
    if np.shape(given) != (adata.n_obs,):
        raise ValueError(
            f"{what} needs one value for each of the {adata.n_obs:,} rows, but has the shape "
            f"{np.shape(given)}."
        )
    values = pd.Series(given)
    if isinstance(values.index, pd.RangeIndex) or values.index.equals(adata.obs_names):
        return values
    if not (values.index.is_unique and adata.obs_names.isin(values.index).all()):
        raise ValueError(f"The index of {what} does not match obs_names. Pass a plain array.")
    return values.reindex(adata.obs_names)


def gene_names(adata: AnnData, column: str | None) -> pd.Series:
    """Return each row's name as text: from `obs_names`, or from a column that may have gaps."""
    names = pd.Series(adata.obs_names if column is None else per_row(adata, "genes", column).array)
    return names.astype(object).map(as_text, na_action="ignore")


def masked_rows(adata: AnnData, mask_obs: Any) -> np.ndarray:
    """Return the positions of the rows that a mask keeps."""
    if mask_obs is None:
        rows = np.arange(adata.n_obs)
    else:
        mask = per_row(adata, "mask_obs", mask_obs)
        if not pd.api.types.is_bool_dtype(mask) or mask.isna().any():
            raise TypeError(
                "mask_obs must be True or False for every row, such as adata.obs['x'] == 'a'."
            )
        rows = np.flatnonzero(mask.to_numpy(bool))
    if len(rows) == 0:
        cause = "mask_obs keeps" if adata.n_obs else "The AnnData has"
        raise ValueError(f"{cause} no rows. At least one is needed.")
    return rows
