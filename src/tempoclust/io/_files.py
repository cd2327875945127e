"""One table from a file for each sample, as HTSeq, STAR, featureCounts and salmon write them."""

import re
from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from natsort import natsorted

from .._runtime import log
from .._runtime.parallel import Progress
from .._runtime.text import argument, as_texts, listing, shared_ends
from ._columns import numeric_columns
from ._grid import Grid, read_grid

#: The estimated counts, among the several columns that salmon, kallisto and RSEM write.
_COUNTS = ("numreads", "est_counts", "expected_count")
#: What those write into each sample's own folder.
_IN_FOLDERS = ("quant.sf", "quant.sf.gz", "abundance.tsv")


def files_of(source: Any, sheet: Any) -> list[Path] | None:
    """Return the files of a list or of a folder, less the sample sheet; None for one table."""
    if isinstance(source, str | PathLike):
        folder = Path(source).expanduser()
        if not folder.is_dir():
            return None
        own = Path(sheet).expanduser().resolve() if isinstance(sheet, str | PathLike) else None
        # featureCounts writes a summary beside each table.
        files = [
            p
            for p in folder.iterdir()
            if p.is_file() and p.name[0] != "." and p.suffix != ".summary" and p.resolve() != own
        ]
        nested = [p for name in _IN_FOLDERS for p in folder.glob(f"*/{name}")]
        files = natsorted(nested or files, key=str)
    elif isinstance(source, Iterable) and not isinstance(source, pd.DataFrame):
        files = [_in_own_folder(Path(path).expanduser()) for path in source]
    else:
        return None
    if len(files) < 2:
        raise ValueError(
            f"A time course needs a file for each of several samples, but there are {len(files)}. "
            "Check the folder or the list."
        )
    return files


def _in_own_folder(path: Path) -> Path:
    """Return the table in a sample's folder; any other path as it is."""
    return next((path / name for name in _IN_FOLDERS if (path / name).is_file()), path)


def _sample_names(files: list[Path]) -> list[str]:
    """Return the files' names less the extensions that all share, or else their folders'."""
    names = [path.name for path in files]
    if len(set(names)) == 1:
        return [path.resolve().parent.name for path in files]
    if len(set(names)) < len(names):
        names = [f"{path.resolve().parent.name}_{path.name}" for path in files]
    names = [name.removesuffix(".gz") for name in names]
    shared = shared_ends(names)[1]
    # In 0.5h.txt beside 1.5h.txt, the extensions start at the second point.
    extensions = re.search(r"\.(?!\d).*", shared)
    return [name.removesuffix(extensions[0] if extensions else "") for name in names]


def _value_column(first: Grid, second: Grid, candidates: list[int], path: Path) -> str | int:
    """Return the name of the column that holds the counts; its position, if each file names it."""
    if counts := [name for name in first.names if name.lower() in _COUNTS]:
        return counts[0]
    # Coordinates and lengths are the same in every file.
    if len(candidates) > 1 and len(second.names) == len(first.names):
        candidates = [
            i
            for i in candidates
            if first.names[i] != second.names[i] or not first.cells[i].equals(second.cells[i])
        ]
    if len(candidates) != 1:
        names = [first.names[i] for i in candidates]
        raise ValueError(
            f"{path.name} must hold one sample, but its columns of values are {listing(names)}. "
            "Name the one to read from every file, as with "
            f"{argument('columns', names[0] if names else [...])}."
        )
    return candidates[0]


def _matched(genes: pd.Index, known: pd.Index, first: Path) -> pd.Index:
    """Return a file's genes, if they can be lined up with those of the first file."""
    if genes.equals(known):
        return known  # the same object needs no alignment
    if not (genes.is_unique and known.is_unique and genes.isin(known).any()):
        raise ValueError(f"Its genes cannot be matched with those of {first.name}.")
    return genes


def grid_of_files(files: list[Path], column: Any, gene: str | None, **options: Any) -> Grid:
    """Return the genes, then a column for each file."""
    if column is not None and len(as_texts(column)) != 1:
        raise ValueError(
            f"Of a file for each sample, {argument('columns')} names the one column to read."
        )
    grids = (read_grid(path, headless=True, **options) for path in files)
    first, second = next(grids), next(grids)
    key = 0 if gene is None else first.find("gene", gene)
    if column is None:
        column = _value_column(
            first, second, [i for i in numeric_columns(first) if i != key], files[0]
        )
    series: list[pd.Series] = []
    names = _sample_names(files)
    with Progress("files", len(files)) as progress:
        for path, grid in zip(files, chain([first, second], grids), strict=True):
            try:
                if len(grid.names) != len(first.names):
                    raise ValueError(f"Its columns are not those of {files[0].name}.")
                at = column if isinstance(column, int) else grid.find("columns", *as_texts(column))
                genes = pd.Index(grid.text(key))
                genes = _matched(genes, series[0].index, files[0]) if series else genes
                series.append(grid.numbers(at, genes).set_axis(genes))
            except ValueError as error:
                raise ValueError(
                    f"Cannot read {path.name} as one sample. {error} If it is none, pass a list of "
                    "the files that are."
                ) from None
            progress.reach(len(series))
    table = pd.concat(series, axis=1, keys=names, sort=False)
    if n_short := sum(len(one) < len(table) for one in series):
        log.warning(f"{n_short} files lack genes that others have; those values are missing")
    return read_grid(table.rename_axis(first.names[key] or "gene"))
