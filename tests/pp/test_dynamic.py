import numpy as np
import pytest
from helpers import assert_same, by_time, contents, real_table
from scipy import stats

import tempoclust as tc

DESIGNS = {
    "balanced": {"times": np.repeat([0, 1, 2, 4, 8], 3)},
    "unbalanced": {"times": [0, 0, 0, 0, 1, 2, 2, 9, 9, 9]},
    "followed": {"times": [0, 1, 2, 4] * 3, "replicate": np.repeat(list("abc"), 4)},
    "followed, unbalanced": {
        "times": [0, 1, 2, 4, 0, 2, 4, 1, 2, 0],
        "replicate": list("aaaabbbccd"),
    },
    "conditions": {"times": [0, 0, 1, 1, 3, 3] * 2, "condition": np.repeat(list("xy"), 6)},
    "no replicates": {"times": [0, 0.5, 1, 2, 4, 8, 12, 24, 36, 48]},
}


def null(design, lost=0.0, variances="inverse", n=6000):
    rng, spec = np.random.default_rng(1), DESIGNS[design]
    level = rng.uniform(2, 12, (n, 1))
    sd = {
        "equal": 0.5,
        "inverse": np.sqrt(6 / rng.chisquare(6, (n, 1))),
        "trend": np.sqrt(20 / rng.chisquare(20, (n, 1))) * 4 / level,
    }[variances]
    values = level + sd * rng.normal(size=(n, len(spec["times"])))
    for key in {"replicate", "condition"} & spec.keys():
        values += rng.normal(0, 3, (n, 4))[:, np.unique(spec[key], return_inverse=True)[1]]
    values[rng.random(values.shape) < lost] = np.nan
    return by_time(values, **spec)


@pytest.mark.parametrize("variances", ["equal", "inverse", "trend"])
@pytest.mark.parametrize("lost", [0, 0.15])
@pytest.mark.parametrize("design", DESIGNS)
def test_null_p_values_are_uniform(design, lost, variances):
    adata = null(design, lost, variances)
    tc.pp.dynamic(adata)
    pvalues = adata.obs["dynamic_pvalue"].dropna()
    assert len(pvalues) > 5900
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001
    assert (pvalues < 0.01).mean() == pytest.approx(0.01, abs=0.005)
    assert adata.uns["dynamic"]["blocked"] == design.startswith("followed")
    assert adata.uns["dynamic"]["test"] == ("spline" if design == "no replicates" else "anova")


def test_without_a_prior_it_is_the_analysis_of_variance():
    adata = null("unbalanced", n=2)
    tc.pp.dynamic(adata)
    expected = stats.f_oneway(*np.split(adata.X, [4, 5, 7], axis=1), axis=1)
    np.testing.assert_allclose(adata.obs["dynamic_statistic"], expected.statistic)
    np.testing.assert_allclose(adata.obs["dynamic_pvalue"], expected.pvalue)


def test_the_prior_is_recovered():
    adata = null("balanced")
    tc.pp.dynamic(adata)
    assert adata.uns["dynamic"]["prior_df"] == pytest.approx(6, rel=0.1)


@pytest.mark.parametrize("design", DESIGNS)
def test_finds_planted_change_and_subsets(design):
    adata = null(design, 0.02, "equal", n=1000)
    times = adata.var["time"].to_numpy()
    adata.X[:100] += 6 * times / times.max()
    adata.X[100], adata.X[101] = 3.3, np.nan
    full = tc.pp.dynamic(adata, copy=True).obs
    assert full["dynamic"][:100].mean() > 0.95 > 0.02 > full["dynamic"][100:].mean()
    assert full["dynamic_amplitude"][:100].median() == pytest.approx(6, rel=0.15)
    assert full["dynamic_pvalue"].iloc[100] == 1
    assert np.isnan(full["dynamic_pvalue"].iloc[101])
    tc.pp.dynamic(adata, subset=True)
    assert list(adata.obs_names) == list(full.index[full["dynamic"]])


def test_layout_order_and_unit_do_not_matter():
    options = {"n_replicates": 2, "n_conditions": 2, "times": 5, "noise": 2, "missing": 0.1}
    a, b = (tc.datasets.simulate(300, layout=x, **options) for x in ("by_time", "by_sample"))
    a = a[::-1, ::-1].copy()
    a.var["time"] *= 60
    found = (tc.pp.dynamic(x, copy=True).obs.sort_index() for x in (a, b))
    assert_same(*found, rtol=1e-9)


@pytest.mark.parametrize(
    ("adata", "options", "message"),
    [
        (by_time(np.eye(2)), {}, "takes replicates"),
        (by_time(np.ones((9, 6))), {"subset": True}, "No gene is dynamic"),
        (by_time(np.eye(6)), {"block": True}, "replicate="),
        (by_time(np.eye(6)), {"df": 6}, "df must"),
    ],
)
def test_errors_change_nothing(adata, options, message):
    before = contents(adata)
    with pytest.raises(ValueError, match=message):
        tc.pp.dynamic(adata, **options)
    assert_same(contents(adata), before)


def test_real_counts():
    adata = real_table("leong2014_fission")
    tc.pp.normalize(adata)
    tc.pp.dynamic(adata, min_amplitude=1)
    assert adata.obs["dynamic"]["SPAC3C7.14c"]  # obr1, a core stress gene
    assert 1000 < adata.obs["dynamic"].sum() < 4000
