import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import by_time, reloaded, walks
from scipy.cluster import hierarchy
from sklearn.decomposition import PCA

import tempoclust as tc


@pytest.fixture(params=[1, 2], ids=["one condition", "two"])
def adata(request, tmp_path):
    adata = tc.datasets.simulate(90, n_clusters=3, n_replicates=2, n_conditions=request.param)
    tc.tl.spline_clusters(adata, 3, df=5)
    tc.tl.smoothing_scan(adata, [3, 5])
    return reloaded(adata, tmp_path)


def test_fits_lie_over_the_observations(adata):
    ax = tc.pl.spline_fits(adata, ["gene7", "gene2"], df=[3, 5], show=False)[0]
    assert sorted(ax.lines[1].get_ydata()) == sorted(adata.X[6, :24])
    assert ax.lines[3].get_ydata()[-1] == pytest.approx(adata.obsm["spline_clusters_spline"][6, 19])


def test_scan(adata):
    axes, scan = tc.pl.smoothing_scan(adata, show=False), adata.uns["smoothing_scan"]
    assert axes[1].patches[0].get_height() == pytest.approx(100 * scan["variance_ratio"][1, 0])
    np.testing.assert_array_equal(axes[3].lines[2].get_ydata(), scan["eigenvectors"][1, 1, :20])


def test_curves_and_pca_after_subsetting(adata):
    adata = adata[adata.obs["spline_clusters"] != "0"]
    slopes = adata.obsm["spline_clusters_spline_derivative"]
    axes = tc.pl.spline_clusters(adata, show=False)
    expected = slopes[adata.obs["spline_clusters"] == "2", :20].mean(axis=0)
    np.testing.assert_allclose(axes[3].lines[0].get_ydata(), expected)
    genes, _ = tc.pl.spline_pca(adata, show=False)
    drawn, expected = genes.collections[0].get_offsets(), PCA(2).fit_transform(np.array(slopes))
    np.testing.assert_allclose(np.sort(abs(drawn), axis=0), np.sort(abs(expected), axis=0))
    tc.pl.dendrogram(adata, "spline_clusters", show=False).figure.canvas.draw()


def test_dendrogram_equals_scipys():
    adata = by_time(walks(30, 5))
    tc.tl.hierarchical(adata, 4)
    ax, merges = tc.pl.dendrogram(adata, show=False), adata.uns["hierarchical"]["linkage"]
    expected = hierarchy.dendrogram(merges, no_plot=True, labels=list(adata.obs_names))
    links = np.array(ax.collections[0].get_segments())
    assert sorted((10 * links[:, :, 0]).tolist()) == sorted(expected["icoord"])
    assert [label.get_text() for label in ax.get_xticklabels()] == expected["ivl"]
    assert (merges[:, 2] > ax.lines[0].get_ydata()[0]).sum() == 3


def test_choose_k_rings_the_choice(tmp_path):
    adata = tc.datasets.simulate(90, n_clusters=3)
    tc.tl.choose_k(adata, range(1, 6), criteria=["gap", "silhouette"])
    axes = tc.pl.choose_k(reloaded(adata, tmp_path), show=False)
    assert [ax.get_title() for ax in axes[1:]] == ["Gap: k = 3", "Silhouette: k = 3"]


@pytest.mark.parametrize("name", ["choose_k", "dendrogram", "smoothing_scan", "spline_pca"])
def test_plots_say_what_to_run_first(name):
    with pytest.raises(ValueError, match=r"tc\.tl\."):
        getattr(tc.pl, name)(by_time(walks(5, 5)))
    assert not plt.get_fignums()
