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


def sample_components(logs: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return samples × 2 scores on the components of those `used`, and their shares of variance.

    They are of the stronger half of genes × samples, whose rows are in the order of their level.
    """
    strong = logs[len(logs) // 2 :] if len(logs) > 200 else logs
    strong = strong[~np.isnan(strong[:, used]).all(axis=1)]
    centred = np.nan_to_num(strong - np.nanmean(strong[:, used], axis=1, keepdims=True))
    genes, sizes, _ = np.linalg.svd(centred[:, used], full_matrices=False)
    scores, shares = np.zeros((logs.shape[1], 2)), np.zeros(2)
    scores[:, : len(sizes)] = centred.T @ genes[:, :2]
    shares[: len(sizes)] = np.square(sizes[:2]) / (np.square(sizes).sum() or 1)
    # Time runs from the left.
    return scores * np.where(scores[used][0] > 0, -1, 1), shares
