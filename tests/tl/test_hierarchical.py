import numpy as np
import pytest
from helpers import by_time, same_partition, walks
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.stats import zscore

import tempoclust as tc
from tempoclust._cluster.trees.ward import ward
from tempoclust._runtime.parallel import Workers


@pytest.mark.parametrize(("n", "n_times"), [(2, 7), (50, 7), (1500, 7), (3000, 3), (2000, 60)])
def test_ward_equals_scipy_without_a_matrix(n, n_times):
    adata, tc.settings.max_memory = by_time(walks(n, n_times)), "1MB"
    tc.tl.hierarchical(adata, 2)
    expected = hierarchy.ward(zscore(adata.X, axis=1))
    np.testing.assert_allclose(adata.uns["hierarchical"]["linkage"], expected)
    assert same_partition(adata.obs["hierarchical"], hierarchy.fcluster(expected, 2, "maxclust"))


@pytest.mark.parametrize("metric", ["dtw", "lagged", "wasserstein", "manhattan"])
@pytest.mark.parametrize("linkage", ["average", "complete", "single"])
def test_other_linkages_equal_scipy(linkage, metric):
    adata = by_time(walks(150, 8))
    tc.tl.hierarchical(adata, 5, linkage=linkage, metric=metric, standardize=False)
    tc.tl.distance(adata, metric, key_added="d")
    expected = hierarchy.linkage(squareform(adata.obsp["d"]), linkage)
    np.testing.assert_array_equal(adata.uns["hierarchical"]["linkage"], expected)
    assert same_partition(adata.obs["hierarchical"], hierarchy.fcluster(expected, 5, "maxclust"))


@pytest.mark.parametrize(
    "points",
    [
        np.random.default_rng(0).integers(4, size=(300, 3)),
        np.indices((9, 9)).reshape(2, -1).T,
        np.eye(20),
        1.3 ** np.arange(60)[:, None],
        np.zeros((9, 2)),
    ],
    ids=["duplicates", "lattice", "equidistant", "chain", "all equal"],
)
def test_with_ties_every_merge_is_a_cheapest_one(points):
    with Workers(2) as workers:
        merges = ward(points.astype(float), workers)
    assert hierarchy.is_valid_linkage(merges)
    clusters = {i: [i] for i in range(len(points))}
    for node, (a, b, height, size) in enumerate(merges, len(points)):
        names, sizes = list(clusters), np.array([len(rows) for rows in clusters.values()])
        means = np.array([points[rows].mean(axis=0) for rows in clusters.values()])
        costs = np.square(means[:, None] - means).sum(axis=2) * 2 / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        assert costs[names.index(a), names.index(b)] == pytest.approx(costs.min())
        clusters[node] = clusters.pop(a) + clusters.pop(b)
        assert (height**2, size) == pytest.approx((costs.min(), len(clusters[node])))


def test_refusals():
    adata = by_time(walks(400, 5))
    with pytest.raises(ValueError, match="not 'dtw'"):
        tc.tl.hierarchical(adata, 2, linkage="ward", metric="dtw")
    with pytest.raises(ValueError, match="Unknown linkage"):
        tc.tl.hierarchical(adata, 2, linkage="median")
    tc.settings.max_memory = "1MB"
    with pytest.raises(ValueError, match="linkage='ward'"):
        tc.tl.hierarchical(adata, 2, linkage="average")
