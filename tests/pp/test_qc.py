import anndata as ad
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same, by_time, contents, layered, reloaded
from scipy import sparse
from simulations import counts

import tempoclust as tc

TIMES = np.repeat(np.arange(6), 3)


def course(seed=0, depth=None, n=2500):
    """Counts of which a fifth change."""
    rng = np.random.default_rng(seed)
    effects = rng.normal(0, 1.5, (n, 6)).cumsum(axis=1) * (rng.random((n, 1)) < 0.2)
    depth = rng.lognormal(0, 0.3, 18) if depth is None else depth
    return counts(rng, n, depth, effects=(effects - effects.mean(axis=1)[:, None])[:, TIMES])


def failed(adata):
    return list(np.flatnonzero(~adata.var["qc_pass"]))


def with_a_failed_library():
    values = course()
    values[:, 4] = np.random.default_rng(0).binomial(values[:, 4].astype(int), 0.002)
    return by_time(values, TIMES)


@pytest.mark.parametrize("seed", range(3))
def test_good_samples_pass(seed):
    assert failed(tc.pp.normalize(by_time(course(seed), TIMES), copy=True)) == []


def test_a_failed_library_is_named_kept_and_not_used(log, tmp_path):
    adata = with_a_failed_library()
    cleaned = adata[:, np.arange(18) != 4].copy()
    for each in (adata, cleaned):
        tc.pp.normalize(each)
        tc.pp.dynamic(each)
    assert (failed(adata), adata.n_vars) == ([4], 18)
    assert any(f"{adata.var_names[4]} (depth" in message for message in log)
    np.testing.assert_allclose(
        tc.get.trajectories(reloaded(adata, tmp_path)), tc.get.trajectories(cleaned), atol=1e-9
    )
    np.testing.assert_allclose(adata.obs["dynamic_pvalue"], cleaned.obs["dynamic_pvalue"], 1e-5)


def test_the_user_overrules():
    adata = tc.pp.normalize(with_a_failed_library(), copy=True)
    without = tc.get.trajectories(adata)
    tc.pp.qc(adata, keep=adata.var_names[4], drop=adata.var_names[9])
    assert failed(adata) == [9]
    assert not np.allclose(tc.get.trajectories(adata).iloc[:, 1], without.iloc[:, 1])
    before = contents(adata)
    with pytest.raises(ValueError, match="'nobody'"):
        tc.pp.qc(adata, keep="nobody")
    assert_same(contents(adata), before)


def test_starting_again_keeps_the_users_word_and_judges_the_rest_anew():
    adata = tc.pp.normalize(with_a_failed_library(), copy=True)
    adata.var.loc["s9", "qc_pass"] = False
    for _ in range(2):
        adata.X = adata.layers["before_normalize"] = course()
        tc.pp.normalize(adata)
        assert failed(adata) == [9]


def test_a_swap_is_found():
    values = course()
    values[:, [1, 16]] = values[:, [16, 1]]
    adata = tc.pp.normalize(by_time(values, TIMES), copy=True)
    assert failed(adata) == [1, 16]
    assert adata.var["qc_reason"].iloc[[1, 16]].str.contains("swap").all()


def test_a_swap_of_like_times_is_named_and_counts_little():
    values = course()
    values[:, [1, 4]] = values[:, [4, 1]]
    about = tc.pp.normalize(by_time(values, TIMES), copy=True).var
    assert list(np.flatnonzero(about["qc_reason"].str.contains("swap"))) == [1, 4]
    assert about["qc_weight"].iloc[[1, 4]].max() < 0.5


@pytest.mark.parametrize(("sd", "expected"), [(0.7, []), (2.5, [7])])
def test_a_noisy_sample_counts_little_and_a_wild_one_fails(sd, expected):
    values = course()
    values[:, 7] = (values[:, 7] * np.random.default_rng(0).lognormal(0, sd, len(values))).round()
    adata = tc.pp.normalize(by_time(values, TIMES), copy=True)
    assert failed(adata) == expected
    assert adata.var["qc_weight"].iloc[7] < 0.2


def test_a_ruined_sample_casts_no_doubt_on_its_subject():
    values = course()
    values[:, 7] = np.random.default_rng(0).permutation(values[:, 7])
    adata = tc.pp.normalize(by_time(values, TIMES, replicate=list("abc") * 6), copy=True)
    assert failed(adata) == list(np.flatnonzero(adata.var["qc_reason"] != "")) == [7]


@pytest.mark.parametrize("step", [1, 3])
def test_an_egg_among_adults_passes(step):
    rng = np.random.default_rng(0)
    egg = rng.normal(0, 3, (2500, 1)) * (TIMES == 0)
    values = counts(rng, 2500, np.ones(18), effects=egg)
    assert failed(tc.pp.normalize(by_time(values[:, ::step], TIMES[::step]), copy=True)) == []


