from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from anndata import AnnData

from .._api.public import public
from .._experiment.normalizing import Logged, as_logged
from .._experiment.quality import sample_quality, sample_weights
from .._experiment.stored import StoredValues, every_sample
from .._results.preprocessing import SampleQuality
from .._results.store import Destination
from .._runtime import log
from .._runtime.text import argument, as_texts, listing, on_command_line


@public()
def qc(
    adata: AnnData,
    *,
    keep: str | Sequence[str] | None = None,
    drop: str | Sequence[str] | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the samples that have failed, and weigh the others by their own noise.

    A sample fails if it has under a tenth of the usual depth or genes, if it is far from its
    replicates and from the times beside it, or if it was swapped. It is then named, and left out of
    every analysis, but stays in the object. A time that is unlike all others fails no sample.
    :func:`normalize` calls this, so it is needed only for values that are logged already.

    Parameters
    ----------
    $adata
    keep, drop
        Samples to use, or to leave out, whatever is found. Editing ``var["qc_pass"]`` does the
        same.
    layer
        In the by_time layout, a layer to read instead of `X`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``var["qc_pass"]``, ``var["qc_reason"]``
        Whether a sample is used, and what was found wrong with it.
    ``var["qc_weight"]``
        Its precision, over that of a typical sample; 0 if it is left out.
    ``var["qc_depth"]``, ``var["qc_detected"]``
        Its total, if the values are or were linear; and the number of genes that it has.
    ``uns["qc"]["samples"]``
        A table of those, with ``replicate_correlation``, ``neighbour_correlation`` and ``noise``.

    Where several layers hold samples, the five are in `varm` instead, with a column for each.
    """
    destination, stored = Destination(adata, copy), every_sample(adata, layer)
    params = {"layer": layer, "keep": keep and as_texts(keep), "drop": drop and as_texts(drop)}
    return destination.write(**inspected(stored, as_logged(stored), params).changes(stored))


def _named(reasons: pd.Series) -> str:
    return "; ".join(f"{name} ({reason})" for name, reason in reasons.iloc[:20].items())


def inspected(stored: StoredValues, logged: Logged, params: Mapping[str, Any]) -> SampleQuality:
    """Assess the samples, let the user's word overrule that, and name those that are left out."""
    table = sample_quality(stored, logged.logs, logged.depth, logged.detected)
    keep, drop = (params.get(name) or [] for name in ("keep", "drop"))
    if wrong := [
        name
        for name in (*keep, *drop)
        if name not in table.index or (name in keep and name in drop)
    ]:
        raise ValueError(
            f"keep and drop must name different samples, such as {listing(table.index, 3)}, not "
            f"{listing(wrong)}."
        )
    table.loc[table.index.isin(drop) & (table["reason"] == ""), "reason"] = "dropped by the user"
    doubts = table["reason"][table["pass"] & ~table.index.isin([*keep, *drop])]
    passed = (table["pass"].to_numpy() | table.index.isin(keep)) & ~table.index.isin(drop)
    if len(set(stored.samples.point[passed])) < 2:
        raise ValueError("Fewer than two time points have a usable sample. Check the values.")
    table["pass"], table["weight"] = (
        passed,
        sample_weights(stored, logged.logs, logged.counts, passed),
    )
    where = "" if on_command_line.get() else " to tc.pp.qc"
    if len(doubts := doubts[doubts != ""]):
        log.warning(
            f"kept, and weighted by its noise: {_named(doubts)}. To leave one out, pass "
            f"{argument('drop', doubts.index[0])}{where}"
        )
    if len(failed := table["reason"][~passed]):
        log.warning(
            f"left out {len(failed)} of {len(table)} samples: {_named(failed)}. To use "
            f"one all the same, pass {argument('keep', table.index[~passed][0])}{where}"
        )
    return SampleQuality(params=params, samples=table)
