import os
import re
import warnings
from pathlib import Path

import anndata
import pandas as pd
from anndata import AnnData

from .._api.public import public
from ..io import read_table

Folder = str | os.PathLike[str] | None

_HOST = "https://raw.githubusercontent.com/"
#: File name: its path at a fixed commit, and its SHA-256.
_FILES = {
    "dexamethasone.tsv": (
        "ippas/ifpan-chipseq-timecourse/dbc3ebace4b175e25793179596204d1e6ec07396/"
        "DATA/Table_S_1_1.tsv",
        "d20cd7ed4ef3803af3fab589de061b451da0eb256909541de0bfaae77f445edb",
    ),
    "yeast_cell_cycle.txt": (
        "hiplot/Mfuzz/88f8ba871e6bf4abafbe3ea4926d9dde1127b3d7/data/yeast.table.txt",
        "40750bef3406607ca38c93d16142af565c83353a09a8389bbc43f75943ff026b",
    ),
    "fission_stress.csv": (
        "tavareshugo/data-carpentry-rnaseq/890a4cc818b3667c20ab3434e592f2b540133e6c/"
        "data/counts_raw.csv",
        "43e7d8f0a0cf84474c90db46053720f11db411758ec4b368414d484e5bebcaef",
    ),
    "lps_dendritic_cells.h5ad": (
        "Teichlab/Genes2Genes/42ba945d370a864464a2d3cc7174aa0ee451e600/"
        "notebooks/data/adata_lps_local.h5ad",
        "4e370a1f267472b20363cbeeb05ee6d259a3169bc570d64bdd59f8bde03bf38f",
    ),
}


def _fetch(name: str, cache_dir: Folder) -> Path:
    import pooch

    path, sha256 = _FILES[name]
    folder = cache_dir or os.environ.get("TEMPOCLUST_CACHE") or pooch.os_cache("tempoclust")
    try:
        return Path(pooch.retrieve(_HOST + path, f"sha256:{sha256}", fname=name, path=folder))
    except (OSError, ValueError) as error:
        raise OSError(
            f"Cannot get {name}: {error} Download {_HOST + path} yourself, and save it as "
            f"{Path(folder, name)}."
        ) from error


@public()
def dexamethasone(*, cache_dir: Folder = None) -> AnnData:
    """Load the response of human A549 cells to dexamethasone: 745 genes, 12 times to 12 h.

    ENCODE RNA-seq, as tabulated in the GitHub repository ippas/ifpan-chipseq-timecourse.

    Parameters
    ----------
    $cache_dir

    Returns
    -------
    Linear values in three or four replicates, set up. They are normalised and the genes are chosen
    for their response, so take logs with ``pp.normalize(adata, size_factors=False)``.
    """
    table = pd.read_csv(_fetch("dexamethasone.tsv", cache_dir), sep="\t", keep_default_na=False)
    # The header alone is ambiguous: t05 is half an hour, and t5 five.
    table.columns = [re.sub(r"^t0(\d)_", r"t0.\1_", name) for name in table.columns]
    return read_table(table, unit="h")


@public()
def yeast_cell_cycle(*, cache_dir: Folder = None) -> AnnData:
    """Load two cell cycles of budding yeast: 2,951 genes, every 10 minutes to 160.

    Microarrays of Cho et al. 1998, as distributed with Mfuzz.

    Parameters
    ----------
    $cache_dir

    Returns
    -------
    Log ratios without replicates, set up.
    """
    return read_table(_fetch("yeast_cell_cycle.txt", cache_dir), unit="min")


@public()
def fission_stress(*, cache_dir: Folder = None) -> AnnData:
    """Load the stress response of two strains of fission yeast: 6,011 genes, 6 times to 180 min.

    RNA-seq of Leong et al. 2014, from the GitHub repository tavareshugo/data-carpentry-rnaseq.

    Parameters
    ----------
    $cache_dir

    Returns
    -------
    Linear values in three replicates of the conditions ``wt`` and ``mut``, set up.
    """
    return read_table(_fetch("fission_stress.csv", cache_dir), unit="min")


@public()
def lps_dendritic_cells(*, cache_dir: Folder = None) -> AnnData:
    """Load mouse dendritic cells after stimulation with LPS: 290 cells × 89 genes.

    Single-cell RNA-seq of Shalek et al. 2014, as distributed with Genes2Genes.

    Parameters
    ----------
    $cache_dir

    Returns
    -------
    Log values with cells in rows and pseudotime in ``obs["time"]``, for ``pp.aggregate``.
    """
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        return anndata.read_h5ad(_fetch("lps_dendritic_cells.h5ad", cache_dir))
