from functools import partial

import naive
import numpy as np
import pytest
from helpers import by_time, planted, same_partition, walks
from scipy.cluster import hierarchy
from scipy.stats import zscore
from sklearn import cluster

import tempoclust as tc
from tempoclust._cluster.kmeans import KMeans
from tempoclust._runtime.parallel import Workers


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


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("dtw", {}),
        ("dtw", {"step": "symmetric1", "cost": "squared"}),
        ("frechet", {"time_scale": 0.1}),
    ],
)
def test_averages_along_couplings_keep_a_shifted_peak(metric, options):
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    pulses = np.eye(12)[rng.integers(3, 9, 60)] * np.array([-5, 3, 9])[truth, None]
    adata = by_time(rng.normal(pulses, 0.05))
    tc.tl.kmeans(adata, 3, metric=metric, metric_kwds=options)
    assert same_partition(adata.obs["kmeans"], truth)
    centres = adata.uns["kmeans"]["centres"]
    assert (centres.min(), centres.max()) == pytest.approx((-5, 9), abs=0.2)
    distance = partial(getattr(naive, metric), times=np.arange(12), **options)
    squares = np.array([[distance(centre, row) ** 2 for centre in centres] for row in adata.X])
    assert list(squares.argmin(axis=1)) == list(adata.obs["kmeans"].cat.codes)
    assert adata.uns["kmeans"]["inertia"] == pytest.approx(squares.min(axis=1).sum())


@pytest.mark.parametrize("metric", ["dtw", "frechet"])
def test_elastic_kmeans_with_conditions_threads_and_duplicates(metric):
    adata = tc.datasets.simulate(90, n_clusters=3, n_conditions=2, level_sd=0, times=6)
    a, b = (tc.tl.kmeans(adata, 3, metric=metric, n_jobs=n, copy=True) for n in (1, 3))
    assert same_partition(a.obs["kmeans"], adata.obs["true_cluster"])
    np.testing.assert_array_equal(a.uns["kmeans"]["centres"], b.uns["kmeans"]["centres"])
    with pytest.raises(ValueError, match="2 distinct"):
        tc.tl.kmeans(by_time(walks(2, 5).repeat(3, axis=0)), 3, metric=metric)
