"""Principal components of a tall matrix."""

import numpy as np


def principal_axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of variance of each component, and the components as rows."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    centred /= np.abs(centred).max() or 1
    variances, axes = np.linalg.eigh(centred.T @ centred)
    variances, axes = np.maximum(variances[::-1], 0), axes.T[::-1]
    # An axis has no sign of its own. This one does not flip with rounding, or between like fits.
    leaning = axes @ np.linspace(2, 1, len(axes)) ** 2
    return variances / (variances.sum() or 1), axes * np.where(leaning < 0, -1, 1)[:, None]
