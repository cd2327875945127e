"""Reading the command's input, and saying what was understood."""

import argparse
import csv
from pathlib import Path
from textwrap import indent
from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

import tempoclust as tc

from .._experiment.design import design_of
from .._experiment.measurements import Measurements
from .._runtime.memory import require_room
from .._runtime.text import LIST_FLAGS, listing

_OF_TABLES = ("samples", "columns", "gene", "sheet", "decimal", "encoding")
_OF_DESIGN = ("time", "factors", "replicate", "covariates", "baseline", "stages", "unit")
#: A design of more times than this is printed with its middle left out.
_MOST_TIMES = 16


def _as_keyword(flag: str, text: Any) -> Any:
    """Return a list for values with commas between, and a mapping for NAME=TIME."""
    if flag not in LIST_FLAGS or not isinstance(text, str):
        return text
    parts = [part.strip() for part in next(csv.reader([text]), [])]
    if flag == "time" and all("=" in part for part in parts):
        return dict(part.rsplit("=", 1) for part in parts)
    return parts[0] if len(parts) == 1 else parts


def read_input(args: argparse.Namespace) -> AnnData:
    """Return the time course that the arguments name."""
    flags = {
        f: v for f in (*_OF_TABLES, *_OF_DESIGN, "transpose") if (v := getattr(args, f)) is not None
    }
    options = {"condition" if f == "factors" else f: _as_keyword(f, v) for f, v in flags.items()}
    paths: list[Path] = args.input
    if len(paths) > 1 or (paths and paths[0].suffix.lower() != ".h5ad"):
        return tc.read_table(paths if len(paths) > 1 else paths[0], **options)
    if unused := [flag for flag in flags if flag in _OF_TABLES or not paths]:
        raise ValueError(f"--{unused[0]} is for tables. Leave it out.")
    if not paths:
        return tc.datasets.toy()
    adata = _read_h5ad(paths[0])
    if options.pop("transpose", False):
        adata = adata.T
    if options:
        tc.pp.setup(adata, **options)
    return adata


def _read_h5ad(path: Path) -> AnnData:
    if not path.is_file():
        raise ValueError(f"There is no file {path}. Check the path.")
    require_room(path.stat().st_size, f"Reading {path.name}", "Subset it")
    try:
        return anndata.read_h5ad(path)
    except Exception as error:  # h5py and anndata raise many kinds for a file that is not theirs
        raise ValueError(
            f"{path} cannot be read as h5ad ({error}). Save it with AnnData.write_h5ad."
        ) from error


def print_design(data: Measurements) -> None:
    """Print the number of samples at each time in each condition, and the role of all else."""
    adata, samples, axis = data.adata, data.samples, data.samples.time_axis
    n_samples = np.count_nonzero(~samples.is_copy)
    print(
        f"read {adata.n_obs:,} rows in {n_samples:,} samples, by "
        f"{'stage' if axis.stages else 'time'}{f' ({axis.unit})' if axis.unit else ''}:"
    )
    names = np.array(axis.conditions or ["samples"])
    table = pd.crosstab(names[samples.condition], samples.time).reindex(names)
    table = table.rename(columns=lambda time: axis.name_of(time, "g")).rename_axis(
        index=None, columns=None
    )
    print(indent(table.to_string(max_cols=_MOST_TIMES), "  "))
    design = design_of(adata, one_layer=True)
    if design.lenders and design.conditions is not None:
        shared = design.conditions.categories[sorted(set(design.lenders.values()))]
        print(f"baseline, shared by the conditions that lack its time: {listing(shared, 20)}")
    if samples.covariates:
        print(f"covariates: {listing(samples.covariates, 20)}")
    print(f"in obs: {listing(adata.obs.columns, 40)}")
