"""Records as today's format has them: from an earlier format, or from what is left of one."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from anndata import AnnData

from .._experiment.columns import gene_names
from .._experiment.format import FORMAT, is_ours, readable
from .._runtime.text import as_text
from .analyses import CellScores, Enrichment
from .fingerprint import stored_fingerprint
from .record import KEY, Result

#: Format 1 did not list the slots of a result. These are those beside ``obs[key]``, for a
#: partition.
_FORMAT_1_PARTITIONS = {
    **dict.fromkeys(["kmeans", "pam", "senators", "hierarchical", "tight", "combine"], ()),
    **dict.fromkeys(["merge", "split", "assign"], ()),
    "modules": ("obs/{key}_confidence",),
    "fuzzy": ("obs/{key}_confidence", "obs/{key}_core", "obsm/{key}_membership"),
    "penalized_kmeans": ("obs/{key}_weight",),
    "spline_clusters": ("obs/{key}_moved",),
    "patterns": ("obsm/{key}_index",),
    "consensus": ("obsm/{key}_resamples", "obsm/{key}_order", "obsp/{key}_matrix"),
}
_FORMAT_1_OTHERS = {
    "distance": ("obsp/{key}",),
    "neighbors": ("obsm/X_{key}",),
    "similar": ("obs/{key}_distance", "obs/{key}_rank"),
    "smooth": ("obsm/{key}", "obsm/{key}_derivative"),
    "dynamic": tuple(
        f"obs/{KEY}{end}" for end in ("", "_statistic", "_pvalue", "_fdr", "_amplitude")
    ),
}
#: The last word of a part's key, by the tools of the part and of its owner.
_FORMAT_1_PARTS = {
    ("combine", "combine"): "name",
    ("patterns", "patterns"): "name",
    ("spline_clusters", "spline_clusters"): "ward",
    ("smooth", "spline_clusters"): "spline",
    ("consensus", "consensus"): r"\d+",
}


def tool_of(entry: Any) -> str:
    """Return the tool that wrote an entry of `uns`; "" if it is none of ours."""
    return str(entry["tool"]).removeprefix("tempoclust.") if is_ours(entry) else ""


def migrated(entry: Mapping[str, Any], key: str, uns: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return one of our entries in today's format. What is stored stays as it is."""
    if readable(entry, key).get("format", 1) == FORMAT:
        return entry
    tool, (owner, _, word) = tool_of(entry), key.rpartition("_")
    pattern = _FORMAT_1_PARTS.get((tool, tool_of(uns.get(owner))))
    # A whole consensus may have been stored under a key such as "consensus_2".
    is_part = pattern and re.fullmatch(pattern, word) and not {"scores", "linkage"} & entry.keys()
    changes: dict[str, Any] = {"part_of": owner} if is_part else {}
    if tool not in _FORMAT_1_PARTITIONS:
        graphs = [entry[name] for name in ("distances_key", "connectivities_key") if name in entry]
        slots = [*_FORMAT_1_OTHERS.get(tool, ()), *(f"obsp/{name}" for name in graphs)]
    elif is_part:
        slots, changes["tool"] = ["obs/{key}"], "tempoclust.partition"
    else:
        slots = ["obs/{key}", *_FORMAT_1_PARTITIONS[tool]]
        if "scores" in entry:
            slots += [f"obsm/{KEY}_items_{k}" for k in entry["params"]["n_clusters"]]
    return {**entry, **changes, "slots": slots}


def unrecorded(adata: AnnData, kind: type[Result], key: str) -> dict[str, Any] | None:
    """Return an entry for a result whose slots are there without one.

    `anndata.concat` drops `uns`, and in format 1 the scores of cells had no entry.
    """
    slots: Iterable[str]
    if (stored := stored_fingerprint(adata, key)) is not None and (found := stored.kind):
        kind, slots = found, found.declared_slots().values()
    elif kind is CellScores:
        columns = (re.fullmatch(rf"{re.escape(key)}(_\d+)", str(name)) for name in adata.obs)
        slots = [f"obs/{KEY}{match[1]}" for match in columns if match]
    else:
        return None
    return {"tool": f"tempoclust.{kind.tool}", "format": FORMAT, "slots": list(slots)}


def contradicts_format_1_enrichment(adata: AnnData, result: Enrichment) -> bool:
    """Tell whether genes have left the clusters in which a table without a fingerprint has them."""
    names, labels = gene_names(adata, result.params.get("genes")), adata.obs[result.params["key"]]
    table = result.table[result.table["overlap"] > 0]
    tested = {
        (gene, cluster)
        for cluster, genes in zip(table["cluster"], table["genes"], strict=True)
        for gene in genes.split(", ")
    }
    moved = tested - set(zip(names, map(as_text, labels), strict=True))
    return not set(names).isdisjoint(gene for gene, _ in moved)
