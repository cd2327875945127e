import anndata as ad
import naive
import numpy as np
import pandas as pd
import pytest
from helpers import by_time, real_file, real_table, same_partition, walks
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import tempoclust as tc

LIKE_TSCR = {
    "slope": {"metric": "slope"},
    "frechet_time_scale_1": {"metric": "frechet", "metric_kwds": {"time_scale": 1}},
}


def medoids(adata, key="pam"):
    return sorted(adata.obs_names.get_indexer(adata.uns[key]["medoids"]))


@pytest.mark.parametrize("k", range(2, 7))
@pytest.mark.parametrize("name", LIKE_TSCR)
def test_equals_r(reference, name, k):
    adata, expected = (
        by_time(reference["values"], reference["time"]),
        reference["pam"][name][str(k)],
    )
    tc.tl.pam(adata, k, **LIKE_TSCR[name])
    tc.tl.distance(adata, key_added="d", **LIKE_TSCR[name])
    tc.tl.pam(adata, k, distances="d", key_added="stored")
    for key in ("pam", "stored"):
        assert same_partition(adata.obs[key], expected["labels"])
        assert medoids(adata, key) == sorted(expected["medoids"])
        assert adata.uns[key]["mean_distance"] == pytest.approx(expected["mean_distance"], abs=1e-9)
        assert not adata.uns[key]["sampled"]


def test_combined_equals_r(reference):
    adata = by_time(reference["values"], reference["time"])
    for name, options in LIKE_TSCR.items():
        tc.tl.pam(adata, 3, key_added=name, **options)
    tc.tl.combine(adata, list(LIKE_TSCR))
    assert same_partition(adata.obs["combined"], reference["combined_k3"])


def test_tscr_example():
    adata = ad.AnnData(pd.read_csv(real_file("tidy/tscr_example.csv"), index_col=0).rename(str))
    expected = pd.read_csv(real_file("tidy/tscr_example.labels.csv"), index_col=0)
    for metric in ("slope", "frechet"):
        tc.tl.pam(adata, 3, metric=metric, key_added=metric)
    tc.tl.combine(adata, ["slope", "frechet"])
    for key in expected:
        assert same_partition(adata.obs[key], expected[key])


@pytest.mark.parametrize("metric", ["slope", "frechet", "dtw"])
def test_fly_life_cycle(metric):
    adata = real_table("arbeitman2002_drosophila")
    tc.tl.pam(adata, 6, metric=metric)
    assert adata.obs["pam"].count() == 4028
    assert len(tc.pl.trajectories(adata, "pam", panels=True, show=False)) == 6


@pytest.mark.parametrize("seed", range(24))
def test_equals_naive_pam_with_weights_and_ties(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(5, size=(30, 3)) if seed % 2 else walks(30, 3, seed)
    weights = rng.integers(1, 9, 30) if seed % 3 else np.ones(30)
    adata, k = by_time(values), 1 + seed % 7
    tc.tl.pam(adata, k, metric="manhattan", weights=weights)
    distances = cdist(values, values, "cityblock")
    assert medoids(adata) == naive.pam(distances, k, weights)
    own = adata.obs_names.get_indexer(adata.uns["pam"]["medoids"])[adata.obs["pam"].cat.codes]
    np.testing.assert_allclose(distances[range(30), own], distances[medoids(adata)].min(axis=0))


def test_a_weight_is_a_repeated_row():
    values, counts = walks(25, 5), np.random.default_rng(0).integers(1, 6, 25)
    weighted, repeated = by_time(values), by_time(values.repeat(counts, axis=0))
    tc.tl.pam(weighted, 4, weights=counts)
    tc.tl.pam(repeated, 4)
    assert same_partition(weighted.obs["pam"].repeat(counts), repeated.obs["pam"])


def test_an_outlier_does_not_drown_the_sums():
    values = walks(40, 3)
    values[7] *= 1e12
    adata = by_time(values)
    tc.tl.pam(adata, 4, metric="euclidean")
    assert medoids(adata) == naive.pam(cdist(values, values), 4, np.ones(40))


def test_clusters_are_numbered_by_their_peak():
    adata = by_time(np.eye(4)[[2, 0, 3, 1, 0, 2]] * 5 + walks(6, 4) / 10)
    tc.tl.pam(adata, 4)
    assert list(adata.obs["pam"]) == ["2", "0", "3", "1", "0", "2"]
    assert list(adata.obs["pam"][adata.uns["pam"]["medoids"]]) == ["0", "1", "2", "3"]


def test_without_time_clusters_are_numbered_by_size():
    adata = by_time([[0, 0], [9, 9], [9, 8], [8, 9], [30, 30], [30, 31]])
    tc.tl.pam(adata, 3, use_rep="X")
    assert list(adata.obs["pam"]) == ["2", "0", "0", "0", "1", "1"]


@pytest.mark.parametrize("metric", ["slope", "frechet", "dtw"])
def test_samples_beyond_the_limit(metric, log):
    adata = tc.datasets.simulate(1500, level_sd=0)
    tc.tl.pam(adata, 5, metric=metric, key_added="exact")
    tc.settings.max_memory = 8 * 200**2
    for n_jobs in (1, 3):
        tc.tl.pam(adata, 5, metric=metric, n_jobs=n_jobs, key_added=f"jobs{n_jobs}")
    found, exact = adata.uns["jobs1"], adata.uns["exact"]
    assert (found["sampled"], found["sample_size"]) == (True, 200)
    assert any("sampled" in line for line in log)
    assert found["mean_distance"] < 1.03 * exact["mean_distance"]
    assert adjusted_rand_score(adata.obs["exact"], adata.obs["jobs1"]) > 0.98
    assert list(adata.obs["jobs1"]) == list(adata.obs["jobs3"])


def test_sampling_finds_a_rare_group():
    values = walks(5000, 4) / 10
    values[:4] += [0, 500, 0, 500]
    adata, tc.settings.max_memory = by_time(values), 8 * 60**2
    tc.tl.pam(adata, 2)
    assert same_partition(adata.obs["pam"], np.arange(5000) < 4)


def test_a_stored_matrix_with_rows_left_out():
    adata, mask = by_time(walks(50, 5)), np.arange(50) % 4 > 0
    tc.tl.distance(adata, "dtw", mask_obs=mask)
    tc.tl.pam(adata, 3, distances="dtw_distances")
    tc.tl.pam(adata, 3, metric="dtw", mask_obs=mask, key_added="direct")
    assert adata.obs["pam"].equals(adata.obs["direct"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distances": "absent"}, "tl.distance"),
        ({"distances": "similarity"}, "no distance matrix"),
        ({"distances": "distances"}, "sparse graph"),
        ({"distances": "slope_distances", "metric": "dtw"}, "no effect"),
        ({"distances": "slope_distances", "standardize": True}, "no effect"),
        ({"distances": "slope_distances", "senators": "senators"}, "not both"),
        ({"senators": "senators"}, "Run tc.tl.senators"),
        ({"weights": -np.ones(20)}, "negative"),
        ({"weights": np.ones(3)}, "each of the 20 rows"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_bad_arguments(options, message):
    adata = by_time(walks(20, 4))
    tc.tl.distance(adata)
    tc.tl.neighbors(adata)
    adata.obsp["similarity"] = np.corrcoef(adata.X)
    with pytest.raises(ValueError, match=message):
        tc.tl.pam(adata, 2, **options)
