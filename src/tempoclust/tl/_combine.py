from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from .._api.call import Call
from .._api.public import public
from .._experiment.selection import Selection
from .._parse.labels import joint_codes
from .._results.colors import SCATTERED
from .._results.labels import named, numbered, one_row_of_each
from .._results.load import load_partition
from .._results.partitions import Combined
from .._runtime.text import as_texts


@public()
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
    keys = as_texts(keys)
    call = Call(Combined, locals(), inputs=keys)
    if len(keys) < 2:
        raise ValueError(f"keys must list two or more obs columns, not {keys}.")
    earlier = [load_partition(adata, name, check_input=False) for name in keys]
    parts = [one.labels for one in earlier]
    rows = call.rows[np.all([part.codes >= 0 for part in parts], axis=0)[call.rows]]
    if len(rows) == 0:
        raise ValueError(f"No row has a label in all of {keys}. Cluster the same rows in each.")
    is_scattered = np.any([part == SCATTERED for part in parts], axis=0)[rows]
    codes = np.where(is_scattered, -1, joint_codes([part[rows] for part in parts]))
    selection = next((one.selection for one in earlier if one.params), Selection())
    course = call.course_for_numbering(selection, rows[~is_scattered])
    labels = numbered(adata.n_obs, codes, course, rows)
    some = one_row_of_each(labels)
    pieces = [[f"{name} {label}" for label in p[some]] for name, p in zip(keys, parts, strict=True)]
    names = named(labels, [", ".join(piece) for piece in zip(*pieces, strict=True)])
    return call.store(Combined(labels=labels, names=names), keys=keys, **selection.params())
