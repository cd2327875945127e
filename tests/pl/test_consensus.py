import numpy as np
import pytest
from helpers import reloaded
from scipy.cluster import hierarchy

import tempoclust as tc


@pytest.fixture(scope="module")
def adata(tmp_path_factory):
    adata = tc.datasets.simulate(80, n_clusters=3, n_conditions=2, times=6, noise=0.7)
    tc.tl.consensus(adata, range(2, 6), mask_obs=np.arange(80) >= 5)
    return reloaded(adata, tmp_path_factory.mktemp("consensus"))


def test_heatmaps_are_in_the_order_of_the_tree(adata):
    order = 5 + hierarchy.leaves_list(adata.uns["consensus"]["linkages"][2])
    drawn = tc.pl.consensus_matrix(adata, 4, show=False).images[0].get_array()
    np.testing.assert_array_equal(drawn, tc.get.consensus_matrix(adata, 4)[np.ix_(order, order)])
    drawn = tc.pl.consensus_data(adata, 4, show=False).images[0].get_array()
    np.testing.assert_allclose(drawn.T, tc.get.trajectories(adata, standardize=True).iloc[order])


def test_the_overview_draws_the_stored_statistics(adata):
    *_, tracking, cdf, delta, pac, clusters = tc.pl.consensus(adata, show=False)
    result = adata.uns["consensus"]
    assert tracking.images[0].get_array().shape == (4, 75, 4)
    np.testing.assert_array_equal([line.get_ydata() for line in cdf.lines], result["cdf"])
    np.testing.assert_array_equal(delta.lines[0].get_ydata(), result["scores"]["delta_area"])
    np.testing.assert_array_equal(pac.lines[1].get_ydata(), result["scores"]["reference_pac"])
    heights = [bar.get_height() for bar in clusters.patches]
    np.testing.assert_array_equal(heights, result["clusters"]["consensus"])


def test_after_subsetting(adata):
    subset = adata[adata.obs["consensus"] == "1"]
    axes = tc.pl.consensus(subset, show=False)
    axes[0].figure.canvas.draw()
    assert len(axes[0].images[0].get_array()) == subset.n_obs
    with pytest.raises(ValueError, match=r"\[2, 3, 4, 5\]"):
        tc.pl.consensus_items(subset, 9)
