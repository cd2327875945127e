from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.checks import require_count, require_distinct
from .._api.public import NoEffect, public
from .._arrays import at_rows, z_scores
from .._cluster.modules.finder import Assignment, ModuleSearch
from .._experiment.change import strength
from .._experiment.measurements import Measurements
from .._experiment.precision import counting_pvalues
from .._experiment.scale import refuse_counts
from .._results.partitions import Modules
from .._runtime import log
from .._timecourse import TimeCourse

_NONE_FOUND = (
    ": no shape stands out from smooth noise. To divide the genes all the same, give the number of "
    "clusters, or use k-means or PAM"
)


@public(
    NoEffect(
        "resolution", lambda a: a.n_clusters is not None, "n_clusters sets the number", "Pass one"
    )
)
def modules(
    adata: AnnData,
    n_clusters: int | None = None,
    *,
    resolution: float = 1.0,
    sample: str | int | None = None,
    condition: str | Sequence[str] | None = None,
    layer: str | None = None,
    use_rep: str | None = None,
    standardize: bool | None = None,
    mask_obs: str | ArrayLike | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the distinct shapes that many genes share, and leave the other genes scattered.

    It fits a mixture to the z-scored trajectories: heavy-tailed modules, each of its own size and
    tightness, over a background of white, autoregressive and smooth noise. Genes that change less
    clearly, by their replicates or else by their amplitude, need a better fit to join a module.

    Parameters
    ----------
    $adata
    n_clusters
        The number of modules. By default it is found, and may be 0.
    resolution
        Higher values give more modules, which are more alike. Try 0.5 or 2.
    $selection
    $mask_obs
    $random_state
    $n_jobs
    key_added
        Where to store the result; by default ``"modules"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the module's mean peaks; ``"scattered"``; NaN if not analysed.
    ``obs[f"{key}_confidence"]``
        The model's chance that the label is right, ``"scattered"`` included.
    ``uns[key]``
        ``n_modules``; ``tails``, Student's ν; ``sampled``, whether the modules were sought in a
        part of the genes; ``params``.
    """
    call = Call(Modules, locals())
    if not 0 < resolution < np.inf:
        raise ValueError(f"resolution must be a number above 0, not {resolution!r}.")
    if standardize is not None and not standardize:
        raise ValueError(
            "modules compares shapes, so it always standardises. To cluster by level too, use "
            "tc.tl.penalized_kmeans or tc.tl.tight with standardize=False."
        )
    data = call.measurements(replace(call.selection, standardize=None))
    refuse_counts(data.stored)
    whole = course = data.course(needs_variation=True)
    if data.samples.is_copy.any():  # a shared baseline counts once, or its noise would be a shape
        own = np.bincount(data.samples.point, ~data.samples.is_copy) > 0
        data = data.each_once()
        course = TimeCourse(whole.values[:, own], whole.rows, data.samples.axis)
    if course.values.shape[1] < 3:
        raise ValueError(
            "At two time points a gene can only rise or fall, so there are no shapes to find. Use "
            "tc.tl.pam, which tells strong changes from weak ones."
        )
    if n_clusters is not None:
        require_count("n_clusters", n_clusters, 1, min(len(course), 500), "modules")
    data = data.take(course.rows)
    with call.workers() as workers:
        strengths, shown = strength(data, course, workers)
        noise = None if use_rep is not None else data.covariance(shown.weights)
        search = ModuleSearch(noise, n_clusters, resolution, call.rng, workers)
        found = search.find(course, strengths)
    if n_clusters is None and use_rep is None:
        found = _without_counting_noise(found, data)
    inside = found.codes[found.codes >= 0]
    n_modules = int(np.count_nonzero(np.bincount(inside)))
    if n_clusters is not None:
        require_distinct(inside, n_clusters)
    (log.info if n_modules else log.warning)(
        f"found {n_modules} modules, which hold {len(inside):,} of {len(course):,} genes"
        + ("" if n_modules else _NONE_FOUND)
    )
    result = Modules(
        labels=call.labels(found.codes, replace(whole, values=z_scores(whole.values))),
        confidence=at_rows(found.confidence, course.rows, adata.n_obs),
        n_modules=n_modules,
        tails=found.tails,
        sampled=found.n_searched < len(course),
    )
    return call.store(result, standardize=True)


def _without_counting_noise(found: Assignment, data: Measurements) -> Assignment:
    """Scatter the modules in which counting alone explains most genes.

    Weak genes with a zero in the same shallow library have much the same shape.
    """
    inside = found.codes >= 0
    pvalues = counting_pvalues(data.stored, data.counts) if inside.any() else None
    if pvalues is None:
        return found
    codes = found.codes[inside]
    explained = pvalues[inside] > 0.01
    is_noise = 2 * np.bincount(codes, explained) > np.bincount(codes)
    scattered = np.isin(found.codes, np.flatnonzero(is_noise))
    return replace(
        found,
        codes=np.where(scattered, -1, found.codes),
        confidence=np.where(scattered, 1, found.confidence),
    )
