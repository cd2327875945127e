import numpy as np
import pytest
from helpers import by_time, planted, walks
from scipy.stats import zscore
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import tempoclust as tc


@pytest.mark.parametrize("method", ["kmeans", "pam", "hierarchical"])
@pytest.mark.parametrize("k", [3, 4, 6])
def test_finds_the_planted_k_at_random_levels(method, k):
    adata = planted(k, k, size=20, n_scattered=0, level_sd=3)
    tc.tl.choose_k(adata, method=method)
    assert set(adata.uns["choose_k"]["best_k"].values()) == {k}


def test_equals_scikit_learn_and_hartigans_formula():
    adata = by_time(walks(120, 6))
    tc.tl.choose_k(adata, [2, 3, 4], method="hierarchical")
    scores, z = adata.uns["choose_k"]["scores"], zscore(adata.X, axis=1)
    within = {}
    for k in range(2, 6):
        labels = tc.tl.hierarchical(adata, k, copy=True).obs["hierarchical"].to_numpy()
        within[k] = sum(z[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels))
        if k < 5:
            assert scores["calinski_harabasz"][k] == pytest.approx(
                calinski_harabasz_score(z, labels)
            )
            assert scores["silhouette"][k] == pytest.approx(silhouette_score(z, labels))
    expected = [(within[k] / within[k + 1] - 1) * (120 - k - 1) for k in (2, 3, 4)]
    np.testing.assert_allclose(scores["hartigan"], expected)


@pytest.mark.parametrize("metric", ["dtw", "lagged", "wasserstein", "correlation"])
def test_the_silhouette_is_in_the_metric_asked_for(metric):
    adata = by_time(walks(70, 8))
    tc.tl.choose_k(adata, [3], method="pam", metric=metric, n_references=2)
    tc.tl.pam(adata, 3, metric=metric)
    tc.tl.distance(adata, metric, key_added="d")
    expected = silhouette_score(adata.obsp["d"], adata.obs["pam"], metric="precomputed")
    assert adata.uns["choose_k"]["scores"]["silhouette"][3] == pytest.approx(expected)


def test_noise_has_one_cluster_and_unmet_rules_give_nan():
    adata = by_time(np.random.default_rng(0).normal(size=(3000, 8)))
    tc.tl.choose_k(adata, range(1, 5), max_rows=2000)
    result = adata.uns["choose_k"]
    assert (result["best_k"]["gap"], result["best_k"]["prediction_strength"]) == (1, 1)
    assert np.isnan(result["best_k"]["hartigan"])
    assert (result["sampled"], result["n_rows"]) == (True, 2000)


@pytest.mark.parametrize("method", ["kmeans", "pam", "hierarchical"])
def test_as_many_clusters_as_distinct_rows(method):
    adata = by_time(walks(3, 5).repeat(4, axis=0))
    tc.tl.choose_k(adata, range(1, 13), method=method)
    best = adata.uns["choose_k"]["best_k"]
    assert best["silhouette"] == best["calinski_harabasz"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": []}, "empty"),
        ({"n_clusters": range(2, 99)}, "more than the 20"),
        ({"method": "som"}, "Unknown method"),
        ({"method": "kmeans", "linkage": "single"}, "no effect"),
        ({"method": "kmeans", "metric": "wasserstein"}, "PAM"),
        ({"criteria": ["elbow"]}, "criteria"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        tc.tl.choose_k(by_time(walks(20, 5)), **options)
