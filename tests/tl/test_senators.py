import naive
import numpy as np
import pytest
from helpers import by_time, same_partition, walks
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import tempoclust as tc


@pytest.mark.parametrize("seed", range(3))
def test_recovers_shapes_at_random_levels(seed):
    adata = tc.datasets.simulate(3000, times=8, noise=0.5, level_sd=5, random_state=seed)
    tc.tl.pam(adata, 5, key_added="exact")
    tc.tl.senators(adata)
    tc.tl.pam(adata, 5, senators="senators")
    truth = adata.obs["true_cluster"]
    ours, exact = (adjusted_rand_score(truth, adata.obs[key]) for key in ("pam", "exact"))
    assert ours >= 0.95 * exact > 0.8


def test_rows_join_the_nearest_senator_and_its_weighted_cluster():
    adata = by_time(walks(2500, 5))
    tc.tl.senators(adata, 130, metric="manhattan")
    tc.tl.pam(adata, 3, senators="senators")
    senators = adata.obs_names.get_indexer(adata.uns["senators"]["medoids"])
    group = adata.obs["senators"].cat.codes.to_numpy()
    assert adata.uns["senators"]["sampled"]
    assert list(group) == list(cdist(adata.X, adata.X[senators], "cityblock").argmin(axis=1))
    between = cdist(adata.X[senators], adata.X[senators], "cityblock")
    medoids = naive.pam(between, 3, np.bincount(group))
    assert same_partition(adata.obs["pam"], between[medoids].argmin(axis=0)[group])


def test_senators_that_were_subset_away_get_stand_ins():
    adata = tc.datasets.simulate(600, noise=0.1)
    tc.tl.senators(adata, 30)
    rest = adata[~adata.obs_names.isin(adata.uns["senators"]["medoids"])].copy()
    tc.tl.pam(rest, 5, senators="senators")
    assert same_partition(rest.obs["pam"], rest.obs["true_cluster"])


def test_more_clusters_than_senators():
    adata = by_time(walks(30, 4))
    tc.tl.senators(adata, 5)
    with pytest.raises(ValueError, match="5 senators"):
        tc.tl.pam(adata, 6, senators="senators")
