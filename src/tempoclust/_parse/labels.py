"""Columns of labels as text, in an order that survives saving."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from natsort import natsorted

from .._arrays import compacted
from .._runtime.text import as_text


def has_text_categories(labels: pd.Categorical) -> bool:
    """Tell whether all categories are text already."""
    return labels.categories.inferred_type == "string"


def _uses_all(labels: pd.Categorical) -> bool:
    return bool(
        np.bincount(labels.codes + np.intp(1), minlength=len(labels.categories) + 1)[1:].all()
    )


def as_labels_in_order(values: pd.Series) -> pd.Categorical:
    """Return labels as text, in a categorical's own order, else as anndata's saving orders them."""
    ordered = isinstance(values.dtype, pd.CategoricalDtype)
    if ordered and has_text_categories(labels := values.array) and _uses_all(labels):
        return labels  # as setup left it
    codes, distinct = pd.factorize(values, sort=ordered)
    texts = [as_text(value) for value in distinct]
    place = {
        text: i for i, text in enumerate(dict.fromkeys(texts if ordered else natsorted(texts)))
    }
    return pd.Categorical.from_codes(np.array([*map(place.get, texts), -1])[codes], list(place))


def folded(labels: pd.Index) -> pd.Index:
    """Return labels without the differences that typing makes: case, width, a final point."""
    return labels.astype(str).str.normalize("NFKC").str.casefold().str.rstrip(".")


def joint_codes(parts: Sequence[pd.Categorical]) -> np.ndarray:
    """Return a code for each combination of labels that occurs, in order. None may be NaN."""
    codes = np.zeros(len(parts[0]), np.intp)
    for part in parts:
        # Renumbering at each step keeps the codes below n × categories, however many parts.
        codes = codes * len(part.categories) + part.codes
        is_dense = codes.max(initial=0) < 4 * len(codes)  # then counting beats hashing
        codes = compacted(codes) if is_dense else pd.factorize(codes, sort=True)[0]
    return codes
