"""Which column or layer is which time: stated by the user, recorded, or read from names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._parse.errors import AmbiguousTimesError, NoTimesError
from .._parse.labels import as_labels_in_order
from .._parse.names import Labels, read_names
from .._parse.roles import crossed, factor_names
from .._parse.time_values import stated_times
from .._parse.times import to_one_unit, unit_of_length
from .._runtime.text import as_texts, listing
from .baseline import lenders, require_baseline
from .columns import per_name
from .format import readable
from .layout import (
    SETUP_BY_SAMPLE,
    SETUP_BY_TIME,
    existing_layers,
    infer_layout,
    own_layers,
    refuse_time_in_rows,
    require_own_order,
    undeclared_samples,
)
from .matrices import layer_names
from .scales import PROCESSING_STEP

#: Where `pp.setup` records the design in `uns`. `anndata.concat` drops that, so each column's time
#: and the seconds in its unit are in `varm` too.
DESIGN_KEY = "tempoclust"
_AS_NUMBERS = "Give the times as finite numbers, as in tc.pp.setup(adata, time=...)."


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
    #: The columns of var that hold nuisance variables, such as the batch; None if none was
    #: stated, so that their names decide.
    covariates: tuple[str, ...] | None
    #: The column of var, or the layer, that holds the precision of each measurement.
    weights: str | None
    #: The name of each time from 0 on, if those are stages.
    stages: tuple[str, ...]
    #: The conditions that were said to hold a shared first time, and what follows: see `lenders`.
    baseline: tuple[str, ...]
    lenders: dict[int, int]
    #: "log" or "linear", if the user has said which the values are.
    scale: str | None


def design_of(
    adata: AnnData,
    *,
    layout: str | None = None,
    time: Any = None,
    layers: Sequence[str] | None = None,
    condition: Any = None,
    replicate: Any = None,
    covariates: Any = None,
    stages: Any = None,
    baseline: Any = None,
    weights: str | Literal[False] | None = None,
    scale: str | None = None,
    one_layer: bool = False,
) -> Design:
    """Work out the design. Arguments come first, then the record, then what the object says.

    With `one_layer` the caller will pick a layer, so that the others need not be samples.
    """
    if isinstance(time, pd.Series) and not isinstance(time.index, pd.RangeIndex):
        time = time.to_dict()
    stages = None if stages is None else as_texts(stages)
    declared = None if layers is None else existing_layers(adata, layers)
    record = readable(adata.uns.get(DESIGN_KEY, {}), DESIGN_KEY)
    if record.get("layout") == "by_time" and "time" not in adata.var:
        record = {}  # it came along with a transposed or rebuilt object
    if layout is None:
        layout = record.get("layout") if time is None else None
        layout = layout or (
            "by_time" if stages is not None else infer_layout(adata, time, declared)
        )
    if record.get("layout") != layout:
        record = {}
    covariates = record.get("covariates") if covariates is None else covariates
    scale = record.get("scale") if scale is None else scale
    weights = (record.get("weights") if weights is None else weights) or None

    if layout == "by_time":
        labels = _column_times(adata, time, stages)
        if declared is None and len(record.get("layers", ())):
            declared = existing_layers(adata, record["layers"])
        sources: list[str | None] = [*(declared or undeclared_samples(adata, one_layer, weights))]
    else:
        if time is stages is None and record and {*(declared or ())} <= {*record["layers"]}:
            times = dict(zip(record["layers"], record["times"], strict=True))
            names = declared or existing_layers(adata, record["layers"])
            labels = Labels(np.array([times[name] for name in names]))
        else:
            names, labels = _layer_times(adata, time, declared, stages)
        sources = [*names]
    by_column = labels if layout == "by_time" else Labels(labels.times)
    conditions = _conditions(adata, condition, by_column.conditions)
    if baseline is not None:
        baseline = [] if baseline is False else as_texts(baseline)
        require_baseline(conditions if layout == "by_time" else None, labels.times, baseline)
    elif record and condition is None:
        baseline = as_texts(record.get("baseline", ()))
    return Design(
        layout,
        sources,
        labels.times,
        labels.unit or (str(record.get("unit", "")) if time is None else ""),
        _column_labels(adata, "replicate", replicate, by_column.replicates),
        conditions,
        None if covariates is None else tuple(_existing_covariates(adata, as_texts(covariates))),
        _existing_weights(adata, weights, sources),
        labels.stages or tuple(as_texts(record.get("stages", ()) if time is None else ())),
        tuple(baseline or ()),
        lenders(conditions, labels.times, baseline) if layout == "by_time" else {},
        scale,
    )


def _from_names(names: Sequence[str], stages: list[str] | None, remedy: str) -> Labels:
    try:
        return read_names(names, stages)
    except (NoTimesError, AmbiguousTimesError) as error:
        raise ValueError(f"{error} State the times with {remedy}.") from None


def _column_times(adata: AnnData, time: Any, stages: list[str] | None) -> Labels:
    if time is None and "time" not in adata.var:
        return _from_names(list(adata.var_names), stages, SETUP_BY_TIME)
    time = "time" if time is None else time
    if isinstance(time, str) and time not in adata.var and time in adata.obs:
        refuse_time_in_rows(adata, time)
    labels = stated_times(per_name(adata, "time", time, adata.var_names), stages, _AS_NUMBERS)
    return labels if labels.unit or not isinstance(time, str) else _in_one_unit(adata, labels)


def _in_one_unit(adata: AnnData, labels: Labels) -> Labels:
    """Convert the times of columns that were set up in different units, and then concatenated."""
    if (stated := adata.varm.get(DESIGN_KEY)) is None:
        return labels
    times, seconds = np.asarray(stated).T
    known = set(seconds[~np.isnan(seconds)].tolist())
    # Times that differ from those on record are the user's own conversion.
    if len(known) < 2 or (np.abs(times - labels.times) > 0).any():
        return labels
    if 0 in known:
        raise ValueError(
            "The columns were set up in different units, which cannot be converted. Give the times "
            "in one unit, with tc.pp.setup(adata, time=[...], unit=...)."
        )
    return Labels(*to_one_unit(labels.times, list(map(unit_of_length, seconds))))


def _layer_times(
    adata: AnnData, time: Any, declared: list[str] | None, stages: list[str] | None
) -> tuple[list[str], Labels]:
    if isinstance(time, str):
        raise ValueError(
            f"In by_sample the times belong to layers, not to var. Call {SETUP_BY_SAMPLE}."
        )
    if time is None:
        names = declared or [n for n in own_layers(adata) if not PROCESSING_STEP.search(n)]
        labels = _from_names(names, stages, SETUP_BY_SAMPLE)
    else:
        names = declared or (
            existing_layers(adata, time) if isinstance(time, Mapping) else own_layers(adata)
        )
        labels = stated_times(per_name(adata, "time", time, names), stages, _AS_NUMBERS)
        if declared is None and not isinstance(time, Mapping):
            require_own_order(names, labels.times)
    if labels.conditions or len(set(labels.times)) < len(names):
        raise ValueError(
            f"In by_sample each layer is a time point of its own, but {listing(names)} hold "
            "several samples or conditions. Make those columns, or pick layers with "
            "tc.pp.setup(adata, layers=[...])."
        )
    order = np.argsort(labels.times)
    return [names[i] for i in order], replace(labels, times=labels.times[order])


def _conditions(adata: AnnData, given: Any, from_names: list[str] | None) -> pd.Categorical | None:
    if factors := factor_names(given, adata.var.columns):
        return crossed([per_name(adata, "condition", name, adata.var_names) for name in factors])
    return _column_labels(adata, "condition", given, from_names)


def _column_labels(
    adata: AnnData, what: str, given: Any, from_names: list[str] | None
) -> pd.Categorical | None:
    if given is None:
        given = what if what in adata.var else from_names
    if given is None:
        return None
    return as_labels_in_order(per_name(adata, what, given, adata.var_names))


def _existing_covariates(adata: AnnData, names: list[str]) -> list[str]:
    if absent := [name for name in names if name not in adata.var]:
        raise ValueError(
            f"The design names the covariates {listing(absent)}, but var has "
            f"{listing(adata.var.columns)}. State them with tc.pp.setup(adata, covariates=[...])."
        )
    if taken := {"time", "condition", "replicate"} & set(names):
        raise ValueError(f"{listing(taken)} has a role of its own. Leave it out of covariates.")
    for name in names:
        per_name(adata, f"covariate {name!r}", name, adata.var_names)
    return list(dict.fromkeys(names))


def _existing_weights(adata: AnnData, name: str | None, sources: list[str | None]) -> str | None:
    # In by_sample, and where layers are samples, one layer cannot hold a weight for each value.
    layers = set(layer_names(adata)) - set(sources) if len(sources) == 1 else set()
    if name is not None and (name in adata.var) == (name in layers):
        raise ValueError(
            f"weights={name!r} must name either a column of var ({listing(adata.var.columns)}) or "
            f"a layer beside the one that holds the values ({listing(sorted(layers))}). State it "
            "with tc.pp.setup(adata, weights=...), or do without by weights=False."
        )
    return name
