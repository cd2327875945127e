from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import recorded
from .._api.public import public
from .._experiment.columns import per_name
from .._experiment.format import is_ours
from .._experiment.normalizing import normalized
from .._experiment.scale import sign_of_logged, was_replaced
from .._experiment.stored import StoredValues
from .._results.preprocessing import Normalized
from .._results.replacement import originals, replacement, values_to_replace
from .._results.store import Destination
from .._runtime import log
from .._runtime.text import argument, as_texts
from ._qc import inspected


@public()
def normalize(
    adata: AnnData,
    *,
    size_factors: bool | str | ArrayLike | Mapping[str, float] | None = None,
    pseudocount: float | None = None,
    force: bool = False,
    qc: bool = True,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Turn linear values (counts, TPM, ratios, intensities) into log2(value / size factor + c).

    Missing values stay missing. Data that is logged already is refused. Of counts, it records the
    depth and the dispersion, from which every later call takes each value's weight.

    Parameters
    ----------
    $adata
    size_factors
        By default each sample's median ratio to the genes' geometric means, unless most genes of a
        small table change. True or False overrules that. Or give them: as a `var` column, a value
        for each column, or a mapping from its name. They are scaled to a geometric mean of 1.
    pseudocount
        c. By default 1. For ratios and fractions it is 0. Where those or intensities have zeros, it
        is their least positive value.
    force
        Whether to take values for linear although they look logged.
    qc
        Whether to run :func:`qc`, which leaves failed samples out of later calls.
    layer
        In the by_time layout, a layer to change instead of `X`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Replaces `X`, or the layers of the time course, and sets:

    ``layers["before_normalize"]``
        The original `X`. That of a layer is in ``f"{layer}_before_normalize"``.
    ``uns["normalize"]``
        ``size_factors``, a table by sample; ``pseudocount``; ``base``; of counts,
        ``dispersion``; ``originals``; ``params``.
    """
    params, destination = recorded(locals()), Destination(adata, copy)
    old = values_to_replace(adata, "normalize", layer, copy)
    given = _given_factors(old, size_factors)
    _require_linear(old, force)
    found = normalized(old, given, pseudocount)
    if found.lack and given is not None:
        raise ValueError(
            f"Size factors cannot be estimated: {found.lack}. Pass size_factors=False."
        )
    if found.lack:
        log.warning(
            f"no size factors: {found.lack}. If the table is not normalised already, give those of "
            f"the whole experiment with {argument('size_factors')}, or insist with "
            f"{argument('size_factors', True)}"
        )
    log.info(
        f"log2(value / size factor + {found.pseudocount:g}), with size factors from "
        f"{found.factors.min():.3g} to {found.factors.max():.3g}"
    )
    table, counts = (
        pd.DataFrame({"size_factor": found.factors}, old.places.names(adata)),
        found.counts,
    )
    result = Normalized(
        params=params,
        originals=originals(old, "normalize"),
        size_factors=table if counts is None else table.assign(depth=counts.depth),
        pseudocount=found.pseudocount,
        dispersion=None if counts is None else counts.dispersion,
        typical_depth=None if counts is None else counts.typical_depth,
    )
    changes = replacement(old, found.logs, result)
    if qc:
        for where, entries in (
            inspected(old, found, _earlier_choices(adata) | {"layer": layer}).changes(old).items()
        ):
            changes[where] = changes.get(where, {}) | entries
    return destination.write(**changes)


def _earlier_choices(adata: AnnData) -> dict[str, list[str]]:
    """Return the samples that the user has kept or dropped, by `qc` or by editing its column."""
    params = adata.uns["qc"].get("params", {}) if is_ours(adata.uns.get("qc")) else {}
    choices = {name: as_texts(params.get(name, ())) for name in ("keep", "drop")}
    if "qc_pass" not in adata.var:
        return choices
    passed = adata.var["qc_pass"].astype(bool)
    is_edited = passed != (adata.var.get("qc_weight", 1) > 0)
    chosen = passed[is_edited | passed.index.isin([*choices["keep"], *choices["drop"]])]
    return {"keep": list(chosen.index[chosen]), "drop": list(chosen.index[~chosen])}


def _require_linear(old: StoredValues, force: bool) -> None:
    if was_replaced(old, "normalize"):
        raise ValueError(
            f"The values are normalised and logged already. To start again, put back those in "
            f"layers[{originals(old, 'normalize')[0]!r}]."
        )
    if not force and (sign := sign_of_logged(old)):
        raise ValueError(
            f"The values seem to be logged already: {sign}. Skip normalize, or pass force=True if "
            "they are linear."
        )


def _given_factors(old: StoredValues, given: Any) -> bool | np.ndarray | None:
    """Return a flag as it is, and factors in the order of the samples."""
    if given is None or (np.ndim(given) == 0 and not isinstance(given, str | Mapping)):
        return given if given is None else bool(given)
    adata, names = old.adata, old.places.names(old.adata)
    if len(old.places.layers) > 1 and not isinstance(given, Mapping | pd.Series):
        raise ValueError(
            f"Several layers hold samples, so size_factors must map names such as {names[0]!r} to "
            "them."
        )
    is_by_column = len(old.places.layers) == 1
    values = per_name(adata, "size_factors", given, adata.var_names if is_by_column else names)
    factors = pd.to_numeric(values, errors="coerce").to_numpy(float)
    if not ((factors > 0) & (factors < np.inf)).all():
        raise ValueError("size_factors must all be finite numbers above 0.")
    factors = factors[old.places.column] if is_by_column else factors
    return factors / np.exp(np.log(factors).mean())
