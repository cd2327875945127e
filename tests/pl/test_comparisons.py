import numpy as np
import pandas as pd
import pytest
from helpers import by_time

import tempoclust as tc


def test_crosstab_equals_pandas():
    adata = tc.datasets.toy()
    ax = tc.pl.crosstab(adata, ["true_shape", "true_level"], show=False)
    expected = pd.crosstab(adata.obs["true_shape"], adata.obs["true_level"])
    np.testing.assert_array_equal(ax.collections[0].get_array(), expected)
    assert [label.get_text() for label in ax.get_xticklabels()] == list(expected.columns)


def test_coupling_joins_the_peaks():
    adata = by_time([[0, 9, 0, 0], [0, 0, 9, 0]], [0, 10, 20, 30])
    ax = tc.pl.coupling(adata, ["g0", "g1"], show=False)
    assert [[10, 9], [20, 9]] in [link.tolist() for link in ax.collections[0].get_segments()]
    assert ax.get_title() == "Fréchet distance 1"
    with pytest.raises(ValueError, match="couples no time points"):
        tc.pl.coupling(adata, ["g0", "g1"], metric="slope")
    with pytest.raises(ValueError, match="two different obs names"):
        tc.pl.coupling(adata, ["g0", "absent"])
