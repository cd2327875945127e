import numpy as np
import pandas as pd
import pytest
from helpers import by_time, same_partition, walks

import tempoclust as tc


def test_many_clusters_stay_distinct():
    adata = by_time(walks(400, 3))
    adata.obs["a"], adata.obs["b"] = np.divmod(np.arange(400) % 169, 13)
    tc.tl.combine(adata, ["a", "b"])
    assert same_partition(adata.obs["combined"], np.arange(400) % 169)
    assert adata.obs["combined_name"].iloc[27] == "a 2, b 1"


def test_passes_on_scattered_and_missing():
    adata = by_time([[1, 0], [0, 1], [0, 0], [0, 0], [0, 0]])
    adata.obs["a"] = pd.Categorical(["0", "1", "scattered", "scattered", "0"])
    adata.obs["b"] = pd.Categorical(["x", "x", "x", None, None])
    tc.tl.combine(adata, ["a", "b"])
    assert list(adata.obs["combined"][:3]) == ["0", "1", "scattered"]
    assert adata.obs["combined"][3:].isna().all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [("a", "two or more"), (["a", "absent"], "no obs"), (["a", "score"], "measurements")],
)
def test_bad_keys(keys, message):
    adata = by_time(walks(3, 3))
    adata.obs["a"], adata.obs["score"] = [0, 1, 1], [0.5, 0.2, 0.1]
    with pytest.raises(ValueError, match=message):
        tc.tl.combine(adata, keys)
