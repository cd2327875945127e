import numpy as np
import pytest
from helpers import by_time, planted, same_partition, walks
from scipy.stats import zscore
from skfuzzy import cmeans

import tempoclust as tc
from tempoclust._cluster.fuzzy import fuzzifier


@pytest.mark.parametrize(("m", "max_iter", "tol"), [(2, 1, 0), (1.2, 25, 0), (1.5, 300, 1e-2)])
def test_from_the_same_start_it_equals_scikit_fuzzy(m, max_iter, tol):
    adata, start = by_time(walks(9000, 7)), np.random.default_rng(0).dirichlet(np.ones(5), 9000)
    tc.tl.fuzzy(adata, 5, m=m, init=start, max_iter=max_iter, tol=tol)
    _, expected, *_, n_iter, _ = cmeans(
        zscore(adata.X, axis=1).T, 5, m, tol, max_iter, init=start.T
    )
    found = adata.obsm["fuzzy_membership"]
    np.testing.assert_allclose(
        found[:, found[0].argsort()], expected[expected[:, 0].argsort()].T, atol=1e-9
    )
    assert adata.uns["fuzzy"]["n_iter"] == n_iter
    assert list(adata.obs["fuzzy"].cat.codes) == list(found.argmax(axis=1))
    assert list(adata.obs["fuzzy_core"]) == list(found.max(axis=1) >= 0.7)


def test_the_estimated_fuzzifier():
    assert fuzzifier(3000, 17) == pytest.approx(1.149, abs=5e-4)


def test_finds_shapes_and_colours_lines_by_membership():
    adata = planted(0, 4, n_scattered=0)
    tc.tl.fuzzy(adata, 4)
    assert same_partition(adata.obs["fuzzy"], adata.obs["truth"])
    colors = tc.pl.trajectories(adata, "fuzzy", show=False)[0].collections[0].get_colors()
    assert len(np.unique(colors, axis=0)) > 3
    assert (np.diff(colors[:, 1]) <= 0).all()  # the darkest, and surest, on top


@pytest.mark.parametrize("options", [{"m": 1}, {"init": np.ones((3, 2))}, {"core": 2}])
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tc.tl.fuzzy(by_time(walks(9, 4)), 2, **options)
