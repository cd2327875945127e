"""Any scikit-learn clusterer, as a clusterer of the table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._metrics import pairwise
from .._metrics.space import Space
from .._runtime.parallel import Workers
from .._runtime.threads import limit_to_one_thread
from .options import Options


def count_parameter(estimator: Any) -> str | None:
    """Return the parameter by which an estimator takes k, if it is one and has that."""
    parameters = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    return next((name for name in ("n_clusters", "n_components") if name in parameters), None)


def partitions(
    space: Space, ks: Sequence[int], options: Options, rng: np.random.Generator, workers: Workers
) -> list[np.ndarray]:
    """Fit a clone at each k, to the points or to their distances."""
    from sklearn.base import clone

    parameters, data, found = options.estimator.get_params(deep=False), space.points, []
    if parameters.get("metric") == "precomputed":
        data = pairwise.matrix_within_limit(space, workers, "Use method='kmeans'")
    for k in ks:
        changes = {str(count_parameter(options.estimator)): k}
        if "random_state" in parameters:
            changes["random_state"] = int(rng.integers(2**31))
        with limit_to_one_thread("openmp"):  # our threads run the fits side by side
            labels = clone(options.estimator).set_params(**changes).fit_predict(data)
        found.append(np.unique(labels, return_inverse=True)[1])
    return found
