"""Which column or layer is which time: stated by the user, recorded, or read from names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from natsort import natsorted

from .format import readable
from .matrices import has_x, layer_names
from .names import Labels, read_names
from .scales import PROCESSING_STEP, require_one_scale
from .text import as_text, listing
from .times import AmbiguousTimesError, NoTimesError, looks_like_time, read_times

#: Where `pp.setup` records the design in `uns`.
DESIGN_KEY = "tempoclust"
LAYOUTS = ("by_time", "by_sample")

TIME_COLUMN = re.compile(r".*(time|hour|hpf|hpi).*|days?|age|stage", re.I)
_BY_TIME = "tc.pp.setup(adata, layout='by_time', time=[...]), with one time for each column"
_BY_SAMPLE = "tc.pp.setup(adata, layout='by_sample', time={layer: time, ...})"


@dataclass(frozen=True)
class Design:
    """The layout of a time course."""

    layout: str
    #: by_time: the layers that are samples, or None alone for X. by_sample: the time points.
    layers: list[str | None]
    #: One for each column in by_time, and for each of `layers` in by_sample.
    times: np.ndarray
    unit: str
    #: One label for each column.
    replicates: pd.Categorical | None
    conditions: pd.Categorical | None


def design_of(
    adata: AnnData,
    *,
    layout: str | None = None,
    time: Any = None,
    layers: Sequence[str] | None = None,
    condition: Any = None,
    replicate: Any = None,
    one_layer: bool = False,
) -> Design:
    """Work out the design. Arguments come first, then the record, then what the object says.

    With `one_layer` the caller will pick a layer, so that the others need not be samples.
    """
    if layout not in (None, *LAYOUTS):
        raise ValueError(f"layout must be 'by_time' or 'by_sample', not {layout!r}.")
    if isinstance(time, pd.Series) and not isinstance(time.index, pd.RangeIndex):
        time = time.to_dict()
    declared = None if layers is None else _existing(adata, layers)
    record = readable(adata.uns.get(DESIGN_KEY, {}), DESIGN_KEY)
    if record.get("layout") == "by_time" and "time" not in adata.var:
        record = {}  # it came along with a transposed or rebuilt object
    if layout is None:
        layout = record.get("layout") if time is None else None
        layout = layout or _infer_layout(adata, time, declared)
    if record.get("layout") != layout:
        record = {}

    if layout == "by_time":
        labels = _column_times(adata, time)
        if declared is None and len(record.get("layers", ())):
            declared = _existing(adata, record["layers"])
        sources: list[str | None] = [*(declared or _undeclared_samples(adata, one_layer))]
    else:
        if time is None and record and {*(declared or ())} <= {*record["layers"]}:
            times = dict(zip(record["layers"], record["times"], strict=True))
            names = declared or _existing(adata, record["layers"])
            labels = Labels(np.array([times[name] for name in names]))
        else:
            names, labels = _layer_times(adata, time, declared)
        sources = [*names]
    by_column = labels if layout == "by_time" else Labels(labels.times)
    return Design(
        layout,
        sources,
        labels.times,
        labels.unit or (str(record.get("unit", "")) if time is None else ""),
        _column_labels(adata, "replicate", replicate, by_column.replicates),
        _column_labels(adata, "condition", condition, by_column.conditions),
    )


def _own_layers(adata: AnnData) -> list[str]:
    """Return the layers, less those in which preprocessing kept the originals."""
    kept = ("before_normalize", "before_standardize")
    return [name for name in layer_names(adata) if not name.endswith(kept)]


def _existing(adata: AnnData, layers: Any) -> list[str]:
    names = [layers] if isinstance(layers, str) else [str(name) for name in layers]
    if absent := [name for name in names if name not in layer_names(adata)]:
        raise ValueError(
            f"The design names the layers {listing(absent)}, but the AnnData has "
            f"{listing(layer_names(adata))}. State them with tc.pp.setup(adata, layers=[...])."
        )
    if len(set(names)) < max(len(names), 1):
        raise ValueError(f"layers must name each layer once, and at least one, not {names}.")
    return names


def _undeclared_samples(adata: AnnData, one_layer: bool) -> Sequence[str | None]:
    if has_x(adata) or not layer_names(adata):
        return [None]
    # Saving changes the order of layers, so only the order of their names can be relied on.
    names = natsorted(_own_layers(adata))
    if not one_layer:
        require_one_scale(adata, names)
    return names


def _infer_layout(adata: AnnData, time: Any, declared: list[str] | None) -> str:
    layers = declared or _own_layers(adata)
    timed_layers = _states_times([name for name in layers if not PROCESSING_STEP.search(name)])
    timed_layers = timed_layers or _states_times([name for name in layers if looks_like_time(name)])
    if isinstance(time, str):
        return "by_time"
    if isinstance(time, Mapping):
        by_time = any(name in time for name in adata.var_names)
        by_sample = any(name in time for name in layers)
        problem = f"The names in time, {listing(time)}, are neither columns nor layers."
    elif time is not None:
        by_time = np.size(time) == adata.n_vars
        by_sample = np.size(time) == len(layers) and (
            timed_layers or declared is not None or not (by_time and has_x(adata))
        )
        problem = (
            f"time has {np.size(time)} values, but there are {adata.n_vars} columns and "
            f"{len(layers)} layers."
        )
    else:
        by_sample = timed_layers
        by_time = "time" in adata.var or _states_times(
            list(adata.var_names), marked=by_sample or bool(_times_in_obs(adata))
        )
        problem = "The times are unknown: there is no var['time'], and no names state them."
        if not (by_time or by_sample):
            _refuse_time_in_rows(adata)
    if by_time and by_sample:
        raise ValueError(
            f"The time points could be the columns ({listing(adata.var_names, 3)}) or the layers "
            f"({listing(layers, 3)}). Say which: tc.pp.setup(adata, layout='by_time', ...) for "
            "the columns, or layout='by_sample' for the layers."
        )
    if not (by_time or by_sample):
        raise ValueError(
            f"{problem} If the columns ({listing(adata.var_names, 3)}) are the time points, call "
            f"{_BY_TIME}. If the layers ({listing(layers, 3)}) are, call {_BY_SAMPLE}. "
            "For a plain matrix, pass use_rep='X'."
        )
    return "by_time" if by_time else "by_sample"


def _states_times(names: list[str], marked: bool = False) -> bool:
    try:
        return read_times(names).marked or not marked
    except NoTimesError:
        return False
    except AmbiguousTimesError:
        # They do, and reading them will say what is unclear.
        return not marked or all(map(looks_like_time, names))


def _times_in_obs(adata: AnnData) -> list[str]:
    return [name for name in map(str, adata.obs.columns) if TIME_COLUMN.fullmatch(name)]


def _refuse_time_in_rows(adata: AnnData, column: str | None = None) -> None:
    found = [column] if column in adata.obs else _times_in_obs(adata)
    if found:
        raise ValueError(
            f"The time seems to be in obs[{found[0]!r}], so the rows are cells or samples, but "
            "tempoclust clusters rows that are genes. Make such an object with "
            f"tc.pp.aggregate(adata, {found[0]!r}), or adata.T for bulk samples. If the rows are "
            f"genes, call {_BY_TIME}."
        )
    if adata.n_obs > 1 and all(map(looks_like_time, adata.obs_names)):
        raise ValueError(
            f"The rows ({listing(adata.obs_names, 3)}) seem to be the time points, but tempoclust "
            "clusters rows that are genes. Pass adata.T, or use tc.pp.aggregate."
        )


def _per_name(adata: AnnData, what: str, given: Any, names: Sequence[str]) -> pd.Series:
    """Return one value for each name, from a var column, a mapping or a sequence."""
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    if isinstance(given, str):
        if given not in adata.var:
            if what == "time" and given in adata.obs:
                _refuse_time_in_rows(adata, given)
            raise ValueError(
                f"{what}={given!r} is no column of var, which has {listing(adata.var.columns)}."
            )
        values = adata.var[given]
    elif isinstance(given, Mapping):
        if absent := [name for name in names if name not in given]:
            raise ValueError(f"The mapping gives no {what} for {listing(absent)}. Add them to it.")
        values = pd.Series([given[name] for name in names])
    elif np.shape(given) != (len(names),):
        raise ValueError(
            f"{what} needs one value for each of {listing(names)}, but has {np.size(given)}."
        )
    else:
        values = pd.Series(given)
    if values.isna().any():
        raise ValueError(
            f"The {what} of {listing(np.asarray(names)[values.isna().to_numpy()])} is missing. "
            "Fill it in, or drop those columns."
        )
    return values


def as_times(values: pd.Series) -> Labels:
    """Read times from numbers, dates, durations or text such as "2h"."""
    if (
        values.dtype.kind in "iuf"
        and np.isfinite(numbers := values.to_numpy(float, copy=True)).all()
    ):
        return Labels(numbers)
    values = pd.Series(np.asarray(values)).infer_objects()
    if values.dtype.kind == "O" and not values.is_unique:  # cells: read each spelling once
        codes, distinct = pd.factorize(values)
        labels = as_times(pd.Series(distinct))
        return Labels(labels.times[codes], labels.unit)
    if values.dtype.kind == "M":
        values = values - values.min()
    if values.dtype.kind == "m":
        return Labels((values / pd.Timedelta(hours=1)).to_numpy(float), "h")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    if np.isfinite(numbers).all():
        return Labels(numbers)
    try:
        times = read_times([as_text(value) for value in values], known_times=True)
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(
            f"{error} Give the times as finite numbers, as in tc.pp.setup(adata, time=...)."
        ) from None
    return Labels(times.values, times.unit)


def _from_names(names: Sequence[str], remedy: str) -> Labels:
    try:
        return read_names(names)
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(f"{error} State the times with {remedy}.") from None


def _column_times(adata: AnnData, time: Any) -> Labels:
    if time is None and "time" not in adata.var:
        return _from_names(list(adata.var_names), _BY_TIME)
    return as_times(_per_name(adata, "time", "time" if time is None else time, adata.var_names))


def _layer_times(adata: AnnData, time: Any, declared: list[str] | None) -> tuple[list[str], Labels]:
    if isinstance(time, str):
        raise ValueError(f"In by_sample the times belong to layers, not to var. Call {_BY_SAMPLE}.")
    if time is None:
        names = declared or [n for n in _own_layers(adata) if not PROCESSING_STEP.search(n)]
        labels = _from_names(names, _BY_SAMPLE)
    else:
        names = declared or (
            _existing(adata, time) if isinstance(time, Mapping) else _own_layers(adata)
        )
        labels = as_times(_per_name(adata, "time", time, names))
        if declared is None and not isinstance(time, Mapping):
            _require_own_order(names, labels.times)
    if labels.conditions or len(set(labels.times)) < len(names):
        raise ValueError(
            f"In by_sample each layer is a time point of its own, but {listing(names)} hold "
            "several samples or conditions. Make those columns, or pick layers with "
            "tc.pp.setup(adata, layers=[...])."
        )
    order = np.argsort(labels.times)
    return [names[i] for i in order], Labels(labels.times[order], labels.unit)


def _require_own_order(names: list[str], times: np.ndarray) -> None:
    """Refuse to pair times with layers whose order may come from saving, which sorts them."""
    try:
        stated = read_times(names, known_times=True).values
        safe = np.array_equal(np.argsort(stated), np.argsort(times))
    except (NoTimesError, AmbiguousTimesError):
        lettered = len({name[:-1] for name in names}) == 1
        safe = lettered or names != sorted(names)
    if not safe:
        raise ValueError(
            f"The layers are in the order {listing(names)}, which may not be that of the times: "
            f"h5ad and zarr do not keep it. Pair them by name: {_BY_SAMPLE}."
        )


def _column_labels(
    adata: AnnData, what: str, given: Any, from_names: list[str] | None
) -> pd.Categorical | None:
    if given is None:
        given = what if what in adata.var else from_names
    if given is None:
        return None
    return as_labels_in_order(_per_name(adata, what, given, adata.var_names))


def as_labels_in_order(values: pd.Series) -> pd.Categorical:
    """Return labels as text, in a categorical's own order, else as anndata's saving orders them."""
    ordered = isinstance(values.dtype, pd.CategoricalDtype)
    codes, distinct = pd.factorize(values, sort=ordered)
    texts = [as_text(value) for value in distinct]
    place = {
        text: i for i, text in enumerate(dict.fromkeys(texts if ordered else natsorted(texts)))
    }
    return pd.Categorical.from_codes(np.array([*map(place.get, texts), -1])[codes], list(place))
