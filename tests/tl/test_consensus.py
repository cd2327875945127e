import os
from pathlib import Path

import anndata as ad
import joblib
import naive
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from helpers import assert_same, by_time, contents, planted, reloaded, same_partition, walks
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import tempoclust as tc


def groups(seed, k, size=40, noise=0.45):
    return planted(seed, k, size=size, n_scattered=0, noise=noise, level_sd=3)


@pytest.mark.parametrize(
    ("n_resamples", "fraction", "linkage"),
    [(30, 0.8, "average"), (4, 0.4, "complete"), (300, 0.95, "average"), (30, 0.7, "ward")],
)
def test_every_statistic_equals_the_dense_version(n_resamples, fraction, linkage, tmp_path):
    adata, ks, n = by_time(walks(290, 6)), [2, 3, 7], 290
    options = {"n_resamples": n_resamples, "fraction": fraction, "final_linkage": linkage}
    tc.tl.consensus(adata, ks, n_references=0, pac_bounds=(0.2, 0.75), store_matrix=True, **options)
    adata = reloaded(adata, tmp_path)
    result, before = adata.uns["consensus"], None
    for i, (k, labels) in enumerate(
        zip(ks, np.split(adata.obsm["consensus_resamples"].T, 3), strict=True)
    ):
        assert ((labels != 255).sum(axis=1) == round(fraction * n)).all()
        m, scores = naive.consensus(labels), result["scores"].loc[k]
        np.testing.assert_array_equal(tc.get.consensus_matrix(adata, k), m)
        pairs, tree = squareform(m, checks=False), hierarchy.linkage(squareform(1 - m), linkage)
        np.testing.assert_allclose(result["linkages"][i][:, 2], tree[:, 2], atol=1e-12)
        codes = adata.obs[f"consensus_{k}"].cat.codes.to_numpy()
        assert (
            same_partition(codes, hierarchy.cut_tree(tree, k)[:, 0])
            or tree[-k, 2] == tree[1 - k, 2]
        )

        np.testing.assert_allclose(
            result["cdf"][i], [(pairs <= x / 100).mean() for x in range(101)]
        )
        steps = np.unique(np.r_[0, pairs, 1])
        area = np.diff(steps) @ [(pairs <= x).mean() for x in steps[:-1]]
        change, before = area if before is None else area / before - 1, area
        pac = ((pairs > 0.2) & (pairs <= 0.75)).mean()
        assert list(scores[["area", "delta_area", "pac"]]) == pytest.approx([area, change, pac])

        own = np.eye(k, dtype=bool)[codes]
        items = np.ma.masked_invalid(
            (m - np.eye(n)) @ own / np.where(own.sum(axis=0) - own, own.sum(axis=0) - own, np.nan)
        )
        np.testing.assert_allclose(adata.obsm[f"consensus_items_{k}"], items.filled(np.nan))
        within = [squareform(m[np.ix_(c, c)], checks=False).mean() for c in own.T]
        np.testing.assert_allclose(result["clusters"].query(f"k == {k}")["consensus"], within)
        assert list(scores[["intra", "inter"]]) == pytest.approx(
            [np.mean(within), items[~own].mean()]
        )
    np.testing.assert_array_equal(adata.obsp["consensus_matrix"], tc.get.consensus_matrix(adata))
    np.testing.assert_array_equal(tc.get.consensus_matrix(adata[::3], 7), m[::3, ::3])


def test_ambiguity_is_the_chance_of_parting():
    adata = by_time(walks(40, 5))
    tc.tl.consensus(adata, [3], n_resamples=8, n_references=0)
    parted = met = 0
    for r, a in enumerate(labels := adata.obsm["consensus_resamples"].T):
        for b in np.delete(labels, r, axis=0):
            both = (a != 255) & (b != 255)
            first, second = (squareform(x[both, None] == x[both], checks=False) for x in (a, b))
            parted, met = parted + (first & ~second).sum(), met + first.sum()
    assert adata.uns["consensus"]["scores"]["ambiguity"][3] == pytest.approx(parted / met)


