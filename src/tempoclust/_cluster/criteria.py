"""Criteria for the number of clusters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arrays import cluster_means
from .._metrics.space import Space
from .._models.pca import principal_axes
from .._runtime.parallel import Workers, spans
from .method import Method

CRITERIA = ("calinski_harabasz", "hartigan", "gap", "prediction_strength", "silhouette")
HARTIGAN, STRONG = 10, 0.8


def sums_by_cluster(
    rows: np.ndarray, space: Space, partitions: Sequence[np.ndarray], power: int, workers: Workers
) -> list[np.ndarray]:
    """Return for each partition of a space, rows × clusters: the summed distances to a power."""
    sizes = [labels.max() + 1 for labels in partitions]
    members = np.hstack(
        [p[:, None] == np.arange(k) for p, k in zip(partitions, sizes, strict=True)]
    )
    weights = members.astype(np.float64)

    def task(part: slice) -> np.ndarray:
        return (
            space.between(rows[part], space.points) / np.float64(space.scale)
        ) ** power @ weights

    size = max(min(2**21, 2**28 // space.work) // len(space), 1)
    sums = np.vstack(workers.map(task, spans(len(rows), size), "distances"))
    return np.split(sums, np.cumsum(sizes)[:-1], axis=1)


@dataclass(frozen=True)
class Scorer:
    """Scores one clusterer on one set of points."""

    space: Space
    method: Method
    ks: list[int]
    workers: Workers

    def dispersions(
        self, space: Space, partitions: list[np.ndarray], workers: Workers
    ) -> np.ndarray:
        """Return each partition's W: squares about the means, or that sum from the distances."""
        if self.method.has_vectors:
            points = space.points
            fits = (cluster_means(points, p, p.max() + 1)[p] for p in partitions)
            return np.array([np.square(points - fit).sum() for fit in fits]) * space.scale**2
        sums, every = (
            sums_by_cluster(space.points, space, partitions, 2, workers),
            np.arange(len(space)),
        )
        halves = [
            (s[every, p] / np.bincount(p)[p]).sum() for s, p in zip(sums, partitions, strict=True)
        ]
        return np.array(halves) / 2 * space.scale**2

    def silhouettes(self, partitions: list[np.ndarray]) -> list[float]:
        """Return each partition's mean silhouette width."""
        widths, space, every = [], self.space, np.arange(len(self.space))
        all_sums = sums_by_cluster(space.points, space, partitions, 1, self.workers)
        for sums, labels in zip(all_sums, partitions, strict=True):
            sizes = np.bincount(labels)
            own = sums[every, labels] / np.maximum(sizes[labels] - 1, 1)
            sums[every, labels] = np.inf
            other = np.where(sizes > 0, sums / np.maximum(sizes, 1), np.inf).min(axis=1)
            width = np.nan_to_num((other - own) / np.maximum(own, other)) * (sizes[labels] > 1)
            widths.append(width.mean() if 1 < np.count_nonzero(sizes) < len(space) else np.nan)
        return widths

    def reference_dispersions(
        self,
        values: np.ndarray,
        as_space: Callable[[np.ndarray], Space],
        ks: list[int],
        seeds: Sequence[np.random.Generator],
    ) -> np.ndarray:
        """Return references × ks: W of uniform data in the box around the principal components."""
        source = self.space.points if self.method.has_vectors else values
        centre = source.mean(axis=0, dtype=np.float64)
        axes, serial = principal_axes(source)[1], self.workers.serial()
        scores = (source - centre) @ axes.T

        def task(rng: np.random.Generator) -> np.ndarray:
            box = rng.uniform(scores.min(axis=0), scores.max(axis=0), scores.shape)
            drawn = (box @ axes + centre).astype(source.dtype)
            space = (
                replace(self.space, points=drawn) if self.method.has_vectors else as_space(drawn)
            )
            method = self.method.using(n_init=min(self.method.options.n_init, 2))
            return self.dispersions(space, method.partitions(space, ks, rng, serial), serial)

        return np.array(self.workers.map(task, seeds, "references"))

    def prediction_strengths(self, seeds: Sequence[np.random.Generator]) -> np.ndarray:
        """Return for each k the weakest cluster's strength, averaged over splits in halves."""
        ks, serial = [k for k in self.ks if k < len(self.space) // 2], self.workers.serial()

        def task(rng: np.random.Generator) -> list[list[float]]:
            halves = [
                self.space.take(np.sort(h))
                for h in np.array_split(rng.permutation(len(self.space)), 2)
            ]
            found = [self.method.partitions(half, ks, rng, serial) for half in halves]
            return [
                list(map(_weakest, found[a], self._predict(halves[a], halves[b], found[b], serial)))
                for a, b in ((0, 1), (1, 0))
            ]

        means: Any = np.mean(self.workers.map(task, seeds, "splits"), axis=(0, 1)) if ks else []
        return np.r_[means, np.full(len(self.ks) - len(ks), np.nan)]

    def _predict(
        self, test: Space, train: Space, partitions: list[np.ndarray], workers: Workers
    ) -> list[np.ndarray]:
        """Assign points to the nearest mean, or to the cluster at the least mean distance."""
        if self.method.needs_vectors:
            means = (cluster_means(train.points, p, p.max() + 1) for p in partitions)
            return [
                test.between(m.astype(test.points.dtype), test.points).argmin(axis=0) for m in means
            ]
        sums = sums_by_cluster(test.points, train, partitions, 1, workers)
        return [(s / np.bincount(p)).argmin(axis=1) for s, p in zip(sums, partitions, strict=True)]


def _weakest(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Return the least share, over clusters, of the pairs that are predicted together too."""
    table = np.zeros((labels.max() + 1, predicted.max() + 1))
    np.add.at(table, (labels, predicted), 1)
    sizes = table.sum(axis=1)
    return float(((table * (table - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)).min())


def scores(
    scorer: Scorer,
    criteria: Sequence[str],
    values: np.ndarray,
    as_space: Callable[[np.ndarray], Space],
    n_references: int,
    rng: np.random.Generator,
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Return the columns of scores by k, and each criterion's choice: NaN if no k meets it."""
    ks, n = np.array(scorer.ks), len(scorer.space)
    # Hartigan's rule and the gap look one k further.
    wider = sorted({1, *scorer.ks, *(k + 1 for k in scorer.ks if k < n)})
    here, ahead = np.searchsorted(wider, ks), np.searchsorted(wider, ks + 1)
    fits, references, splits = rng.spawn(3)
    partitions = scorer.method.partitions(scorer.space, wider, fits, scorer.workers)
    within = np.r_[scorer.dispersions(scorer.space, partitions, scorer.workers), np.nan]
    within[within < 1e-20 * within[0]] = 0
    table, met = {"within": within[here]}, {}
    with np.errstate(divide="ignore", invalid="ignore"):
        if "calinski_harabasz" in criteria:
            ratio = (within[0] / within[here] - 1) * (n - ks) / (ks - 1)
            table["calinski_harabasz"] = np.where(ks > 1, ratio, np.nan)
        if "hartigan" in criteria:
            table["hartigan"] = (within[here] / within[ahead] - 1) * (n - ks - 1)
            met["hartigan"] = ks[table["hartigan"] < HARTIGAN]
        if "gap" in criteria:
            seeds = references.spawn(n_references)
            logs = np.log(scorer.reference_dispersions(values, as_space, wider, seeds))
            gap = np.r_[logs.mean(axis=0), np.nan] - np.log(within)
            error = np.r_[logs.std(axis=0) * np.sqrt(1 + 1 / n_references), np.nan]
            table["gap"], table["gap_se"] = gap[here], error[here]
            met["gap"] = ks[gap[here] >= gap[ahead] - error[ahead]]
        if "prediction_strength" in criteria:
            table["prediction_strength"] = scorer.prediction_strengths(splits.spawn(5))
            met["prediction_strength"] = ks[table["prediction_strength"] >= STRONG][::-1]
        if "silhouette" in criteria:
            table["silhouette"] = np.array(scorer.silhouettes([partitions[i] for i in here]))
    for name in {"calinski_harabasz", "silhouette"} & {*criteria}:
        met[name] = ks[table[name] == np.fmax.reduce(table[name])]
    return table, {name: int(met[name][0]) if len(met[name]) else np.nan for name in criteria}
