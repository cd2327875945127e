from collections.abc import Iterable, Mapping
from os import PathLike

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._data.colors import SCATTERED
from .._data.gene_sets import gene_sets as read_gene_sets
from .._data.labels import labels_of
from .._data.selection import gene_names, masked_rows
from .._data.text import listing
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._memory import require_memory
from .._stats.ftest import false_discovery_rates


@shared
def enrich(
    adata: AnnData,
    key: str,
    gene_sets: Mapping[str, Iterable[str]] | str | PathLike[str] | pd.DataFrame,
    *,
    genes: str | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    mask_obs: str | ArrayLike | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test each cluster for over-represented gene sets, by the one-sided Fisher test.

    The background is the genes that were analysed, scattered ones included.

    Parameters
    ----------
    $adata
    key
        The `obs` column of clusters.
    gene_sets
        A dict of lists, a GMT file, or decoupler's long table with ``source`` and ``target``.
    $genes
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
    from scipy.stats import hypergeom  # half a second to import

    target, name = Target(adata, copy), result_key(key_added, "enrich")
    if name == key:
        raise ValueError(f"key_added={name!r} would overwrite this call's input. Choose another.")
    labels, sets = labels_of(adata, key), read_gene_sets(gene_sets)
    known = pd.DataFrame({"gene": gene_names(adata, genes).to_numpy(), "cluster": labels})
    known = known.iloc[masked_rows(adata, mask_obs)].dropna().drop_duplicates()
    background = set(known["gene"])
    found = {term: members & background for term, members in sets.items()}
    found = {t: m for t, m in found.items() if max(min_size, 1) <= len(m) <= (max_size or np.inf)}
    members = known[known["cluster"] != SCATTERED].groupby("cluster", observed=True)["gene"]
    if not found or members.ngroups == 0:
        raise ValueError(
            f"Nothing can be tested: that takes a cluster, and a set with min_size to max_size "
            f"analysed genes. The sets name {listing(sorted(next(iter(sets.values()), ())), 3)}, "
            f"and the data {listing(known['gene'], 3)}. For other names, pass genes=."
        )
    require_memory(200 * len(found) * members.ngroups, "The table of tests", "Test fewer sets")
    lines = [
        (cluster, term, len(both := own & inside), len(own), len(inside), ", ".join(sorted(both)))
        for cluster, own in ((cluster, set(names)) for cluster, names in members)
        for term, inside in found.items()
    ]
    table = pd.DataFrame(
        lines, columns=["cluster", "term", "overlap", "cluster_size", "set_size", "genes"]
    )
    counts, n = table[["overlap", "cluster_size", "set_size"]].to_numpy(), len(background)
    distinct, which = np.unique(counts, axis=0, return_inverse=True)
    pvalues = hypergeom.sf(distinct[:, 0] - 1, n, distinct[:, 1], distinct[:, 2])[
        which.ravel()
    ].clip(0, 1)
    table = table.assign(
        fold_enrichment=counts[:, 0] * n / (counts[:, 1] * counts[:, 2]),
        pvalue=pvalues,
        fdr=false_discovery_rates(pvalues),
    )
    table["genes"] = table.pop("genes")
    table = table.iloc[np.lexsort((pvalues, pd.factorize(table["cluster"])[0]))]
    params = described(
        key=key, genes=genes, min_size=min_size, max_size=max_size, mask_obs=mask_obs
    )
    table = table.reset_index(drop=True).rename(index=str)
    return target.store(uns={name: record("enrich", params, table=table, n_background=n)})