@pytest.mark.parametrize("method", ["kmeans", "pam", "hierarchical"])
def test_the_worked_example(method):
    truth = np.repeat([0, 10, 20], [40, 20, 40])
    adata = ad.AnnData(np.random.default_rng(0).normal(truth[:, None], 0.02, (100, 500)))
    tc.tl.consensus(adata, [3, 4, 5], n_resamples=50, use_rep="X", method=method)
    assert adata.uns["consensus"]["best_k"] == 3
    assert same_partition(adata.obs["consensus"], truth)


def best_k(adata, **options):
    return tc.tl.consensus(adata, copy=True, **options).uns["consensus"]["best_k"]


def test_finds_the_planted_k():
    assert sum(best_k(groups(seed, 3 + seed % 5)) == 3 + seed % 5 for seed in range(30)) >= 27
    assert sum(best_k(groups(seed, 2)) == 2 for seed in range(5)) >= 4
    assert best_k(groups(0, 5), n_references=0) == 5


@pytest.mark.parametrize("rho", [0, 0.7])
def test_noise_has_one_cluster(rho):
    mixing = np.linalg.cholesky(rho ** abs(np.subtract.outer(range(12), range(12)))).T
    draws = (np.random.default_rng(seed).normal(size=(200, 12)) @ mixing for seed in range(10))
    results = [tc.tl.consensus(by_time(values), copy=True) for values in draws]
    assert sum(set(adata.obs["consensus"]) == {"0"} for adata in results) >= 9


def test_the_edge_of_the_range_is_reported(log):
    assert best_k(groups(0, 4), n_clusters=range(2, 5)) == 4
    assert "edge" in log[-1]


def test_colours_follow_the_clusters():
    adata = groups(1, 4, noise=0.2)
    tc.tl.consensus(adata, [4, 5], n_references=0)
    a, b = (
        np.array(adata.uns[f"consensus_{k}_colors"])[adata.obs[f"consensus_{k}"].cat.codes]
        for k in (4, 5)
    )
    assert (a == b).mean() > 0.85
    assert len(set(b)) == 5


@pytest.mark.parametrize(
    "options",
    [
        {"method": "pam", "metric": "dtw", "standardize": True},
        {"metric": "lagged"},
        {"linkage": "complete", "metric": "correlation"},
        {"method": GaussianMixture(covariance_type="spherical")},
        {
            "method": AgglomerativeClustering(metric="precomputed", linkage="average"),
            "metric": "manhattan",
        },
        {"feature_fraction": 0.7, "metric": "slope"},
        {"replicate_fraction": 0.6, "fraction": 1},
    ],
)
def test_clusterers_and_kinds_of_resampling(options):
    adata = tc.datasets.simulate(60, n_clusters=3, n_replicates=3, n_conditions=2, missing=0.05)
    tc.tl.consensus(adata, [2, 3, 4], n_resamples=12, n_references=5, **options)
    assert same_partition(adata.obs["consensus_3"], adata.obs["true_cluster"])


@pytest.mark.parametrize("option", ["feature_fraction", "replicate_fraction"])
def test_each_kind_of_resampling_perturbs(option):
    adata = tc.datasets.simulate(80, n_replicates=3, noise=2)
    fixed = {"method": "pam", "fraction": 1, "n_resamples": 8, "n_references": 0, "copy": True}
    assert tc.tl.consensus(adata, [4], **fixed).uns["consensus"]["scores"]["pac"][4] == 0
    assert (
        tc.tl.consensus(adata, [4], **fixed, **{option: 0.6}).uns["consensus"]["scores"]["pac"][4]
        > 0.1
    )


