from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._data.colors import SCATTERED
from .._data.labels import examples, joint_codes, labels_of, named, numbered
from .._data.read import read_if_possible
from .._data.selection import Selection, masked_rows
from .._data.write import Target, described, record, record_of, result_key
from .._docs import shared


@shared
def combine(
    adata: AnnData,
    keys: Sequence[str],
    *,
    mask_obs: str | ArrayLike | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Make one cluster of each combination of labels that occurs in several partitions.

    Parameters
    ----------
    $adata
    keys
        Two or more `obs` columns, such as a slope and a Fréchet clustering. The result is numbered
        and plotted on the data that the first of them was computed from.
    $mask_obs
    key_added
        Where to store the result; by default ``"combined"``.
    $copy

    Returns
    -------
    The copy, if one was asked for. Sets:

    ``obs[key]``
        ``"0"``, ``"1"``, … by when the cluster's mean peaks. NaN where any partition is NaN, and
        otherwise ``"scattered"`` where any is that.
    ``obs[f"{key}_name"]``
        The same clusters, named after their parts, as in ``"shape 0, level 2"``.
    ``uns[key]["params"]``
        The call.
    """
    target, key = Target(adata, copy), result_key(key_added, "combined")
    keys = [keys] if isinstance(keys, str) else list(keys)
    if len(keys) < 2:
        raise ValueError(f"keys must list two or more obs columns, not {keys}.")
    if key in keys:
        raise ValueError(f"key_added={key!r} would overwrite this call's input. Choose another.")
    parts = [labels_of(adata, name) for name in keys]
    rows = masked_rows(adata, mask_obs)
    rows = rows[np.all([part.codes[rows] >= 0 for part in parts], axis=0)]
    if len(rows) == 0:
        raise ValueError(f"No row has a label in all of {keys}. Cluster the same rows in each.")
    is_scattered = np.any([(part == SCATTERED)[rows] for part in parts], axis=0)
    codes = np.where(is_scattered, -1, joint_codes([part[rows] for part in parts]))
    recorded = (record_of(adata, name)["params"] for name in keys)
    selection = Selection().over(next(filter(None, recorded), {}))
    course = read_if_possible(adata, selection, rows[~is_scattered])
    labels = numbered(adata.n_obs, codes, course, rows)
    some = examples(labels)
    pieces = [[f"{name} {label}" for label in p[some]] for name, p in zip(keys, parts, strict=True)]
    names = named(labels, [", ".join(piece) for piece in zip(*pieces, strict=True)])
    params = {**selection.params(), "keys": keys, **described(mask_obs=mask_obs)}
    entry = record("combine", params)
    return target.store(
        obs={key: labels, f"{key}_name": names}, uns={key: entry, f"{key}_name": entry}
    )
