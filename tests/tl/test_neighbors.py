import numpy as np
import pytest
import scanpy as sc
from helpers import by_time, same_partition, walks
from sklearn.neighbors import kneighbors_graph

import tempoclust as tc

# umap-learn and scanpy warn of their own dependencies.
pytestmark = pytest.mark.filterwarnings("ignore:::umap", "ignore::ImportWarning")


def test_equals_scikit_learn():
    adata = by_time(walks(1500, 6))
    tc.tl.neighbors(adata, 10)
    expected = kneighbors_graph(np.diff(adata.X), 9, mode="distance")
    np.testing.assert_allclose(adata.obsp["distances"].toarray(), expected.toarray())


@pytest.mark.parametrize("metric", ["slope", "correlation", "manhattan"])
@pytest.mark.parametrize("digits", [0, 1, 12])
def test_many_short_rows_with_ties_equal_a_stable_sort(metric, digits):
    adata = by_time((3 * walks(5200, 4)).round(digits) + np.arange(4) / 8)
    tc.tl.neighbors(adata, 4, metric=metric, key_added="nn")
    tc.tl.distance(adata, metric, key_added="all")
    np.fill_diagonal(adata.obsp["all"], np.inf)
    expected = np.argsort(adata.obsp["all"][::7], kind="stable")[:, :3]
    graph = adata.obsp["nn_distances"][::7]
    np.testing.assert_array_equal(np.sort(graph.indices.reshape(-1, 3)), np.sort(expected))
    distances = np.take_along_axis(adata.obsp["all"][::7], graph.indices.reshape(-1, 3), axis=1)
    np.testing.assert_array_equal(graph.data, distances.ravel())


@pytest.mark.parametrize("metric", ["frechet", "dtw"])
def test_agrees_with_the_full_matrix(metric):
    adata = by_time(walks(300, 6))
    tc.tl.neighbors(adata, 5, metric=metric, key_added="nn")
    tc.tl.distance(adata, metric, key_added="all")
    found = np.sort(adata.obsp["nn_distances"].data.reshape(300, 4))
    np.testing.assert_array_equal(found, np.sort(adata.obsp["all"])[:, 1:5])


def test_weights_equal_scanpys():
    adata = by_time(walks(200, 6))
    ours = tc.tl.neighbors(adata, metric="euclidean", copy=True)
    sc.pp.neighbors(adata, use_rep="X")
    expected = adata.obsp["connectivities"].toarray()
    np.testing.assert_allclose(ours.obsp["connectivities"].toarray(), expected, atol=1e-4)


@pytest.mark.parametrize(("key", "layout"), [(None, "by_time"), ("shape", "by_sample")])
def test_leiden_and_umap_on_a_graph_in_pieces(key, layout):
    adata = tc.datasets.simulate(240, n_clusters=6, noise=0.02, level_sd=0, layout=layout)
    tc.tl.neighbors(adata, metric="dtw", key_added=key)
    chosen = {} if key is None else {"neighbors_key": key}
    sc.tl.leiden(adata, flavor="igraph", n_iterations=2, resolution=0.1, **chosen)
    sc.tl.umap(adata, maxiter=10, **chosen)
    assert same_partition(adata.obs["leiden"], adata.obs["true_cluster"])
    assert np.isfinite(adata.obsm["X_umap"]).all()


def test_duplicates_are_neighbours_but_no_row_its_own():
    adata = by_time(np.ones((6, 3)))
    tc.tl.neighbors(adata, 6)
    np.testing.assert_array_equal(adata.obsp["connectivities"].toarray(), 1 - np.eye(6))
    with pytest.raises(ValueError, match="n_neighbors=7"):
        tc.tl.neighbors(adata, 7)
