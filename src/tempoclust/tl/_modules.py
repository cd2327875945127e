from dataclasses import replace

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .. import _logging
from .._cluster.modules import Finder
from .._data.labels import numbered
from .._data.read import read
from .._data.selection import Selection, masked_rows, plan
from .._data.values import measured
from .._data.write import Target, described, record, result_key
from .._docs import shared
from .._parallel import Workers
from .._stats.ftest import indicators, moderated_f
from .._timecourse import TimeCourse, spread, varies, z_scores
from ._arguments import generator, require_count, require_distinct

#: The background takes time that is cubic in the columns, so longer courses are binned to this.
_MOST_COLUMNS = 128
_NONE_FOUND = (
    ": no shape stands out from smooth noise. To divide the genes all the same, give the number of "
    "clusters, or use k-means or PAM"
)


@shared
def modules(
    adata: AnnData,
    n_clusters: int | None = None,
    *,
    resolution: float = 1.0,
    sample: str | int | None = None,
    condition: str | None = None,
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
    target, key = Target(adata, copy), result_key(key_added, "modules")
    if not 0 < resolution < np.inf:
        raise ValueError(f"resolution must be a number above 0, not {resolution!r}.")
    if n_clusters is not None and resolution != 1:
        raise ValueError("n_clusters and resolution both set the number of modules. Pass one.")
    if standardize is not None and not standardize:
        raise ValueError(
            "modules compares shapes, so it always standardises. To cluster by level too, use "
            "tc.tl.penalized_kmeans or tc.tl.tight with standardize=False."
        )
    selection, rng = Selection(sample, condition, layer, use_rep), generator(random_state)
    raw, selection = read(adata, selection, masked_rows(adata, mask_obs), needs_variation=True)
    if raw.values.shape[1] < 3:
        raise ValueError(
            "At two time points a gene can only rise or fall, so there are no shapes to find. Use "
            "tc.tl.pam, which tells strong changes from weak ones."
        )
    if n_clusters is not None:
        n_clusters = require_count("n_clusters", n_clusters, 1, min(len(raw), 500), "modules")
    course, replicates, strength = _evidence(adata, selection, raw)
    with Workers(n_jobs) as workers:
        found = Finder(replicates, n_clusters, resolution, rng, workers).find(course, strength)
    # A gene that is flat once it is binned has no shape to share.
    codes, sure = np.full(len(raw), -1), np.ones(len(raw))
    at = np.searchsorted(raw.rows, course.rows)
    codes[at], sure[at] = found.codes, found.confidence
    labels = numbered(adata.n_obs, codes, replace(raw, values=z_scores(raw.values)))
    inside = codes[codes >= 0]
    n_modules = int(np.count_nonzero(np.bincount(inside)))
    if n_clusters is not None:
        require_distinct(inside, n_clusters)
    (_logging.info if n_modules else _logging.warning)(
        f"found {n_modules} modules, which hold {len(inside):,} of {len(raw):,} genes"
        + ("" if n_modules else _NONE_FOUND)
    )
    params = selection.params() | {"standardize": True, "resolution": resolution}
    params |= described(n_clusters=n_clusters, mask_obs=mask_obs, random_state=random_state)
    results = {
        "n_modules": n_modules,
        "tails": found.tails,
        "sampled": found.n_searched < len(course),
    }
    return target.store(
        obs={key: labels, f"{key}_confidence": spread(sure, raw.rows, adata.n_obs)},
        uns={key: record("modules", params, **results)},
    )


def _evidence(
    adata: AnnData, selection: Selection, course: TimeCourse
) -> tuple[TimeCourse, np.ndarray | None, np.ndarray]:
    """Return the trajectories to search, each column's replicates, and each gene's strength."""
    chosen = None if selection.use_rep is not None else plan(adata, selection)
    counts = None if chosen is None else np.bincount(chosen.point).astype(float)
    if chosen is not None and counts is not None:
        if len(counts) > _MOST_COLUMNS:
            most = max(_MOST_COLUMNS // len(chosen.axis.segments), 4)
            binned, in_bins = course.binned(most, counts)
            if (varied := varies(binned.values)).any():
                course, counts = binned.take(varied), in_bins
        if 1.25 * len(chosen.axis.times) <= len(chosen.point) <= 2000:
            full = indicators(chosen.point)
            test = moderated_f(measured(adata, chosen, course.rows), full, np.ones((len(full), 1)))
            return course, counts, np.nan_to_num(test.statistic, posinf=1e30)
    amplitude = np.ptp(course.values, axis=1)
    amplitude = (course.values / amplitude[:, None]).std(axis=1) * amplitude
    return course, counts, np.square(amplitude / amplitude.max())
