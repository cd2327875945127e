"""Clustering one random part of the rows, the time points and the replicates."""

from dataclasses import dataclass, replace

import numpy as np

from ..._arrays import varies, z_scores
from ..._metrics.space import Space
from ..._metrics.trajectories import Trajectories
from ..._runtime.parallel import Workers
from ..._timecourse import TimeCourse
from ..method import Method
from ..sampling import Seed, draw

#: The label of an item that a resample left out. Labels are bytes.
NOT_DRAWN = 255


@dataclass(frozen=True)
class Replicates:
    """How the single measurements differ from the means that are clustered."""

    #: Trajectories × samples, and their weights, 0 where missing; each sample's point and
    #: replicate.
    deviations: np.ndarray
    weights: np.ndarray
    point: np.ndarray
    replicate: np.ndarray
    fraction: float

    def shifts(self, rng: np.random.Generator, rows: np.ndarray) -> np.ndarray:
        """Return how the means move if each point keeps some of its replicates."""
        # One ranking of the replicates, so that one that is followed over time stays whole.
        rank = rng.permutation(self.replicate.max() + 1)[self.replicate] + rng.random(
            len(self.point)
        )
        kept = np.zeros((len(self.point), self.point[-1] + 1))
        for p in range(kept.shape[1]):
            at = np.flatnonzero(self.point == p)
            count = np.clip(round(self.fraction * len(at)), 1, max(len(at) - 1, 1))
            kept[at[np.argsort(rank[at])[:count]], p] = 1
        weights = self.weights[rows]
        totals = weights @ kept
        return (self.deviations[rows] * weights) @ kept / np.where(totals > 0, totals, 1)


@dataclass(frozen=True)
class Resampler:
    """Clusters one random part of a time course at every k."""

    data: Trajectories
    method: Method
    ks: list[int]
    fraction: float
    feature_fraction: float = 1.0
    replicates: Replicates | None = None

    def __call__(self, seed: Seed, workers: Workers) -> np.ndarray:
        """Return ks × items labels."""
        rng = np.random.default_rng(seed)
        rows, space = self._part(rng)
        labels = np.full((len(self.ks), len(self.data)), NOT_DRAWN, np.uint8)
        ks = [min(k, len(rows)) for k in self.ks]
        if len(rows):
            labels[:, rows] = self.method.partitions(space, ks, rng, workers)
        return labels

    def _part(self, rng: np.random.Generator) -> tuple[np.ndarray, Space]:
        rows = draw(rng, len(self.data), self.fraction, self.ks[-1])
        values, axis = self.data.course.values.take(rows, axis=0), self.data.course.axis
        if self.replicates is not None:
            values = values + self.replicates.shifts(rng, rows).astype(values.dtype)
        if self.feature_fraction < 1:
            segments = [slice(0, values.shape[1])] if axis is None else axis.segments
            parts = [
                s.start + draw(rng, s.stop - s.start, self.feature_fraction, 2) for s in segments
            ]
            values = values[:, np.concatenate(parts)]
            if axis is not None:
                bounds = np.cumsum([0, *map(len, parts)])
                axis = replace(axis, times=axis.times[np.concatenate(parts)], bounds=bounds)
        changed = self.replicates is not None or self.feature_fraction < 1
        if changed and (self.data.standardized or self.data.metric.entry.needs_variation):
            rows, values = rows[varies(values)], values[varies(values)]
            values = z_scores(values) if self.data.standardized else values
        return rows, self.data.metric.space(TimeCourse(values, rows, axis))
