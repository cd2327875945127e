"""What the clusterers of the table are told, beside the data and k."""

from dataclasses import dataclass
from typing import Any

#: In a resample, more rows than this would not move the centres, and are only assigned.
MOST_FITTED = 20_000


@dataclass(frozen=True)
class Options:
    """Each clusterer reads those that apply to it."""

    linkage: str | None = None
    #: λ of penalised k-means; None to estimate it.
    lam: float | None = None
    n_init: int = 1
    #: See `KMeans`.
    seeding_effort: int = 1
    #: A scikit-learn clusterer.
    estimator: Any = None
