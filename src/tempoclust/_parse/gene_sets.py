"""Gene sets, in the forms in which people have them."""

import re
import unicodedata
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .._runtime.files import open_text, require_readable_size
from .._runtime.text import as_text, listing

#: Enrichr writes a weight after each gene. The 7 of yeast's ADE5,7 is none.
_WEIGHT = re.compile(r",-?\d+\.\d+(?:e-?\d+)?$", re.I)
#: What `write_gmt` puts before a name that a spreadsheet would run.
_GUARD = re.compile(r"^'(?=[=+\-@])")


def read_gene_sets(given: Any) -> dict[str, set[str]]:
    """Return the sets of a dict, a GMT file, or a long table with decoupler's source and target."""
    if isinstance(given, str | PathLike):
        pairs = _read_gmt(Path(given))
    elif isinstance(given, pd.DataFrame):
        if not {"source", "target"} <= set(given.columns):
            raise ValueError(
                f"A table of gene sets needs the columns 'source' and 'target', but has "
                f"{listing(given.columns)}. Rename them."
            )
        pairs = list(given.dropna(subset="target").groupby("source", observed=True)["target"])
    elif isinstance(given, Mapping):
        pairs = [
            (name, [genes] if isinstance(genes, str) else genes) for name, genes in given.items()
        ]
    else:
        raise TypeError(
            f"gene_sets must be a dict, a GMT file or a table, not a {type(given).__name__}."
        )
    sets: dict[str, set[str]] = {}
    for name, genes in pairs:
        sets.setdefault(as_text(name), set()).update(map(as_text, genes))
    return sets


def _read_gmt(path: Path) -> list[Any]:
    require_readable_size(path.expanduser())
    try:
        with open_text(path.expanduser(), "utf-8-sig") as file:
            text = file.read()
    except UnicodeError:
        raise ValueError(f"{path.name} is no UTF-8 text. Save it as UTF-8.") from None
    pairs = []
    for number, line in enumerate(unicodedata.normalize("NFC", text).split("\n"), 1):
        # A spreadsheet pads rows with tabs, and may put cells in quotes.
        cells = [cell.strip().strip('"').strip() for cell in line.split("\t")]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) < 2:
            raise ValueError(
                f"Line {number} of {path.name} has no tabs. A GMT line is a name, a description "
                "and genes, with tabs between."
            )
        name, _, *genes = (_GUARD.sub("", cell) for cell in cells)
        genes = list(filter(None, genes))
        if all(map(_WEIGHT.search, genes)):
            genes = [_WEIGHT.sub("", gene) for gene in genes]
        pairs.append((name, genes))
    return pairs
