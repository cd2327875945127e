import numpy as np
import pandas as pd
import pytest
import simulations
from helpers import by_time, planted, real_file, real_table, walks
from scipy import stats
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import tempoclust as tc
from tempoclust._cluster.modules import background, mixture
from tempoclust._timecourse import TimeAxis


def labels(adata, **options):
    return tc.tl.modules(adata, copy=True, **options).obs["modules"]


def recovery(adata, **options):
    return adjusted_rand_score(adata.obs["truth"], labels(adata, **options))


@pytest.mark.parametrize(("noise", "least"), [(0.35, 0.98), (0.5, 0.93), (0.65, 0.84)])
def test_recovers_planted_modules(noise, least):
    assert np.mean([recovery(planted(seed, noise=noise)) for seed in range(6)]) >= least


@pytest.mark.parametrize("simulate", simulations.KINDS)
def test_simulations_of_other_kinds(simulate):
    adata = simulate(7)
    tc.tl.modules(adata)
    assert adata.uns["modules"]["n_modules"] == adata.obs["truth"].max() + 1
    assert adjusted_rand_score(adata.obs["truth"], adata.obs["modules"]) > 0.9


@pytest.mark.parametrize(("n", "n_times"), [(150, 12), (3000, 12), (1000, 5), (1000, 24)])
@pytest.mark.parametrize("kind", [0, 0.7, 0.93, "walk", "smooth", "heavy"])
def test_noise_stays_scattered(kind, n, n_times):
    adata = by_time(simulations.noise(np.random.default_rng(1), kind, n, n_times))
    assert (labels(adata) == "scattered").mean() >= 0.98


@pytest.mark.parametrize(
    ("kind", "n_times"), [("counts", 12), ("counts", 5), ("heavy", 8), (0.7, 5)]
)
def test_a_genome_of_noise_stays_scattered(kind, n_times):
    found = labels(by_time(simulations.noise(np.random.default_rng(1), kind, 12_000, n_times)))
    assert (found.dropna() == "scattered").mean() >= 0.98


@pytest.mark.parametrize(("n", "n_times"), [(2000, 8), (12_000, 12)])
def test_noise_that_is_stronger_in_some_samples_stays_scattered(n, n_times):
    rng = np.random.default_rng(0)
    adata = by_time(rng.normal(0, rng.permutation(np.linspace(0.5, 1.5, n_times)), (n, n_times)))
    assert (labels(adata) == "scattered").mean() >= 0.98


def test_a_few_strong_genes_among_many_flat_ones():
    rng, truth = np.random.default_rng(0), np.arange(2).repeat(100)
    members = rng.normal(np.array([[0, 1, 3, 4], [0, 4, 2, 1]])[truth], 0.7)
    assert recovery(simulations.among(members, truth, rng.normal(0, 0.3, (9000, 4)))) > 0.85


def test_a_long_course_is_binned():
    rng, truth = np.random.default_rng(0), np.arange(3).repeat(60)
    times = np.sort(rng.random(3000))
    members = rng.normal(np.sin(np.outer([2, 7, 12], times))[truth], 2)
    # The last gene varies, but not from bin to bin.
    others = np.vstack([rng.normal(size=(100, 3000)), np.r_[1, -1, np.zeros(2998)]])
    adata = simulations.among(members, truth, others, times=times)
    assert recovery(adata) > 0.97
    assert labels(adata).iloc[-1] == "scattered"


def test_the_parts_of_a_continuum_are_distinct():
    adata = real_table("arbeitman2002_drosophila")
    for seed in (0, 1):
        tc.tl.modules(adata, random_state=seed)
        assert 5 <= adata.uns["modules"]["n_modules"] <= 12


def test_densities_integrate_to_one():
    x = stats.uniform_direction(4).rvs(200_000, random_state=0)
    noise = background.Background.over_time(
        TimeAxis.of_positions(5), np.diag(1 / np.array([1.0, 2, 2, 3, 1])), x
    )
    assert np.exp(noise.log_densities(x)).mean(axis=1) == pytest.approx(1, rel=0.1)
    table = mixture.integrals(4, 10.0)
    density = (1 + np.exp(table.log_a[56]) * (1 - x[:, 0])) ** -table.power / np.exp(
        table.log_mass[56]
    )
    assert (density.mean(), (density * (1 - x[:, 0])).mean()) == pytest.approx(
        (1, table.spread[56]), rel=0.02
    )


def test_confidence_tells_right_from_wrong():
    adata = planted(0, noise=0.65)
    tc.tl.modules(adata)
    obs = adata.obs
    right = obs["truth"] == obs.groupby("modules", observed=True)["truth"].transform(
        lambda x: x.mode()[0]
    )
    assert obs["modules_confidence"].mean() == pytest.approx(right.mean(), abs=0.03)
    assert roc_auc_score(right, obs["modules_confidence"]) > 0.8


def test_the_number_can_be_fixed_or_moved():
    adata = planted(0, 6)
    for k in (1, 4, 6, 9):
        assert set(labels(adata, n_clusters=k)) == {*map(str, range(k)), "scattered"}
    rng = np.random.default_rng(0)
    ring = by_time(
        rng.normal(np.cos(np.arange(12) * np.pi / 3 + rng.random((1500, 1)) * 2 * np.pi), 0.2)
    )
    counts = [labels(ring, resolution=resolution).nunique() - 1 for resolution in (0.5, 1, 3)]
    assert 2 <= counts[0] < counts[1] < counts[2]
    assert counts[1] <= 8


def test_more_genes_than_the_sample():
    adata = planted(0, 8, size=1000, n_scattered=8000)
    tc.tl.modules(adata)
    assert adata.uns["modules"]["sampled"]
    assert adjusted_rand_score(adata.obs["truth"], adata.obs["modules"]) > 0.98


@pytest.mark.parametrize("n", [1, 2, 9])
def test_a_handful_of_genes(n):
    adata = by_time(walks(n, 5))
    assert labels(adata).count() == n
    assert labels(adata, n_clusters=n).nunique() == n


def test_duplicates():
    found = labels(by_time(walks(3, 8).repeat(30, axis=0)))
    assert adjusted_rand_score(found, np.arange(90) // 30) == 1


def test_cell_cycle_phases():
    adata = real_table("cho1998_384")
    phases = (
        pd.read_csv(real_file("tidy/cho1998_384.labels.csv"), index_col=0).iloc[:, 0].to_numpy()
    )
    found = labels(adata, n_clusters=5).to_numpy()
    inside = found != "scattered"
    assert inside.mean() >= 0.7
    assert adjusted_rand_score(phases[inside], found[inside]) >= 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 0}, "above 0"),
        ({"resolution": 2, "n_clusters": 3}, "Pass one"),
        ({"n_clusters": 21}, "n_clusters=21"),
        ({"standardize": False}, "always standardises"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        tc.tl.modules(by_time(walks(20, 5)), **options)
