import numpy as np
import pytest
from helpers import by_time, planted, same_partition, walks
from scipy.cluster import hierarchy
from scipy.stats import zscore
from sklearn import cluster

import tempoclust as tc
from tempoclust._cluster.kmeans import KMeans
from tempoclust._parallel import Workers


@pytest.mark.parametrize("k", [2, 7, 40])
def test_from_wards_start_it_equals_scikit_learn(k):
    adata = by_time(walks(900, 6))
    tc.tl.kmeans(adata, k, init="ward")
    z = zscore(adata.X, axis=1)
    ward = hierarchy.fcluster(hierarchy.ward(z), k, "maxclust")
    start = np.array([z[ward == c].mean(axis=0) for c in range(1, k + 1)])
    expected = cluster.KMeans(k, init=start, n_init=1, tol=0).fit(z)
    assert same_partition(adata.obs["kmeans"], expected.labels_)
    assert adata.uns["kmeans"]["inertia"] == pytest.approx(expected.inertia_)


def test_single_starts_are_as_good_as_scikit_learns():
    points = planted(0, size=20, n_scattered=100).X
    with Workers(1) as workers:
        means = KMeans(points, workers)
        ours = [means.best(8, 1, np.random.default_rng(i)).inertia for i in range(60)]
    theirs = [cluster.KMeans(8, n_init=1, random_state=i).fit(points).inertia_ for i in range(60)]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.01)


@pytest.mark.parametrize("metric", ["euclidean", "slope", "correlation"])
def test_finds_shapes_at_any_level(metric):
    adata = tc.datasets.simulate(300, noise=0.2)
    tc.tl.kmeans(adata, 5, metric=metric)
    assert same_partition(adata.obs["kmeans"], adata.obs["true_cluster"])


def test_empty_clusters_are_refilled():
    points = walks(100, 3)
    with Workers(1) as workers:
        found = KMeans(points, workers).fit(np.full((6, 3), 1e3), to_the_end=True)
    means = np.array([points[found.labels == c].mean(axis=0) for c in range(6)])
    assert list(found.labels) == list(np.square(points[:, None] - means).sum(axis=2).argmin(axis=1))


def test_a_large_offset_loses_no_digits():
    near, far = by_time(walks(200, 4)), by_time(walks(200, 4) + 1e9)
    for adata in (near, far):
        tc.tl.kmeans(adata, 4, standardize=False)
    assert near.obs["kmeans"].equals(far.obs["kmeans"])


@pytest.mark.parametrize(
    "options", [{"init": "random"}, {"n_init": 0}, {"n_init": 5, "init": "ward"}, {"max_iter": 0}]
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tc.tl.kmeans(by_time(walks(9, 4)), 2, **options)
