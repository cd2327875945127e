"""The record of a consensus, with a partition at every k."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.cluster.hierarchy import leaves_list
from scipy.optimize import linear_sum_assignment

from .._arrays import at_rows
from .._cluster.consensus.counts import consensus_matrix
from .._cluster.consensus.resample import NOT_DRAWN
from .._cluster.consensus.run import Agreement
from .._runtime.parallel import Workers
from .._timecourse import TimeCourse
from .colors import colors_by_name, palette
from .labels import as_labels, labels_of, numbering
from .load import kind_under
from .partitions import Partition
from .record import KEY, Result, slot, transient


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


def _cluster_table(
    at_k: Mapping[int, pd.Categorical], items: Mapping[int, np.ndarray]
) -> pd.DataFrame:
    """Return each cluster's size, and its members' mean consensus with it and with the others."""
    lines = []
    for k, labels in at_k.items():
        for code, name in enumerate(labels.categories):
            members = items[k][labels.codes == code]
            means = members.mean(axis=0)
            outside = np.delete(means, code).mean() if len(means) > 1 else np.nan
            lines.append((k, name, len(members), means[code], outside))
    table = pd.DataFrame(lines, columns=["k", "cluster", "size", "consensus", "outside"])
    return table.rename(index=str)


@dataclass(frozen=True, kw_only=True)
class Consensus(Partition, tool="consensus"):
    """What resampled clusterings agree on. The AnnData may have been subset since."""

    resamples: np.ndarray = slot("obsm", "{key}_resamples")
    order: np.ndarray = slot("obsm", "{key}_order")
    matrix: np.ndarray | None = slot("obsp", "{key}_matrix", optional=True)
    best_k: int
    scores: pd.DataFrame
    clusters: pd.DataFrame
    cdf: np.ndarray
    linkages: np.ndarray
    sampled: bool
    n_leaves: int
    #: By k: the partition, its colours, and the item consensus.
    at_k: Mapping[int, pd.Categorical] = transient()
    colors_at_k: Mapping[int, list[str]] = transient()
    items: Mapping[int, np.ndarray] = transient()

    @classmethod
    def of(cls, found: Agreement, ks: list[int], course: TimeCourse, n_obs: int) -> Self:
        """Return the record, with numbered clusters, laid out over all rows."""
        rows, leaves, best = course.rows, found.leaves, found.best_k
        resamples = np.full((n_obs, found.labels[:, :, 0].size), NOT_DRAWN, np.uint8)
        resamples[rows] = found.labels.reshape(-1, len(rows)).T
        order, at_k, items = np.full((n_obs, len(ks)), -1, np.int32), {}, {}
        for i, k in enumerate(ks):
            codes = found.codes(i)
            numbers = numbering(codes, rows, course)
            at_k[k] = as_labels(n_obs, rows, numbers[codes])
            items[k] = at_rows(found.items[i][:, np.argsort(numbers)], rows, n_obs)
            order[rows[leaves[leaves_list(found.cuts[i].merges)]], i] = np.arange(len(leaves))
        tracked = _tracking_colors([labels.codes[rows] for labels in at_k.values()])
        clusters, scores = (
            _cluster_table(at_k, items),
            pd.DataFrame(found.scores, pd.Index(ks, name="k")),
        )
        by_k = clusters.assign(weighted=clusters["outside"] * clusters["size"]).groupby("k")
        scores["intra"] = by_k["consensus"].mean()
        scores["inter"] = by_k["weighted"].sum(min_count=1) / len(rows)
        return cls(
            labels=at_k[best].copy() if best > 1 else as_labels(n_obs, rows, np.zeros_like(rows)),
            colors=tracked[ks.index(best)] if best > 1 else tracked[0][:1],
            resamples=resamples,
            order=order,
            best_k=best,
            scores=scores,
            clusters=clusters,
            cdf=np.array([one.distribution.cdf(np.linspace(0, 1, 101)) for one in found.cuts]),
            linkages=np.array([one.merges for one in found.cuts]),
            sampled=len(leaves) < len(rows),
            n_leaves=len(leaves),
            at_k=at_k,
            colors_at_k=dict(zip(ks, tracked, strict=True)),
            items=items,
        )

    def slots(self) -> dict[str, Any]:
        """Add the item consensus at each k."""
        return super().slots() | {f"obsm/{KEY}_items_{k}": x for k, x in self.items.items()}

    def parts(self) -> dict[str, Result]:
        """Return the partition at each k."""
        return {f"{KEY}_{k}": self._part(x, self.colors_at_k[k]) for k, x in self.at_k.items()}

    def tried_k(self, given: int | None) -> int:
        """Return a k that was tried: by default the best, or the best scored if that is 1."""
        ks = self.scores.index.tolist()
        if given is None:
            return int(self.best_k if self.best_k in ks else self.scores["score"].idxmax())
        if given not in ks:
            raise ValueError(f"k={given!r} was not tried. Choose from {ks}.")
        return int(given)

    def place(self, k: int) -> int:
        """Return the position of a k among those tried."""
        return int(self.scores.index.get_loc(k))

    def labels_at(self, adata: AnnData, k: int) -> pd.Categorical:
        """Return the partition at a k."""
        name = f"{self.key}_{k}"
        if kind_under(adata, name) is not Partition:
            raise ValueError(
                f"Another result has replaced obs[{name!r}]. Run tc.tl.consensus with key_added."
            )
        return labels_of(adata, name)

    def colors_at(self, adata: AnnData, k: int, names: Iterable[str]) -> list[str]:
        """Return the colours of clusters at a k."""
        return colors_by_name(adata, f"{self.key}_{k}", names)

    def resamples_at(self, k: int) -> np.ndarray:
        """Return the resamples × rows labels at a k."""
        n = self.resamples.shape[1] // len(self.scores)
        return np.asarray(self.resamples)[:, self.place(k) * n :][:, :n].T

    def matrix_at(self, k: int, workers: Workers) -> np.ndarray:
        """Return M at a k, which may be 1; NaN for rows that were not analysed."""
        n = len(self.resamples)
        matrix = consensus_matrix(self.resamples_at(k), workers) if k > 1 else np.ones((n, n))
        absent = np.asarray(pd.isna(self.labels))
        matrix[absent] = matrix[:, absent] = np.nan
        return matrix

    def leaves(self, k: int) -> np.ndarray:
        """Return the rows that are leaves of the tree at a k, in its order."""
        order = np.asarray(self.order)[:, self.place(k)]
        rows = np.flatnonzero(order >= 0)
        if len(rows) == 0:
            raise ValueError("None of these rows is in the consensus tree. Subset less.")
        return rows[np.argsort(order[rows])]