def test_the_order_of_rows_and_columns_plays_no_part():
    adata, rng = with_a_failed_library(), np.random.default_rng(0)
    mixed = adata[rng.permutation(adata.n_obs), rng.permutation(18)].copy()
    for each in (adata, mixed):
        tc.pp.normalize(each)
        tc.pp.dynamic(each)
    mixed = mixed[adata.obs_names, adata.var_names]
    assert failed(mixed) == failed(adata)
    np.testing.assert_allclose(mixed.obs["dynamic_pvalue"], adata.obs["dynamic_pvalue"], 1e-4)


def test_samples_in_layers():
    values = with_a_failed_library().X
    adata = layered({name: values[:, i::3] for i, name in enumerate("abc")}, list("012345"))
    tc.pp.setup(adata, layout="by_time", time=range(6), layers=list("abc"))
    tc.pp.normalize(adata)
    verdict = adata.varm["qc_pass"]
    assert not verdict.loc["1", "b"]
    assert verdict.to_numpy().sum() == 17


def test_filter_genes_keeps_a_gene_of_one_time():
    values = course(depth=np.ones(18))
    values[:3] = 0
    values[0, :3] = values[1, :2] = 50
    kept = tc.pp.filter_genes(by_time(values, TIMES), copy=True).obs_names
    enough = (values / values.sum(axis=0) * np.median(values.sum(axis=0)) >= 10).sum(axis=1) >= 3
    assert list(kept) == [f"g{i}" for i in np.flatnonzero(enough)]
    assert list(enough[:3]) == [True, False, False]


def factors(adata):
    return adata.uns["normalize"]["size_factors"]["size_factor"][adata.var_names].to_numpy()


@pytest.mark.parametrize("level", [-3, -1, 1])
def test_size_factors_of_sparse_counts(level):
    depth = np.random.default_rng(1).permutation(np.geomspace(0.1, 10, 18))
    values = counts(np.random.default_rng(0), 5000, depth, level)
    ratios = factors(tc.pp.normalize(by_time(values, TIMES), copy=True)) / depth
    assert ratios.max() / ratios.min() < 1.5


def test_no_size_factors_without_a_steady_majority(log):
    rng = np.random.default_rng(0)
    effects = rng.normal(2, 2.5, (300, 1)) * np.array([0, 1, 1, 0.6, 0.2, 0])[TIMES]
    adata = tc.pp.normalize(by_time(counts(rng, 300, np.ones(18), 5, effects), TIMES), copy=True)
    assert (factors(adata) == 1).all()
    assert any("size_factors=" in message for message in log)


@pytest.mark.parametrize("form", ["column", "array", "mapping"])
def test_given_size_factors(form):
    given = np.geomspace(0.5, 2, 18)[::-1]
    adata = by_time(course(), TIMES[::-1], size=given)
    forms = {"column": "size", "array": given, "mapping": adata.var["size"].to_dict()}
    tc.pp.normalize(adata, size_factors=forms[form])
    np.testing.assert_allclose(adata.X, np.log2(course() / given + 1))


def test_one_negative_cell_does_not_make_logs():
    values = course()
    values = values / values.sum(axis=0) * 1e6
    values[3, 3] = -0.2
    assert 10 < tc.pp.normalize(by_time(values, TIMES), copy=True).X.max() < 21


@pytest.mark.parametrize("on_record", [True, False])
def test_means_of_logged_cells_are_not_logged_again(on_record):
    rng = np.random.default_rng(0)
    values = np.log1p(
        rng.poisson(rng.lognormal(-3, 1, 200), (600, 200)) * rng.uniform(1, 2, (600, 1))
    )
    about = pd.DataFrame({"time": np.arange(600) % 6}).rename(index=str)
    cells = ad.AnnData(sparse.csr_matrix(values), obs=about)
    cells.uns |= {"log1p": {"base": None}} if on_record else {}
    with pytest.raises(ValueError, match="logged already"):
        tc.pp.normalize(tc.pp.aggregate(cells, "time"))


def test_the_background_outlives_a_subset(tmp_path):
    adata = tc.pp.normalize(by_time(course(), TIMES), copy=True)
    adata.obs["symbol"] = adata.obs_names.str.upper()
    measured = adata.obs["symbol"][np.ptp(adata.X, axis=1) > 0]
    tc.pp.dynamic(adata, subset=True)
    adata = reloaded(adata, tmp_path)
    tc.tl.kmeans(adata, 3)
    sets = {"some": list(adata.obs["symbol"][:50])}
    for background, size in [(None, len(measured)), (adata.obs["symbol"], adata.n_obs)]:
        tc.tl.enrich(adata, "kmeans", sets, genes="symbol", background=background)
        assert adata.uns["enrich"]["n_background"] == size
