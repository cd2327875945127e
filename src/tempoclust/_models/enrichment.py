"""Over-representation of gene sets in clusters, by the one-sided Fisher test."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._runtime.memory import require_memory
from .moderation import false_discovery_rates


def overrepresentation(
    clusters: Mapping[str, set[str]], sets: Mapping[str, set[str]], n_background: int
) -> dict[str, Any]:
    """Return the columns of a table with a row for each cluster and set, by cluster and p-value.

    Both hold genes of the background only.
    """
    from scipy.stats import hypergeom  # half a second to import

    require_memory(200 * len(sets) * len(clusters), "The table of tests", "Test fewer sets")
    overlaps = [sorted(own & members) for own in clusters.values() for members in sets.values()]
    cluster, term = np.divmod(np.arange(len(overlaps)), len(sets))
    counts = np.c_[
        list(map(len, overlaps)),
        np.array(list(map(len, clusters.values())))[cluster],
        np.array(list(map(len, sets.values())))[term],
    ]
    distinct, which = np.unique(counts, axis=0, return_inverse=True)
    tails = hypergeom.sf(distinct[:, 0] - 1, n_background, distinct[:, 1], distinct[:, 2])
    pvalues = tails[which.ravel()].clip(0, 1)
    columns = {
        "cluster": np.array(list(clusters), object)[cluster],
        "term": np.array(list(sets), object)[term],
        "overlap": counts[:, 0],
        "cluster_size": counts[:, 1],
        "set_size": counts[:, 2],
        "fold_enrichment": counts[:, 0] * n_background / (counts[:, 1] * counts[:, 2]),
        "pvalue": pvalues,
        "fdr": false_discovery_rates(pvalues),
        "genes": np.array(list(map(", ".join, overlaps)), object),
    }
    order = np.lexsort((pvalues, cluster))
    return {name: column[order] for name, column in columns.items()}
