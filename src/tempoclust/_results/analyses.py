"""The records of the tools that do not cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._arrays import at_rows
from .._experiment.curves import DERIVATIVE, axis_entries, recorded_axis
from .._experiment.selection import Selection
from .._models.curves import Curves
from .._timecourse import TimeAxis
from .record import KEY, Result, slot, transient


@dataclass(frozen=True, kw_only=True)
class Distances(Result, tool="distance"):
    """The distance between every two trajectories."""

    matrix: np.ndarray = slot("obsp")


@dataclass(frozen=True, kw_only=True)
class Neighbors(Result, tool="neighbors"):
    """A graph, in the slots in which scanpy looks for it."""

    vectors: np.ndarray = slot("obsm", "X_{key}")
    distances: Any = transient()
    connectivities: Any = transient()

    @classmethod
    def early_slots(cls, key: str) -> list[str]:
        """Add the graphs, so that a clash shows before the search."""
        return list(cls(key=key, vectors=np.empty(0)).slots())

    @property
    def selection(self) -> Selection:
        """The data, as it was given before `use_rep` was set for UMAP."""
        return Selection.of({**self.params, "use_rep": self.params.get("trajectory_use_rep")})

    @property
    def _prefix(self) -> str:
        return "" if self.key == self.default_key else "{key}_"

    def slots(self) -> dict[str, Any]:
        """Return the vectors and the two graphs, which under the default key have no prefix."""
        graphs = {"distances": self.distances, "connectivities": self.connectivities}
        return super().slots() | {f"obsp/{self._prefix}{name}": g for name, g in graphs.items()}

    def entry(self) -> dict[str, Any]:
        """Name the graphs, for scanpy."""
        prefix = self._prefix.replace(KEY, self.key)
        return super().entry() | {f"{n}_key": prefix + n for n in ("distances", "connectivities")}


@dataclass(frozen=True, kw_only=True)
class Similarity(Result, tool="similar"):
    """Every gene's distance to one profile."""

    distance: np.ndarray = slot("obs", "{key}_distance")
    rank: np.ndarray = slot("obs", "{key}_rank")


@dataclass(frozen=True, kw_only=True)
class OnAxis(Result):
    """A result with a time axis of its own."""

    times: np.ndarray
    bounds: np.ndarray
    conditions: Any
    unit: str
    stages: Any = None

    @property
    def axis(self) -> TimeAxis:
        """That axis."""
        return recorded_axis(vars(self))


@dataclass(frozen=True, kw_only=True)
class Splines(OnAxis, tool="smooth", key="spline"):
    """Smoothing splines and their derivatives, on an even grid."""

    values: np.ndarray = slot("obsm")
    derivatives: np.ndarray = slot("obsm", KEY + DERIVATIVE)
    lam: Any
    df: Any

    @classmethod
    def of(cls, curves: Curves, n_obs: int) -> Self:
        """Lay fitted curves out over all rows."""
        values, derivatives = (
            at_rows(one.values.view(), one.rows, n_obs)
            for one in (curves.values, curves.derivatives)
        )
        values.flags.writeable = derivatives.flags.writeable = True  # nothing else holds them
        assert curves.values.axis is not None
        smoothness: dict[str, Any] = {
            "lam": curves.lam.squeeze()[()],
            "df": curves.df.squeeze()[()],
        }
        return cls(
            values=values, derivatives=derivatives, **smoothness, **axis_entries(curves.values.axis)
        )


@dataclass(frozen=True, kw_only=True)
class SmoothingScan(OnAxis, tool="smoothing_scan"):
    """The PCA of spline derivatives at several smoothnesses."""

    df: np.ndarray
    gcv: np.ndarray
    variance_ratio: np.ndarray
    eigenvectors: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ChoiceOfK(Result, tool="choose_k"):
    """Criteria for the number of clusters."""

    scores: pd.DataFrame
    best_k: Mapping[str, float]
    sampled: bool
    n_rows: int


@dataclass(frozen=True, kw_only=True)
class TightSweep(Result, tool="tight_sweep"):
    """Tight clustering from several starts."""

    scores: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Dynamic(Result, tool="dynamic"):
    """The test of change over time."""

    passed: np.ndarray = slot("obs")
    statistic: np.ndarray = slot("obs", "{key}_statistic")
    pvalue: np.ndarray = slot("obs", "{key}_pvalue")
    fdr: np.ndarray = slot("obs", "{key}_fdr")
    amplitude: np.ndarray = slot("obs", "{key}_amplitude")
    test: str
    blocked: bool
    prior_df: float
    #: What it found of the noise: a factor on each sample's weight; the correlation of neighbours.
    sample_weights: pd.DataFrame | None = None
    correlation: float | None = None
    #: The names of the genes that were tested, which `enrich` needs once the others are gone.
    tested: pd.DataFrame | None = None


@dataclass(frozen=True, kw_only=True)
class Enrichment(Result, tool="enrich"):
    """Gene sets that are over-represented in clusters."""

    table: pd.DataFrame
    n_background: int

    @property
    def selection(self) -> None:
        """It reads labels alone."""
        return None

    @property
    def label_inputs(self) -> list[str]:
        """The clusters that were tested."""
        return [self.params["key"]]


@dataclass(frozen=True, kw_only=True)
class CellScores(Result, tool="score_cells"):
    """Each gene cluster's score, in the AnnData of the cells."""

    by_cluster: Mapping[str, np.ndarray] = transient()

    @property
    def selection(self) -> None:
        """Its clusters are in another AnnData."""
        return None

    def slots(self) -> dict[str, Any]:
        """Return a column for each cluster. h5ad takes a slash for a path."""
        return {f"obs/{KEY}_{name.replace('/', '_')}": x for name, x in self.by_cluster.items()}
