import re
from os import PathLike
from pathlib import Path

import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from .._api.public import public
from .._experiment.columns import gene_names
from .._results.colors import SCATTERED
from .._results.load import load_partition
from .._runtime.files import staging_folder
from ..get import clusters

_FORMULA, _BREAKS = re.compile(r"\s*[=+\-@]|[\t\r]"), re.compile(r"[\t\r\n]")


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write(path: str | PathLike[str], text: str, encoding: str) -> None:
    """Replace a file only once the new one is whole."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Make it first.")
    with staging_folder(path.parent) as folder:
        (folder / path.name).write_text(text, encoding=encoding, newline="")
        (folder / path.name).replace(path)


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table by gene as CSV, in which text stays text."""
    names = ["gene", *("gene_obs" if name == "gene" else _inert(name) for name in table.columns)]
    unique = make_index_unique(pd.Index(list(map(str, names)), object))[1:]
    table = table.rename(index=_inert).set_axis(unique, axis=1)
    for name, column in table.items():
        if column.dtype.kind not in "biufmM":
            table[name] = column.map(_inert)
    text = table.to_csv(index_label="gene", lineterminator="\r\n")
    # Excel reads UTF-8 only after a byte-order mark, which other programs are better off without.
    _write(path, text, "utf-8" if text.isascii() else "utf-8-sig")


@public()
def write_csv(adata: AnnData, key: str, path: str | PathLike[str]) -> None:
    """Write the table of :func:`tempoclust.get.clusters`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    path
        The file, which is replaced only once the new one is whole.

    Returns
    -------
    Nothing.
    """
    write_table(clusters(adata, key), path)


@public()
def write_gmt(
    adata: AnnData, key: str, path: str | PathLike[str], *, genes: str | None = None
) -> None:
    """Write each cluster as a gene set, for GSEA and the like. Scattered genes are left out.

    A name that a spreadsheet would run as a formula gets a leading apostrophe.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    path
        The file, which is replaced only once the new one is whole.
    $genes

    Returns
    -------
    Nothing.
    """
    labels, lines = load_partition(adata, key, check_input=False).labels, []
    for label, names in gene_names(adata, genes).groupby(labels, observed=True):
        if label != SCATTERED:
            cells = [f"{key}_{label}", "tempoclust", *names.dropna().unique()]
            lines.append("\t".join(str(_inert(_BREAKS.sub(" ", c))) for c in cells) + "\n")
    _write(path, "".join(lines), "utf-8")
