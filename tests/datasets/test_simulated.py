import numpy as np
import pandas as pd
import pytest
from helpers import same_partition

import tempoclust as tc


def test_toy_separates_shape_from_level():
    adata = tc.datasets.toy()
    for metric, truth in [("slope", "true_shape"), ("frechet", "true_level")]:
        tc.tl.pam(adata, 3, metric=metric, key_added=metric)
        assert same_partition(adata.obs[metric], adata.obs[truth])
    tc.tl.combine(adata, ["slope", "frechet"])
    assert adata.obs["combined"].nunique() == 9


def test_layouts_hold_the_same_values():
    options = {"times": [0, 0.5, 3, 12], "n_replicates": 2, "n_conditions": 2, "missing": 0.1}
    a, b = (tc.datasets.simulate(50, layout=x, **options) for x in ("by_time", "by_sample"))
    pd.testing.assert_frame_equal(tc.get.trajectories(a), tc.get.trajectories(b))


def test_simulation_has_the_stated_properties():
    adata = tc.datasets.simulate(4000, n_replicates=2, noise=0.4, scattered=0.25, missing=0.1)
    assert (adata.obs["true_cluster"] == "scattered").sum() == 1000
    assert np.isnan(adata.X).mean() == pytest.approx(0.1, abs=0.01)
    assert np.nanstd(adata.X[:, :12] - adata.X[:, 12:]) == pytest.approx(0.4 * 2**0.5, rel=0.03)


@pytest.mark.parametrize("options", [{"times": 1}, {"n_genes": 3}, {"missing": 1}, {"noise": -1}])
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tc.datasets.simulate(**options)
