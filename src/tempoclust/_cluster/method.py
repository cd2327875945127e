"""A clusterer with its options, to be run again and again on resampled or reference data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self

import numpy as np

from .._arrays import cluster_means
from .._metrics import pairwise
from .._metrics.space import Space
from .._metrics.table import METRICS, Metric
from .._runtime.parallel import Workers
from .estimator import count_parameter
from .options import Options
from .table import CLUSTERERS, Clusterer
from .trees.chain import LINKAGES


@dataclass(frozen=True)
class Method:
    """A row of the table, or a scikit-learn clusterer, that suits the metric."""

    name: str
    clusterer: Clusterer
    options: Options
    #: Whether the metric's points are Euclidean vectors.
    has_vectors: bool

    @property
    def needs_vectors(self) -> bool:
        """Whether it averages points."""
        return self.clusterer.needs_vectors or self.options.linkage == "ward"

    def params(self) -> dict[str, Any]:
        """Return what the defaults of a call came to."""
        return {"method": self.name, "linkage": self.options.linkage}

    def using(self, **options: Any) -> Self:
        """Return it with other options."""
        return replace(self, options=replace(self.options, **options))

    def _module(self) -> Any:
        return import_module(f".{self.clusterer.module}", __package__)

    def partitions(
        self, space: Space, ks: Sequence[int], rng: np.random.Generator, workers: Workers
    ) -> list[np.ndarray]:
        """Return labels from 0 for each k. There are fewer clusters if rows repeat too much."""
        return self._module().partitions(space, ks, self.options, rng, workers)

    def label_all(
        self, part: Space, whole: Space, k: int, rng: np.random.Generator, workers: Workers
    ) -> np.ndarray:
        """Cluster a part of a space, and give every point of the whole a label; −1 is scattered."""
        if own := getattr(self._module(), "label_all", None):
            return own(part, whole, k, self.options, rng, workers)
        (labels,) = self.partitions(part, [k], rng, workers)
        if not self.has_vectors:
            return labels[pairwise.nearest(whole, part.points, workers)[0]]
        centres = cluster_means(part.points, labels, labels.max() + 1)
        return pairwise.nearest(whole, centres.astype(part.points.dtype), workers)[0]


def choose_method(
    method: Any, metric: Metric, linkage: str | None = None, penalty: float | None = None
) -> Method:
    """Return the clusterer that is asked for, or by default one that suits the metric."""
    vectors = metric.entry.vectors
    if method is None:
        method = "hierarchical" if linkage else "kmeans" if vectors else "pam"
    usable = {name: row for name, row in CLUSTERERS.items() if row.module}
    name = next((n for n, row in usable.items() if method in (n, row.short_name)), None)
    if name is not None:
        clusterer, estimator = usable[name], None
    elif count_parameter(method):
        precomputed = method.get_params(deep=False).get("metric") == "precomputed"
        name, clusterer, estimator = str(method), Clusterer("estimator", not precomputed), method
    else:
        problem = "This call cannot run the" if method in [*CLUSTERERS] else "Unknown"
        raise ValueError(
            f"{problem} method {method!r}. Choose from {', '.join(usable)}, or pass a scikit-learn "
            "clusterer that takes n_clusters or n_components."
        )
    for option, value in {"linkage": linkage, "penalty": penalty}.items():
        if value is not None and option not in clusterer.options:
            raise ValueError(f"{option} has no effect on method={method!r}. Leave it out.")
    if "linkage" in clusterer.options:
        linkage = linkage or ("ward" if vectors else "average")
        if linkage not in LINKAGES:
            raise ValueError(f"Unknown linkage {linkage!r}. Choose from {', '.join(LINKAGES)}.")
    chosen = Method(name, clusterer, Options(linkage, estimator=estimator), vectors)
    if chosen.needs_vectors:
        require_vectors(metric)
    return chosen


def require_vectors(metric: Metric) -> None:
    """Refuse a metric whose points cannot be averaged."""
    if not metric.entry.vectors:
        able = ", ".join(name for name, entry in METRICS.items() if entry.vectors)
        raise ValueError(
            f"k-means, Ward's linkage and most of scikit-learn need vectors, as from {able}, "
            f"but not {metric.name!r}. Use PAM or linkage='average'."
        )
