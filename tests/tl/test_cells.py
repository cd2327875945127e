import anndata as ad
import dask.array
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same, by_time, contents, genes, walks
from scipy import sparse, stats

import tempoclust as tc

COUNTS = np.random.default_rng(0).poisson(1, (30_000, 6)).astype(float)


@pytest.fixture
def adata():
    adata = by_time(walks(5, 3))
    adata.obs["m"] = pd.Categorical(["0", "1", "0", "scattered", None])
    adata.uns["m_colors"] = ["red", "blue", "grey"]
    return adata[::-1].copy()


def test_clusters_go_to_var_by_name(adata):
    cells = ad.AnnData(COUNTS, var=genes(6))
    assert "m" in tc.tl.annotate_genes(cells, adata, "m", copy=True).var
    assert "m" not in cells.var
    tc.tl.annotate_genes(cells, adata, "m", key_added="module")
    assert list(cells.var["module"][:4]) == ["0", "1", "0", "scattered"]
    assert cells.var["module"][4:].isna().all()
    assert list(cells.uns["module_colors"]) == list(adata.uns["m_colors"])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(
    "wrap",
    [
        np.asarray,
        sparse.csr_matrix,
        sparse.csc_matrix,
        lambda x: dask.array.from_array(x, (9000, 4)),
    ],
)
def test_scores_are_means_of_the_genes(adata, wrap, scale):
    cells = ad.AnnData(wrap(COUNTS), var=genes(6))
    tc.tl.score_cells(cells, adata, "m", scale=scale)
    values = stats.zscore(COUNTS) if scale else COUNTS
    assert list(cells.obs) == ["m_score_0", "m_score_1"]
    np.testing.assert_allclose(
        cells.obs, np.c_[values[:, [0, 2]].mean(axis=1), values[:, 1]], atol=1e-12
    )


@pytest.mark.parametrize("tool", [tc.tl.annotate_genes, tc.tl.score_cells])
def test_genes_that_do_not_match(adata, tool):
    cells = ad.AnnData(COUNTS[:9])
    before = contents(cells)
    with pytest.raises(ValueError, match="not among those clustered"):
        tool(cells, adata, "m")
    assert_same(contents(cells), before)
