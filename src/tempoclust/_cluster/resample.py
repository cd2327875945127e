"""Clustering many random parts of the data: on threads, or on joblib's configured backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from .._metrics.space import Space
from .._metrics.table import Metric
from .._parallel import Progress, Workers, spans
from .._timecourse import TimeCourse, varies, z_scores
from .methods import Method

R = TypeVar("R")
Seed = np.random.SeedSequence

#: The label of an item that a resample left out. Labels are bytes.
NOT_DRAWN = 255


def spawn(rng: np.random.Generator, count: int) -> list[Seed]:
    """Return independent seeds. Unlike a generator, a seed serves a task that is run again."""
    return Seed(rng.integers(2**63, size=2).tolist()).spawn(count)


def run(
    task: Callable[[Any, Workers], R], items: Sequence[Any], workers: Workers, description: str
) -> list[R]:
    """Run a task, which must pickle, on every item. The results are the same wherever it runs."""
    if getattr(get_active_backend(prefer="threads")[0], "uses_threads", False):
        serial = workers.serial()
        return workers.map(lambda item: task(item, serial), items, description)
    # The data travels inside the function. As an argument, dask would park it on one worker, and
    # lose it with that worker.
    job = delayed(partial(_elsewhere, task))
    results: list[R] = []
    parallel = Parallel(n_jobs=-1, batch_size=1, return_as="generator")
    size = len(items) // (4 * effective_n_jobs(-1)) + 1
    with Progress(description, len(items)) as progress:
        for part in parallel(job(items[part]) for part in spans(len(items), size)):
            results += part
            progress.reach(len(results))
    return results


def _elsewhere(task: Callable[[Any, Workers], R], items: Sequence[Any]) -> list[R]:
    with Workers(1) as workers:
        return [task(item, workers.serial()) for item in items]


def draw(rng: np.random.Generator, n: int, fraction: float, least: int = 1) -> np.ndarray:
    """Return ascending positions of a share of n items, without replacement."""
    chosen, count = np.zeros(n, bool), min(max(round(fraction * n), least), n)
    chosen[rng.choice(n, count, replace=False, shuffle=False)] = True
    return np.flatnonzero(chosen)


@dataclass(frozen=True)
class Replicates:
    """How the single measurements differ from the means that are clustered."""

    #: Trajectories × measurements, NaN where one is missing; the point and sample of each.
    deviations: np.ndarray
    point: np.ndarray
    sample: np.ndarray
    fraction: float

    def shifts(self, rng: np.random.Generator, rows: np.ndarray) -> np.ndarray:
        """Return how the means move if each point keeps some of its replicates."""
        # One ranking of the samples, so that a sample that is followed over time stays whole.
        rank = rng.permutation(self.sample.max() + 1)[self.sample] + rng.random(len(self.sample))
        kept = np.zeros((len(self.point), self.point[-1] + 1))
        for p in range(kept.shape[1]):
            at = np.flatnonzero(self.point == p)
            count = np.clip(round(self.fraction * len(at)), 1, max(len(at) - 1, 1))
            kept[at[np.argsort(rank[at])[:count]], p] = 1
        some = self.deviations[rows]
        return np.nan_to_num(some) @ kept / np.maximum(~np.isnan(some) @ kept, 1)


@dataclass(frozen=True)
class Resampler:
    """Clusters one random part of a time course at every k."""

    course: TimeCourse
    metric: Metric
    standardized: bool
    method: Method
    ks: list[int]
    fraction: float
    feature_fraction: float = 1.0
    replicates: Replicates | None = None

    def __call__(self, seed: Seed, workers: Workers) -> np.ndarray:
        """Return ks × items labels."""
        rng = np.random.default_rng(seed)
        rows, space = self._part(rng)
        labels = np.full((len(self.ks), len(self.course)), NOT_DRAWN, np.uint8)
        ks = [min(k, len(rows)) for k in self.ks]
        if len(rows):
            labels[:, rows] = self.method.partitions(space, ks, rng, workers)
        return labels

    def _part(self, rng: np.random.Generator) -> tuple[np.ndarray, Space]:
        rows = draw(rng, len(self.course), self.fraction, self.ks[-1])
        values, axis = self.course.values.take(rows, axis=0), self.course.axis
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
        if changed and (self.standardized or self.metric.entry.needs_variation):
            rows, values = rows[varies(values)], values[varies(values)]
            values = z_scores(values) if self.standardized else values
        return rows, self.metric.space(TimeCourse(values, rows, axis))
