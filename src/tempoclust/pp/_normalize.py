from numbers import Real

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _logging
from .._data.values import Replacement
from .._data.write import Target, record
from .._docs import shared
from .._stats import scaling


@shared
def normalize(
    adata: AnnData,
    *,
    size_factors: bool | None = None,
    pseudocount: float | None = None,
    force: bool = False,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Turn linear values (counts, TPM, ratios, intensities) into log2(value / size factor + c).

    Missing values stay missing. Data that is plainly logged already is refused.

    Parameters
    ----------
    $adata
    size_factors
        Whether to divide each sample by its median ratio to the genes' geometric means. That takes
        most genes to be steady, so turn it off for a table of selected genes. By default it is done
        if there are ten genes to take the median over.
    pseudocount
        c. By default 1. For ratios and fractions it is 0. Where those or intensities have zeros, it
        is their least positive value.
    force
        Whether to take values for linear although they look logged.
    layer
        In the by_time layout, a layer to change instead of `X`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Replaces `X`, or the layers of the time course, and sets:

    ``layers["before_normalize"]``
        The original `X`. That of a layer is in ``f"{layer}_before_normalize"``.
    ``uns["normalize"]``
        ``size_factors``, a table by sample; ``pseudocount``; ``base``; ``originals``; ``params``.
    """
    target = Target(adata, copy)
    old = Replacement.of(adata, "normalize", layer, copy)
    if old.is_done:
        raise ValueError(
            f"The values are normalised and logged already. To start again, put back those in "
            f"layers[{old.keepers[0]!r}]."
        )
    if (old.values < 0).any():
        raise ValueError(
            "The values seem to be logged or centred already: some are negative. Skip normalize. "
            "If they are linear, set the negative ones to 0 or NaN."
        )
    if not force and (sign := scaling.sign_of_logs(old.values)):
        raise ValueError(
            f"The values seem to be logged already: {sign}. Skip normalize, or pass force=True if "
            "they are linear."
        )
    added = scaling.pseudocount(old.values) if pseudocount is None else pseudocount
    if not isinstance(added, Real) or not 0 <= added < np.inf or (not added and 0 in old.values):
        raise ValueError(
            f"pseudocount must be above 0, or 0 if there are no zeros, not {pseudocount!r}."
        )
    factors = scaling.size_factors(old.values) if size_factors in (None, True) else None
    if factors is None and size_factors in (None, True):
        lack = f"fewer than {scaling.LEAST_GENES} genes are above 0 in most samples"
        if size_factors:
            raise ValueError(f"Size factors cannot be estimated: {lack}. Pass size_factors=False.")
        _logging.warning(f"no size factors: {lack}")
    factors = np.ones(old.values.shape[1]) if factors is None else factors
    _logging.info(
        f"log2(value / size factor + {added:g}), with size factors from {factors.min():.3g} to "
        f"{factors.max():.3g}"
    )
    entry = record(
        "normalize",
        {"size_factors": size_factors, "pseudocount": pseudocount, "force": force, "layer": layer},
        size_factors=pd.DataFrame({"size_factor": factors}, index=old.names),
        pseudocount=float(added),
        base=2,
    )
    new = old.values / factors
    new += added
    return target.store(**old.slots(np.log2(new, out=new), entry))
