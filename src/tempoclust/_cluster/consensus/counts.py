"""Consensus (Monti et al. 2003) from resampled labels, as resamples × items bytes.

M(i, j) is the times together over the times drawn together. It is counted afresh wherever it is
needed, by comparing one item's labels with those of many at once.
"""

from dataclasses import dataclass

import numpy as np

from ..._metrics.lanes import count_equal, load, splat, store, width
from ..._metrics.packs import aligned
from ..._runtime.jit import kernel
from ..._runtime.parallel import Workers, spans
from ..trees.chain import agglomerate
from ..trees.tree import cut
from .resample import NOT_DRAWN

#: The most resamples, which bounds the table of counts.
MOST_RESAMPLES = 2000
_TASK_WORK = 2**31


@kernel
def _together(labels: np.ndarray, others: np.ndarray, start: int, out: np.ndarray) -> None:
    """Count the resamples in which each row of `labels` agrees with `others` from `start` on."""
    lanes, n_resamples = width(others), len(others)
    pack, counts = aligned(others, n_resamples), aligned(others, 1)
    for first in range(0, out.shape[1], lanes):
        size = min(lanes, out.shape[1] - first)
        for r in range(n_resamples):
            for lane in range(size):
                pack[np.uintp(r * lanes + lane)] = others[r, np.uintp(start + first + lane)]
        for i in range(len(labels)):
            for begin in range(0, n_resamples, 255):  # as many as a byte can count
                count = splat(others, 0)
                for r in range(begin, min(begin + 255, n_resamples)):
                    mine = splat(others, labels[i, np.uintp(r)])
                    count = count_equal(mine, load(pack, r * lanes), count)
                store(counts, 0, count)
                for lane in range(size):
                    out[i, np.uintp(first + lane)] += counts[lane]


@kernel
def _tally(together: np.ndarray, drawn: np.ndarray, table: np.ndarray) -> None:
    """Count the pairs right of the diagonal by their times drawn and times together."""
    for i in range(len(together)):
        for j in range(np.uintp(i + 1), np.uintp(together.shape[1])):
            table[drawn[i, j], together[i, j]] += 1


def _counts(labels: np.ndarray, others: np.ndarray, start: int = 0) -> np.ndarray:
    out = np.zeros((labels.shape[1], others.shape[1] - start), np.uint16)
    # On one side, not drawn becomes a label that no item has.
    _together(np.minimum(labels.T, NOT_DRAWN - 1, order="C"), others, start, out)
    return out


def _presence(labels: np.ndarray) -> np.ndarray:
    """Put all items that were drawn in one cluster."""
    return (labels == NOT_DRAWN) * np.uint8(NOT_DRAWN)


