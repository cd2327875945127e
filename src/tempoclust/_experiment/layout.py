"""Whether the time points are the columns or the layers, and which layers count."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData
from natsort import natsorted

from .._parse.errors import AmbiguousTimesError, NoTimesError
from .._parse.roles import TIME_COLUMN
from .._parse.times import looks_like_time, read_times, unit_in
from .._runtime.text import argument, listing, on_command_line
from .matrices import has_x, layer_names
from .scales import PROCESSING_STEP, require_one_scale

SETUP_BY_TIME = "tc.pp.setup(adata, layout='by_time', time=[...]), with one time for each column"


SETUP_BY_SAMPLE = "tc.pp.setup(adata, layout='by_sample', time={layer: time, ...})"


def own_layers(adata: AnnData) -> list[str]:
    """Return the layers, less those in which preprocessing kept the originals."""
    kept = ("before_normalize", "before_standardize")
    return [name for name in layer_names(adata) if not name.endswith(kept)]


def existing_layers(adata: AnnData, layers: Any) -> list[str]:
    """Return the names of layers, each of which is there."""
    names = [layers] if isinstance(layers, str) else [str(name) for name in layers]
    if absent := [name for name in names if name not in layer_names(adata)]:
        raise ValueError(
            f"The design names the layers {listing(absent)}, but the AnnData has "
            f"{listing(layer_names(adata))}. State them with tc.pp.setup(adata, layers=[...])."
        )
    if len(set(names)) < max(len(names), 1):
        raise ValueError(f"layers must name each layer once, and at least one, not {names}.")
    return names


def undeclared_samples(
    adata: AnnData, one_layer: bool, weights: str | None
) -> Sequence[str | None]:
    """Return X, as None, or else the layers that stand in for it."""
    if has_x(adata) or not layer_names(adata):
        return [None]
    # Saving changes the order of layers, so only the order of their names can be relied on.
    names = natsorted(set(own_layers(adata)) - {weights})
    if not one_layer:
        require_one_scale(adata, names)
    return names


def infer_layout(adata: AnnData, time: Any, declared: list[str] | None) -> str:
    """Return the layout that alone fits the times, or else the names."""
    layers = declared or own_layers(adata)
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
            refuse_time_in_rows(adata)
    if by_time and by_sample:
        raise ValueError(
            f"The time points could be the columns ({listing(adata.var_names, 3)}) or the layers "
            f"({listing(layers, 3)}). Say which: tc.pp.setup(adata, layout='by_time', ...) for "
            "the columns, or layout='by_sample' for the layers."
        )
    if not (by_time or by_sample):
        raise ValueError(
            f"{problem} If the columns ({listing(adata.var_names, 3)}) are the time points, call "
            f"{SETUP_BY_TIME}. If the layers ({listing(layers, 3)}) are, call {SETUP_BY_SAMPLE}. "
            "If the samples are the rows, start from adata.T. For a plain matrix, pass use_rep='X'."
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
    return [
        name for name in map(str, adata.obs.columns) if TIME_COLUMN.fullmatch(name) or unit_in(name)
    ]


def refuse_time_in_rows(adata: AnnData, column: str | None = None) -> None:
    """Refuse an object whose rows are cells or samples."""
    found = [column] if column in adata.obs else _times_in_obs(adata)
    if found and on_command_line.get():
        raise ValueError(
            f"The time seems to be in obs[{found[0]!r}], so the rows are cells or samples. For "
            f"bulk samples, pass --transpose {argument('time', found[0])}. Cells need "
            "tc.pp.aggregate."
        )
    if found:
        raise ValueError(
            f"The time seems to be in obs[{found[0]!r}], so the rows are cells or samples, but "
            "tempoclust clusters rows that are genes. For bulk samples, as PyDESeq2 has them, call "
            f"adata = tc.pp.setup(adata.T, time={found[0]!r}, copy=True). For cells, call "
            f"adata = tc.pp.aggregate(adata, {found[0]!r}). If the rows are genes, call "
            f"{SETUP_BY_TIME}."
        )
    if adata.n_obs > 1 and all(map(looks_like_time, adata.obs_names)):
        raise ValueError(
            f"The rows ({listing(adata.obs_names, 3)}) seem to be the time points, but tempoclust "
            "clusters rows that are genes. Pass adata.T, or use tc.pp.aggregate."
        )


def require_own_order(names: list[str], times: np.ndarray) -> None:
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
            f"h5ad and zarr do not keep it. Pair them by name: {SETUP_BY_SAMPLE}."
        )
