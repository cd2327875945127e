"""The clusterers that can be run again and again, on resampled or reference data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._memory import require_memory
from .._metrics import pairwise
from .._metrics.pointwise import squared
from .._metrics.space import Space
from .._parallel import Workers
from .chain import LINKAGES
from .kmeans import KMeans
from .pam import pam
from .tree import cut, tree

METHODS = ("kmeans", "pam", "hierarchical")
#: In a resample, more rows than this would not move the centres of k-means, and are only assigned.
MOST_FITTED = 20_000
_SAMPLE, _STEPS = 3000, 6
_COUNTS = {"n_clusters", "n_components"}


@dataclass(frozen=True)
class Method:
    """A clusterer with its options."""

    #: One of `METHODS`, or a scikit-learn clusterer.
    kind: Any
    linkage: str = "ward"
    n_init: int = 1
    greed: int = 1

    def __post_init__(self) -> None:
        if self.kind not in METHODS and not _COUNTS & self._parameters.keys():
            raise ValueError(
                f"Unknown method {self.kind!r}. Choose from {', '.join(METHODS)}, or pass a "
                "scikit-learn clusterer that takes n_clusters or n_components."
            )
        if self.linkage not in LINKAGES:
            raise ValueError(
                f"Unknown linkage {self.linkage!r}. Choose from {', '.join(LINKAGES)}."
            )

    @property
    def name(self) -> str:
        """What to record."""
        return str(self.kind)

    @property
    def _parameters(self) -> dict[str, Any]:
        return self.kind.get_params(deep=False) if hasattr(self.kind, "get_params") else {}

    @property
    def needs_vectors(self) -> bool:
        """Whether it averages points, which only a Euclidean space allows."""
        if self.kind not in METHODS:
            return self._parameters.get("metric") != "precomputed"
        return self.kind == "kmeans" or (self.kind == "hierarchical" and self.linkage == "ward")

    def partitions(
        self, space: Space, ks: Sequence[int], rng: np.random.Generator, workers: Workers
    ) -> list[np.ndarray]:
        """Return labels from 0 for each k. There are fewer clusters if rows repeat too much."""
        if self.kind == "kmeans":
            if self.n_init == 1 and len(space) > 2 * _SAMPLE:
                return self._from_sample(space.points, ks, rng, workers)
            means = KMeans(space.points, workers, self.greed)
            return [means.best(k, self.n_init, rng).labels for k in ks]
        if self.kind == "hierarchical":
            merges = tree(space, self.linkage, workers)
            return [cut(merges, k) for k in ks]
        if self.needs_vectors:
            return [self._fit(space.points, k, rng) for k in ks]
        require_memory(
            len(space) ** 2 * space.points.itemsize,
            f"The distances between {len(space):,} rows",
            "Use method='kmeans'",
        )
        matrix = pairwise.matrix(space, workers)
        if self.kind != "pam":
            return [self._fit(matrix, k, rng) for k in ks]
        return [pam(matrix, k, np.ones(len(space)), workers).labels for k in ks]

    def _from_sample(
        self, points: np.ndarray, ks: Sequence[int], rng: np.random.Generator, workers: Workers
    ) -> list[np.ndarray]:
        """Bring the centres close in a small sample, at a fraction of the passes over all rows."""
        rough = KMeans(points[rng.choice(len(points), _SAMPLE, replace=False)], workers, self.greed)
        starts = [rough.best(k, 1, rng).centres for k in ks]
        if len(points) <= MOST_FITTED:
            means = KMeans(points, workers)
            return [means.fit(start, _STEPS).labels for start in starts]
        means = KMeans(points[rng.choice(len(points), MOST_FITTED, replace=False)], workers)
        centres = [means.fit(start, _STEPS).centres.astype(points.dtype) for start in starts]
        return list(pairwise.nearest_of_each(squared(points), centres, workers)[0])

    def _fit(self, data: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
        from sklearn.base import clone

        options = {min(_COUNTS & self._parameters.keys()): k}
        if "random_state" in self._parameters:
            options["random_state"] = int(rng.integers(2**31))
        return np.unique(
            clone(self.kind).set_params(**options).fit_predict(data), return_inverse=True
        )[1]
