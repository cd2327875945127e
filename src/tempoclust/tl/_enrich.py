from collections.abc import Collection, Iterable, Mapping
from os import PathLike

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count
from .._api.public import public
from .._experiment.columns import gene_names
from .._models.enrichment import overrepresentation
from .._parse.gene_sets import read_gene_sets
from .._results.analyses import Enrichment
from .._results.background import background_genes
from .._results.colors import SCATTERED
from .._results.load import load_partition
from .._runtime.text import listing


@public()
def enrich(
    adata: AnnData,
    key: str,
    gene_sets: Mapping[str, Iterable[str]] | str | PathLike[str] | pd.DataFrame,
    *,
    genes: str | None = None,
    background: str | Collection[str] | ArrayLike | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    mask_obs: str | ArrayLike | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test each cluster for over-represented gene sets, by the one-sided Fisher test.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    gene_sets
        A dict of lists, a GMT file, or decoupler's long table with ``source`` and ``target``.
    $genes
    background
        The genes to count against: their names, or a mask as for `mask_obs`. By default all
        measured genes that could have been selected, also those that ``dynamic(subset=True)``
        removed.
    min_size, max_size
        Sets with fewer or more genes in the background are not tested.
    $mask_obs
    key_added
        Where to store the result; by default ``"enrich"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets ``uns[key_added]``, with ``params``, ``n_background`` and
    ``table``. That has a row for each cluster and set, by cluster and p-value: ``cluster``,
    ``term``, ``overlap``, ``cluster_size``, ``set_size``, ``fold_enrichment``, ``pvalue``, ``fdr``
    (over the whole table) and ``genes``.
    """
    call = Call(Enrichment, locals(), inputs=[key])
    require_count("min_size", min_size, 0)
    most = np.inf if max_size is None else require_count("max_size", max_size, 1)
    result, sets = load_partition(adata, key, check_input=False), read_gene_sets(gene_sets)
    known = pd.DataFrame({"gene": gene_names(adata, genes).to_numpy(), "cluster": result.labels})
    known = known.iloc[call.rows].dropna()
    universe = background_genes(adata, result, genes, background, call.rows)
    found = {term: members & universe for term, members in sets.items()}
    found = {term: own for term, own in found.items() if max(min_size, 1) <= len(own) <= most}
    members = known[known["cluster"] != SCATTERED].groupby("cluster", observed=True)["gene"]
    if not found or members.ngroups == 0:
        raise ValueError(
            f"Nothing can be tested: that takes a cluster, and a set with min_size to max_size "
            f"analysed genes. The sets name {listing(sorted(next(iter(sets.values()), ())), 3)}, "
            f"and the data {listing(known['gene'], 3)}. For other names, pass genes=."
        )
    clusters = {
        cluster: own for cluster, names in members if (own := universe & set(names.tolist()))
    }
    table = pd.DataFrame(overrepresentation(clusters, found, len(universe))).rename(index=str)
    # A path would say where the user keeps files, in an h5ad that is passed on.
    return call.store(Enrichment(table=table, n_background=len(universe)), gene_sets=None)
