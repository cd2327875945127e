from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._api.public import public
from .._arrays import z_scores
from .._results.labels import as_labels
from .._runtime.memory import require_memory
from .._runtime.text import as_text
from ..pp import setup

Layout = Literal["by_time", "by_sample"]


@public()
def toy(*, layout: Layout = "by_time") -> AnnData:
    """Simulate three shapes at three levels: 360 genes, seven times, three replicates.

    The slope distance finds the shapes, the Fréchet distance the levels, and their combination all
    nine groups.

    Parameters
    ----------
    layout
        ``"by_time"`` or ``"by_sample"``. Both hold the same values.

    Returns
    -------
    The time course, set up, with the truth in ``obs["true_shape"]`` and ``obs["true_level"]``.
    """
    rng, times = np.random.default_rng(0), np.array([0.0, 2, 4, 8, 12, 18, 24])
    shapes = {
        "falling": 2 * np.exp(-times / 5),
        "pulse": 2 * np.exp(-(((times - 8) / 5) ** 2)),
        "rising": 2 / (1 + np.exp((10 - times) / 3)),
    }
    levels = {"low": 3.0, "medium": 7.0, "high": 11.0}
    shape, level = np.divmod(rng.choice(9, 360, p=np.array([3, 5, 4, 6, 3, 2, 4, 4, 5]) / 36), 3)
    profiles = np.array(list(shapes.values()))
    profiles -= profiles.mean(axis=1, keepdims=True)
    means = profiles[shape] * rng.uniform(0.85, 1.25, (360, 1))
    means += np.array(list(levels.values()))[level, None] + rng.normal(0, 0.3, (360, 1))
    obs = {
        "true_shape": pd.Categorical.from_codes(shape, list(shapes)),
        "true_level": pd.Categorical.from_codes(level, list(levels)),
    }
    return _assemble(rng.normal(means[:, None, None], 0.18, (360, 1, 3, 7)), times, obs, layout)


@public()
def simulate(
    n_genes: int = 1000,
    *,
    n_clusters: int = 5,
    times: int | Sequence[float] = 12,
    n_replicates: int = 1,
    n_conditions: int = 1,
    noise: float = 0.3,
    level_sd: float = 2.0,
    scattered: float = 0.0,
    missing: float = 0.0,
    layout: Layout = "by_time",
    random_state: int | None = 0,
) -> AnnData:
    """Simulate genes that follow smooth, distinct shapes, each gene at a level of its own.

    Parameters
    ----------
    n_genes, n_clusters
        The number of genes, and of shapes. Clusters are of equal size.
    times
        The times in hours, or how many there are, an hour apart.
    n_replicates, n_conditions
        Samples for each condition, and conditions. A cluster has its own shape in each condition.
    noise
        The standard deviation of a measurement. That of a shape over time is 1.
    level_sd
        The standard deviation of the genes' levels.
    scattered
        The share of genes that follow no shape, but vary at random by as much.
    missing
        The share of values that are lost.
    layout
        ``"by_time"`` or ``"by_sample"``. Both hold the same values.
    random_state
        Seed.

    Returns
    -------
    The time course, set up, with the truth in ``obs["true_cluster"]`` and ``obs["true_level"]``.
    """
    hours = np.arange(int(times)) if isinstance(times, Integral) else np.sort(np.asarray(times))
    if not 2 <= len(hours) == len(set(hours)):
        raise ValueError(f"times must give at least two times, all different, not {times}.")
    counts = (n_genes, n_clusters, n_replicates, n_conditions)
    if not all(isinstance(count, Integral) and count > 0 for count in counts):
        raise ValueError(
            "The numbers of genes, clusters, replicates and conditions must be 1 or more."
        )
    if not (min(noise, level_sd, scattered, missing) >= 0 and max(scattered, missing) < 1):
        raise ValueError("noise and level_sd must be at least 0; scattered and missing in [0, 1).")
    n_members = round(n_genes * (1 - scattered))
    if n_clusters > n_members:
        raise ValueError(f"{n_members} genes cannot fill n_clusters={n_clusters}. Raise n_genes.")
    size = (n_genes, n_conditions, n_replicates, len(hours))
    require_memory(8 * int(np.prod(size, dtype=float)), "The simulation", "Make it smaller")

    rng = np.random.default_rng(random_state)
    order = rng.permutation(n_genes)
    members, others = order[:n_members], order[n_members:]
    cluster = np.arange(n_members) % n_clusters
    level = rng.normal(0, level_sd, n_genes)
    means = np.empty((n_genes, n_conditions, len(hours)))
    for condition in range(n_conditions):
        means[members, condition] = _shapes(n_clusters, hours, rng)[cluster]
    means[others] = rng.normal(size=means[others].shape)
    values = rng.normal((means + level[:, None, None])[:, :, None], noise, size)
    if missing:
        values[rng.random(size) < missing] = np.nan
    obs = {"true_cluster": as_labels(n_genes, members, cluster, others), "true_level": level}
    return _assemble(values, hours, obs, layout)


def _shapes(count: int, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw many slow waves, and pick in turn the one that is least like those picked so far."""
    phase = np.pi * (times - times[0]) / np.ptp(times)
    waves = np.cos(np.outer([1, 2, 3, 4], phase))
    pool = z_scores(rng.normal(0, [1, 0.9, 0.7, 0.4], (20 * count, 4)) @ waves)
    picked, likeness = [0], np.full(len(pool), -np.inf)
    while len(picked) < count:
        likeness = np.maximum(likeness, pool @ pool[picked[-1]])
        picked.append(int(likeness.argmin()))
    shapes = pool[picked]
    return shapes[np.argsort(shapes.argmax(axis=1), kind="stable")]


def _assemble(
    values: np.ndarray, hours: np.ndarray, obs: dict[str, Any], layout: Layout
) -> AnnData:
    """Lay genes × conditions × replicates × times out as an AnnData."""
    n_genes, n_conditions, n_replicates, _ = values.shape
    levels = {
        "condition": [f"c{i + 1}" for i in range(n_conditions)],
        "replicate": [f"rep{i + 1}" for i in range(n_replicates)],
    }
    time_names = [f"{as_text(hour)}h" for hour in hours.tolist()]
    layers, matrix = None, None
    if layout == "by_sample":
        layers = {
            name: values[..., i].reshape(n_genes, -1).copy() for i, name in enumerate(time_names)
        }
    else:
        levels["time"], matrix = time_names, values.reshape(n_genes, -1)
    var = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    var = var.drop(columns=[] if n_conditions > 1 else "condition")
    var.index = ["_".join(row) for row in var.to_numpy()]
    if layout == "by_time":
        var["time"] = np.resize(hours, len(var)).astype(float)
    genes = pd.DataFrame(obs, index=[f"gene{i + 1}" for i in range(n_genes)])
    adata = AnnData(matrix, obs=genes, var=var, layers=layers)
    time = dict(zip(time_names, hours, strict=True)) if layers else None
    setup(adata, layout=layout, time=time, unit="h")
    return adata