def _strips(n: int, labels: np.ndarray) -> list[slice]:
    return spans(n, int(np.clip(_TASK_WORK // labels.size, 1, 64)))


class Pairs:
    """The pairs of a set of items, and how often each was drawn: the same for every k."""

    def __init__(self, labels: np.ndarray, workers: Workers) -> None:
        present = np.ascontiguousarray(_presence(labels))
        self._strips = _strips(labels.shape[1], labels)
        self._drawn = workers.map(
            lambda s: _counts(present[:, s], present, s.start), self._strips, "pairs"
        )

    def scan(
        self, labels: np.ndarray, workers: Workers, out: np.ndarray | None = None
    ) -> "Distribution":
        """Return the distribution of M over the pairs, and write 1 − M to `out`."""
        labels, table = np.ascontiguousarray(labels), np.zeros((len(labels) + 1,) * 2, np.int64)
        for rows, drawn in zip(self._strips, self._drawn, strict=True):
            workers.check()
            together = _counts(labels[:, rows], labels, rows.start)
            _tally(together, drawn, table)
            if out is not None:
                _write_distances(together, drawn, rows.start, out)
        times_drawn, times_together = table.nonzero()
        return Distribution(times_together, times_drawn, table[times_drawn, times_together])


@kernel
def _write_distances(together: np.ndarray, drawn: np.ndarray, top: int, out: np.ndarray) -> None:
    for i in range(len(together)):
        line = out[top + i, top:]
        for j in range(len(line)):
            line[j] = 1 - together[i, j] / max(drawn[i, j], np.uint16(1))
    for j in range(top + len(together), len(out)):
        for i in range(top, top + len(together)):
            out[np.uintp(j), np.uintp(i)] = out[np.uintp(i), np.uintp(j)]


@dataclass(frozen=True)
class Distribution:
    """The exact distribution of M over pairs: how many have each two counts."""

    together: np.ndarray
    drawn: np.ndarray
    pairs: np.ndarray

    def cdf(self, at: np.ndarray) -> np.ndarray:
        """Return the share of pairs with M ≤ each value."""
        m = self.together / np.maximum(self.drawn, 1)
        return (m <= at[:, None] + 1e-12) @ self.pairs / self.pairs.sum()

    @property
    def area(self) -> float:
        """The area under the CDF."""
        return 1 - float(np.average(self.together / np.maximum(self.drawn, 1), weights=self.pairs))

    @property
    def ambiguity(self) -> float:
        """The chance that a pair which is together in one resample is apart in another.

        Unlike PAC it does not depend on the number of resamples, nor fade as k grows.
        """
        together = self.pairs * self.together.astype(float)
        return float(together @ (self.drawn - self.together) / (together @ (self.drawn - 1) or 1))


def consensus_matrix(labels: np.ndarray, workers: Workers) -> np.ndarray:
    """Return M, with 1 on the diagonal."""
    labels, present = np.ascontiguousarray(labels), np.ascontiguousarray(_presence(labels))
    out = np.empty((labels.shape[1],) * 2)

    def fill(rows: slice) -> None:
        drawn = np.maximum(_counts(present[:, rows], present), 1)
        np.divide(_counts(labels[:, rows], labels), drawn, out=out[rows])

    workers.map(fill, _strips(len(out), labels), "consensus")
    np.fill_diagonal(out, 1)
    return out


@dataclass(frozen=True)
class Cut:
    """The consensus of the leaves at one k."""

    distribution: Distribution
    merges: np.ndarray
    codes: np.ndarray


def cut_consensus(pairs: Pairs, labels: np.ndarray, k: int, linkage: str, workers: Workers) -> Cut:
    """Cut the tree of 1 − M."""
    distances = np.empty((labels.shape[1],) * 2)
    distribution = pairs.scan(labels, workers, distances)
    merges = agglomerate(distances, linkage, workers)
    return Cut(distribution, merges, cut(merges, k))


@kernel
def _add_by_cluster(
    together: np.ndarray, shares: np.ndarray, codes: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(together)):
        line = sums[codes[i]]
        for j in range(len(line)):
            line[j] += together[i, j] * shares[i, j]


def item_consensus(
    labels: np.ndarray, leaves: np.ndarray, cuts: list[Cut], workers: Workers
) -> list[np.ndarray]:
    """Return for each k, items × clusters: the mean M with the cluster's other leaves.

    `labels` is ks × resamples × items. A leaf that is alone in its cluster has NaN there.
    """
    of_leaves, present = labels[:, :, leaves], _presence(labels[0])
    sums = [np.zeros((len(present[0]), p.codes.max() + 1)) for p in cuts]

    def fill(items: slice) -> None:
        # The leaves pass by a block of items, whose labels stay in cache.
        block, there = np.array(labels[:, :, items]), np.array(present[:, items])
        totals = [np.zeros(s[items].T.shape) for s in sums]
        for some in spans(len(leaves), 256):
            workers.check()
            shares = 1 / np.maximum(_counts(_presence(of_leaves[0, :, some]), there), 1)
            own = np.flatnonzero((leaves[some] >= items.start) & (leaves[some] < items.stop))
            shares[own, leaves[some][own] - items.start] = 0
            for mine, theirs, found, total in zip(of_leaves, block, cuts, totals, strict=True):
                _add_by_cluster(_counts(mine[:, some], theirs), shares, found.codes[some], total)
        for whole, total in zip(sums, totals, strict=True):
            whole[items] = total.T

    workers.map(fill, spans(len(present[0]), 512), "item consensus")
    for whole, found in zip(sums, cuts, strict=True):
        others = np.tile(np.bincount(found.codes).astype(float), (len(whole), 1))
        others[leaves, found.codes] -= 1
        whole /= np.where(others > 0, others, np.nan)
    return sums