def test_a_sample_of_leaves_stands_for_all():
    adata = groups(2, 4, size=300, noise=0.6)
    tc.tl.consensus(adata, [3, 4, 5], n_references=0, key_added="exact")
    tc.tl.consensus(adata, [3, 4, 5], n_references=0, max_leaves=300)
    found, exact = adata.uns["consensus"], adata.uns["exact"]
    assert (found["sampled"], found["n_leaves"], exact["sampled"]) == (True, 300, False)
    assert adjusted_rand_score(adata.obs["consensus_4"], adata.obs["exact_4"]) > 0.99
    np.testing.assert_allclose(found["scores"]["pac"], exact["scores"]["pac"], atol=0.03)
    np.testing.assert_allclose(
        adata.obsm["consensus_items_4"], adata.obsm["exact_items_4"], atol=0.03
    )


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_dask_cluster_gives_the_same_although_a_worker_dies(tmp_path):
    here, fuse = os.getpid(), str(tmp_path / "fuse")

    class Mortal(KMeans):
        def fit_predict(self, x):
            if os.getpid() != here and self.random_state % 7 == 0 and not Path(fuse).exists():
                Path(fuse).touch()
                os._exit(1)
            return super().fit_predict(x)

    adata, options = groups(0, 3), {"n_resamples": 24, "n_references": 5, "copy": True}
    methods = ["kmeans", "pam", Mortal(n_init=1)]
    expected = [tc.tl.consensus(adata, [2, 3], method=method, **options) for method in methods]
    where = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
        get_task_stream() as stream,
    ):
        for method, local in zip(methods, expected, strict=True):
            found = tc.tl.consensus(adata, [2, 3], method=method, **options)
            assert_same(contents(found), contents(local))
    assert Path(fuse).exists()
    assert len(stream.data) > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": [1]}, "2 or more"),
        ({"n_clusters": [17]}, "n_clusters=17"),
        ({"fraction": 80}, "fraction"),
        ({"pac_bounds": (0.9, 0.1)}, "pac_bounds"),
        ({"n_references": 2}, "at least 5"),
        ({"final_linkage": "median"}, "final_linkage"),
        ({"replicate_fraction": 0.5}, "needs replicates"),
        ({"method": object()}, "scikit-learn"),
        ({"method": KMeans(), "metric": "dtw"}, "vectors"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        tc.tl.consensus(by_time(walks(20, 5)), **options)


@pytest.mark.parametrize("n_distinct", [1, 3])
def test_duplicates(n_distinct):
    adata = by_time(walks(n_distinct, 5).repeat(12, axis=0))
    tc.tl.consensus(adata, [2, 3, 4], n_resamples=10)
    assert same_partition(adata.obs["consensus_4"], np.arange(n_distinct).repeat(12))


def test_a_rerun_leaves_nothing_of_the_last():
    adata, quick = groups(0, 3), {"n_resamples": 8, "n_references": 0}
    fresh = tc.tl.consensus(adata, [2, 3], copy=True, **quick)
    tc.tl.consensus(adata, [3, 4, 5], metric="slope", store_matrix=True, **quick)
    tc.tl.consensus(adata, [2, 3], **quick)
    assert_same(contents(adata), contents(fresh))
    tc.tl.kmeans(adata, 4, key_added="consensus_3")
    tc.tl.consensus(adata, [2], **quick)
    assert adata.obs["consensus_3"].nunique() == 4


@pytest.mark.parametrize("k", [1, 4])
def test_fitting_on_a_sample_of_each_resample(k, monkeypatch):
    monkeypatch.setattr("tempoclust._cluster.kmeans.MOST_FITTED", 300)
    adata = groups(0, k, size=600) if k > 1 else by_time(walks(2400, 12))
    tc.tl.consensus(adata, range(2, 7), n_resamples=30, max_leaves=600)
    assert adata.uns["consensus"]["best_k"] == k
    assert k == 1 or adjusted_rand_score(adata.obs["truth"], adata.obs["consensus"]) > 0.98
