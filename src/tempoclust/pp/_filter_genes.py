import numpy as np
from anndata import AnnData

from .._api.checks import require_count
from .._api.public import public
from .._experiment.normalizing import well_measured
from .._experiment.selection import Selection
from .._experiment.stored import stored_values
from .._results.store import Destination
from .._runtime import log


@public()
def filter_genes(
    adata: AnnData,
    *,
    min_count: float = 10,
    min_samples: int | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Keep the genes that are measured well at one time, in one condition at least.

    So a gene that is on at a single time stays. The rule does not look at which samples those are,
    and so biases no later test. It works before or after :func:`normalize`, and passes over samples
    that have failed.

    Parameters
    ----------
    $adata
    min_count
        The count that a sample must have, at the median depth. Values that are no counts need only
        be there and, if linear, above 0.
    min_samples
        How many samples must have it. By default as many as the time with the fewest replicates
        has.
    layer
        In the by_time layout, a layer to read instead of `X`.
    $copy

    Returns
    -------
    The copy, if one was asked for. Removes the other rows.
    """
    destination, stored = Destination(adata, copy), stored_values(adata, Selection(layer=layer))
    if adata.isbacked and not copy:
        raise ValueError("A backed AnnData cannot be subset in place. Pass copy=True.")
    if not 0 <= min_count < np.inf:
        raise ValueError(f"min_count must be a number of at least 0, not {min_count!r}.")
    stored = stored.keep(~stored.samples.is_copy)
    if min_samples is not None:
        require_count("min_samples", min_samples, 1, len(stored.samples), "samples")
    n_good, least = well_measured(stored, min_count)
    keep = n_good >= (min_samples or least)
    if not keep.any():
        raise ValueError("No gene would be left. Lower min_count or min_samples.")
    log.info(f"kept {keep.sum():,} of {len(keep):,} genes")
    return destination.write(keep)
