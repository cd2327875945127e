import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.call import recorded
from .._api.public import public
from .._models import scaling
from .._results.preprocessing import Normalized
from .._results.replacement import Replacement
from .._results.store import Destination
from .._runtime import log


@public()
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
    params, destination = recorded(locals()), Destination(adata, copy)
    old = Replacement.of(adata, "normalize", layer, copy)
    values = old.data.values
    if old.is_done:
        raise ValueError(
            f"The values are normalised and logged already. To start again, put back those in "
            f"layers[{old.originals[0]!r}]."
        )
    if (values < 0).any():
        raise ValueError(
            "The values seem to be logged or centred already: some are negative. Skip normalize. "
            "If they are linear, set the negative ones to 0 or NaN."
        )
    if not force and (sign := scaling.sign_of_logs(values)):
        raise ValueError(
            f"The values seem to be logged already: {sign}. Skip normalize, or pass force=True if "
            "they are linear."
        )
    added = scaling.pseudocount(values) if pseudocount is None else pseudocount
    if not 0 <= added < np.inf or (not added and 0 in values):
        raise ValueError(
            f"pseudocount must be above 0, or 0 if there are no zeros, not {pseudocount!r}."
        )
    wanted = size_factors is None or size_factors
    factors = scaling.size_factors(values) if wanted else None
    if factors is None and wanted:
        lack = f"fewer than {scaling.LEAST_GENES} genes are above 0 in most samples"
        if size_factors:
            raise ValueError(f"Size factors cannot be estimated: {lack}. Pass size_factors=False.")
        log.warning(f"no size factors: {lack}")
    factors = np.ones(values.shape[1]) if factors is None else factors
    log.info(
        f"log2(value / size factor + {added:g}), with size factors from {factors.min():.3g} to "
        f"{factors.max():.3g}"
    )
    result = Normalized(
        params=params,
        originals=old.originals,
        size_factors=pd.DataFrame({"size_factor": factors}, index=old.names),
        pseudocount=float(added),
    )
    new = values / factors
    new += added
    return destination.write(**old.changes(np.log2(new, out=new), result))
