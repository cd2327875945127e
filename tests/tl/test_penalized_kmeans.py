import numpy as np
import pytest
from helpers import by_time, planted, same_partition, walks
from scipy.stats import zscore
from simulations import among, shapes
from sklearn.metrics import adjusted_rand_score

import tempoclust as tc

KEY = "penalized_kmeans"


def labels(adata, k, **options):
    return tc.tl.penalized_kmeans(adata, k, copy=True, **options).obs[KEY].to_numpy()


@pytest.mark.parametrize("seed", range(5))
def test_the_objective_never_rises_and_is_what_it_says(seed):
    adata = by_time(walks(500, 8, seed))
    tc.tl.penalized_kmeans(adata, 6, preferred=["g1", "g2"], taboo=np.arange(8), n_init=1)
    result, z, w = adata.uns[KEY], zscore(adata.X, axis=1), adata.obs[f"{KEY}_weight"].to_numpy()
    assert len(result["objective"]) > 3
    assert (np.diff(result["objective"]) <= 1e-9).all()
    found = adata.obs[KEY].to_numpy()
    centres = np.array([np.average(z[found == c], 0, w[found == c]) for c in "012345"])
    costs = w * np.square(z[:, None] - centres).sum(axis=2).min(axis=1) / z.var(axis=0).sum()
    np.testing.assert_array_equal(found == "scattered", costs > result["penalty"])
    assert result["objective"][-1] == pytest.approx(np.minimum(costs, result["penalty"]).sum())
    assert 0.5 <= w.min() < 0.8 < 1.5 < w.max() <= 2


def test_recovers_planted_modules_at_any_scale():
    adata = planted(0)
    assert adjusted_rand_score(adata.obs["truth"], labels(adata, 15)) > 0.95
    raw = labels(adata, 15, standardize=False)
    adata.X *= 1000
    assert same_partition(labels(adata, 15, standardize=False), raw)


def with_a_loose_pathway(seed):
    rng, truth = np.random.default_rng(seed), np.arange(5).repeat([40, 60, 60, 60, 60])
    members = rng.normal(shapes(seed, 5)[truth], np.where(truth == 0, 0.7, 0.35)[:, None])
    return among(members, truth, rng.normal(size=(300, 12)))


def best_jaccard(found, members):
    return max(((found == c) & members).sum() / ((found == c) | members).sum() for c in "01234")


def test_a_prior_recovers_a_pathway_better():
    gains = []
    for adata in map(with_a_loose_pathway, range(5)):
        pathway, known = adata.obs["truth"] == 0, {"pathway": adata.obs_names[:10]}
        scores = [best_jaccard(labels(adata, 5, preferred=p), pathway) for p in (known, None)]
        gains.append(scores[0] - scores[1])
    assert min(gains) > 0
    assert np.mean(gains) > 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_prior_does_not_dominate(seed):
    adata = planted(seed, 5, size=60, n_scattered=300)
    unrelated = adata.obs_names[adata.obs["truth"] < 0][:15]
    for wrong in (unrelated, [0, 1] * 6):
        assert adjusted_rand_score(adata.obs["truth"], labels(adata, 5, preferred=wrong)) > 0.9


def test_a_taboo_pattern_is_passed_over():
    adata = planted(0, 4, n_scattered=100)
    members = (adata.obs["truth"] == 0).to_numpy()
    found = labels(adata, 3, taboo=adata.obs_names[members][:5], penalty=0.3)
    assert set(found[members]) == {"scattered"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preferred": ["Actb"]}, "None of the genes"),
        ({"taboo": [1, 2]}, "each of the 5"),
        ({"taboo": [1] * 5}, "constant"),
        ({"penalty": 0}, "penalty"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        labels(by_time(walks(20, 5)), 2, **options)
