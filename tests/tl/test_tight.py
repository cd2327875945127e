import anndata as ad
import numpy as np
import pytest
from helpers import by_time, planted, real_table, walks
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import tempoclust as tc
from tempoclust._cluster.tight import candidates


def recovery(adata, *args, **options):
    found = tc.tl.tight(adata, *args, copy=True, **options).obs["tight"]
    return adjusted_rand_score(adata.obs["truth"], found)


@pytest.mark.parametrize(("noise", "least"), [(0.35, 0.79), (0.5, 0.76), (0.65, 0.72)])
def test_recovers_planted_modules(noise, least):
    assert np.mean([recovery(planted(seed, noise=noise), 15) for seed in range(8)]) >= least


@pytest.mark.parametrize("slack", [0, 1, 3])
def test_candidates_are_disjoint_maximal_cliques(slack):
    rng = np.random.default_rng(0)
    labels = np.where(
        rng.random((10, 200)) < 0.1, rng.integers(-1, 5, (10, 200)), np.arange(200) % 5
    )
    apart = ((labels[:, :, None] != labels[:, None]) | (labels[:, None] < 0)).sum(axis=0)
    np.fill_diagonal(apart, 0)
    sets = candidates(labels, slack, 5)
    assert np.sum(sets, axis=0).max() == 1
    assert sorted(np.bincount(np.flatnonzero(s) % 5).argmax() for s in sets) == [0, 1, 2, 3, 4]
    for members in sets:
        assert apart[np.ix_(members, members)].max() <= slack
        assert apart[np.ix_(~members, members)].max(axis=1).min() > slack


@pytest.mark.parametrize(
    "options",
    [{"method": "penalized"}, {"metric": "manhattan"}, {"method": "pam", "metric": "slope"}],
)
def test_other_clusterers_inside(options):
    assert recovery(planted(1, 4, n_scattered=100, noise=0.15), 4, k_start=8, **options) > 0.6


def test_the_planar_example():
    rng, truth = np.random.default_rng(0), np.arange(14).repeat(50)
    centres = 12.0 * rng.permutation(np.indices((4, 4)).reshape(2, -1).T)
    members = rng.normal(centres[truth], 0.1 * (truth[:, None] + 1))
    adata = ad.AnnData(np.vstack([members, rng.uniform(-6, 42, (175, 2))]))
    tc.tl.tight(adata, 14, use_rep="X")
    found = adata.obs["tight"].to_numpy()
    for cluster in range(7):
        (label,) = set(found[:700][truth == cluster])
        assert label != "scattered"
        assert (found == label).sum() < 62


def test_the_record_and_fewer_than_asked(log):
    adata = planted(0, 3, n_scattered=0, noise=0.1)
    tc.tl.tight(adata, 9, k_start=3, min_remaining=0.8)
    table, z = adata.uns["tight"]["clusters"], zscore(adata.X, axis=1)
    assert sorted(table["order"]) == [0]
    assert "found 1 of 9" in log[-1]
    for name, line in table.iterrows():
        members = z[adata.obs["tight"] == name]
        assert (line["size"], line["dispersion"]) == pytest.approx(
            (len(members), members.var(axis=0).sum())
        )


def test_nothing_stabilises():
    adata = by_time(np.random.default_rng(0).normal(size=(2000, 20)))
    tc.tl.tight(adata, 2, beta=1, alpha=0.5, k_start=3)
    assert set(adata.obs["tight"]) == {"scattered"}


def test_tighter_than_kmeans_on_the_fly_life_cycle():
    adata = real_table("arbeitman2002_drosophila")
    adata = adata[np.argsort(adata.X.var(axis=1))[-1100:]].copy()
    tc.tl.tight(adata, 10)
    tc.tl.kmeans(adata, 10)
    z, obs = tc.get.trajectories(adata, standardize=True), adata.obs
    loose = z.groupby(obs["kmeans"], observed=True).var(ddof=0).sum(axis=1)
    table = adata.uns["tight"]["clusters"]
    matching = [loose[obs["kmeans"][obs["tight"] == name].mode()[0]] for name in table.index]
    assert table["dispersion"].mean() < 0.75 * np.mean(matching)


def test_the_sweep_and_its_plot():
    adata = planted(0, 5, n_scattered=200)
    tc.tl.tight_sweep(adata, 5, [6, 20], tight_kwds={"alpha": 0})
    tc.tl.tight(adata, 5, k_start=20, alpha=0)
    coverage = adata.uns["tight_sweep"]["scores"]["coverage"]
    assert coverage[6] > coverage[20] == (adata.obs["tight"] != "scattered").mean()
    assert list(tc.pl.tight_sweep(adata, show=False)[1].lines[0].get_ydata()) == list(coverage)


def test_scattered_genes_are_drawn_apart_in_grey():
    adata = planted(0, 3, n_scattered=50)
    tc.tl.tight(adata, 3)
    *_, last = tc.pl.trajectories(adata, "tight", show=False)
    assert last.get_title().startswith("scattered")
    assert np.ptp(last.collections[0].get_colors()[:, :3]) == 0
    assert not last.lines[-1].get_visible()


@pytest.mark.parametrize(
    "options", [{"alpha": 1}, {"beta": 0}, {"k_start": 99}, {"method": "som"}, {"penalty": 0.5}]
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tc.tl.tight(by_time(walks(20, 5)), 2, **options)
