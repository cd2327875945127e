"""The slots of a consensus result, for writing them and for reading them back."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.cluster.hierarchy import leaves_list
from scipy.optimize import linear_sum_assignment

from .._cluster.consensus import Partition
from .._cluster.resample import NOT_DRAWN
from .._timecourse import TimeCourse, spread
from .colors import colors_by_name, palette
from .labels import as_labels, numbering
from .write import record_of, result_of


def _tracking_colors(partitions: list[np.ndarray]) -> list[list[str]]:
    """Colour each partition's clusters as those of the one before that they overlap most."""
    slots, n_used = [np.arange(partitions[0].max() + 1)], partitions[0].max() + 1
    for before, after in pairwise(partitions):
        overlap = np.zeros((before.max() + 1, after.max() + 1))
        np.add.at(overlap, (before, after), 1)
        old, new = linear_sum_assignment(overlap, maximize=True)
        slot = np.full(overlap.shape[1], -1)
        slot[new] = slots[-1][old]
        fresh = np.flatnonzero(slot < 0)
        slot[fresh], n_used = n_used + np.arange(len(fresh)), n_used + len(fresh)
        slots.append(slot)
    colors = palette([""] * n_used)
    return [[colors[i] for i in slot] for slot in slots]


def row_slots(
    adata: AnnData,
    key: str,
    course: TimeCourse,
    ks: list[int],
    best: int,
    labels: np.ndarray,
    leaves: np.ndarray,
    found: list[Partition],
    items: list[np.ndarray],
) -> dict[str, dict[str, Any]]:
    """Return what is stored by row, the colours, and what is to be removed."""
    n, rows = adata.n_obs, course.rows
    resamples = np.full((n, labels.shape[0] * labels.shape[1]), NOT_DRAWN, np.uint8)
    resamples[rows] = labels.reshape(-1, len(rows)).T
    order = np.full((n, len(ks)), -1, np.int32)
    obs, obsm = {}, {f"{key}_resamples": resamples, f"{key}_order": order}
    for i, (k, at_k, means) in enumerate(zip(ks, found, items, strict=True)):
        codes = np.nan_to_num(means).argmax(axis=1)
        codes[leaves] = at_k.codes
        numbers = numbering(codes, rows, course)
        obs[f"{key}_{k}"] = as_labels(n, rows, numbers[codes])
        obsm[f"{key}_items_{k}"] = spread(means[:, np.argsort(numbers)], rows, n)
        order[rows[leaves[leaves_list(at_k.merges)]], i] = np.arange(len(leaves))
    tracked = _tracking_colors([column.codes[rows] for column in obs.values()])
    uns = {f"{name}_colors": colors for name, colors in zip(obs, tracked, strict=True)}
    obs[key] = obs[f"{key}_{best}"].copy() if best > 1 else as_labels(n, rows, rows * 0)
    uns[f"{key}_colors"] = uns.get(f"{key}_{best}_colors", tracked[0][:1])
    slots = _outdated(adata, key)
    for slot, entries in {"obs": obs, "obsm": obsm, "uns": uns}.items():
        slots[slot] = slots.get(slot, {}) | entries
    return slots


def _outdated(adata: AnnData, key: str) -> dict[str, dict[str, Any]]:
    """Return what an earlier run under this key left, which would pass for part of the new one."""

    def is_ours(name: str) -> bool:
        return record_of(adata, name).get("tool") == "tempoclust.consensus"

    if not is_ours(key):
        return {}
    # Another tool may have been given one of these names since.
    ks = [k for k in record_of(adata, key)["params"]["n_clusters"] if is_ours(f"{key}_{k}")]
    return {
        "obs": dict.fromkeys(f"{key}_{k}" for k in ks),
        "obsm": dict.fromkeys(f"{key}_items_{k}" for k in ks),
        "obsp": {f"{key}_matrix": None},
        "uns": dict.fromkeys(f"{key}_{k}{end}" for k in ks for end in ("", "_colors")),
    }


def cluster_table(ks: list[int], slots: dict[str, dict[str, Any]], key: str) -> pd.DataFrame:
    """Return each cluster's size, and its members' mean consensus with it and with the others."""
    lines = []
    for k in ks:
        labels = slots["obs"][f"{key}_{k}"]
        for code, name in enumerate(labels.categories):
            members = slots["obsm"][f"{key}_items_{k}"][labels.codes == code]
            means = members.mean(axis=0)
            outside = np.delete(means, code).mean() if len(means) > 1 else np.nan
            lines.append((k, name, len(members), means[code], outside))
    table = pd.DataFrame(lines, columns=["k", "cluster", "size", "consensus", "outside"])
    return table.rename(index=str)


@dataclass(frozen=True)
class Stored:
    """A consensus result in an AnnData, which may have been subset since."""

    adata: AnnData
    key: str
    entry: dict[str, Any]

    @classmethod
    def of(cls, adata: AnnData, key: str) -> "Stored":
        """Find the result."""
        entry = result_of(adata, key, "consensus")
        if "scores" not in entry or f"{key}_resamples" not in adata.obsm:
            raise ValueError(
                f"There is no obsm['{key}_resamples']. Name the key_added of tc.tl.consensus, and "
                "pass k apart."
            )
        return cls(adata, key, entry)

    @property
    def scores(self) -> pd.DataFrame:
        """The table by k."""
        return self.entry["scores"]

    def k(self, given: int | None) -> int:
        """Return a k that was tried: by default the best, or the best scored if that is 1."""
        ks = self.scores.index.tolist()
        if given is None:
            best = int(self.entry["best_k"])
            return best if best in ks else int(self.scores["score"].idxmax())
        if given not in ks:
            raise ValueError(f"k={given!r} was not tried. Choose from {ks}.")
        return int(given)

    def place(self, k: int) -> int:
        """Return the position of a k among those tried."""
        return int(self.scores.index.get_loc(k))

    def colors(self, k: int, names: Iterable[str]) -> list[str]:
        """Return the colours of clusters at a k."""
        return colors_by_name(self.adata, f"{self.key}_{k}", names)

    def labels(self, k: int) -> np.ndarray:
        """Return the resamples × rows labels at a k."""
        n = int(self.entry["params"]["n_resamples"])
        start = self.place(k) * n
        return np.asarray(self.adata.obsm[f"{self.key}_resamples"])[:, start : start + n].T

    def leaves(self, k: int) -> np.ndarray:
        """Return the rows that are leaves of the tree at a k, in its order."""
        order = np.asarray(self.adata.obsm[f"{self.key}_order"])[:, self.place(k)]
        rows = np.flatnonzero(order >= 0)
        if len(rows) == 0:
            raise ValueError("None of these rows is in the consensus tree. Subset less.")
        return rows[np.argsort(order[rows])]
