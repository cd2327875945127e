"""Every public data set, from its file to modules, with nothing but what it needs to be read."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from helpers import real_file

import tempoclust as tc
from tempoclust.cli import main

TIDY = [
    "arbeitman2002_drosophila",
    "cho1998_384",
    "cho1998_mfuzz",
    "circadian_liver",
    "leong2014_fission",
    "mulvey2021_lps_proteins",
    "rangel2004_tcell10",
    "shoemaker2015_influenza",
    "smith2004_arth800",
    "tomancak2002_fly_embryo",
]
YARDSTICK = [
    "arabidopsis_day",
    "arabidopsis_embryo",
    "chick_crest",
    "fly_life",
    "human_dex",
    "pombe_stress",
    "yeast_alpha",
    "yeast_glucose",
    "yeast_stress",
]
AS_SAVED = [
    "circadian.txt",
    "fission_stress.csv",
    "helicobacter.txt",
    "yeast_cell_cycle.txt",
    "zebrafish_wide.txt",
]
#: How many times or bins there are.
CELLS = {
    "sc_chu2016_endoderm": 6,
    "sc_guo2010_embryo": 7,
    "sc_lamian_marrow": 20,
    "sc_paul2015_myeloid": 20,
}


@pytest.mark.parametrize(
    "name", [*(f"tidy/{n}" for n in TIDY), *(f"yardstick/{n}" for n in YARDSTICK)]
)
def test_a_table_with_its_sheet(name):
    sheet = real_file(f"{name}.samples.csv")
    adata = tc.read_table(real_file(f"{name}.csv.gz"), samples=sheet)
    assert sorted(adata.var["time"]) == sorted(pd.read_csv(sheet)["time"])
    if adata.X.max() > 1000:
        tc.pp.normalize(adata)
    else:
        tc.pp.qc(adata)
    assert adata.var["qc_pass"].all()
    tc.pp.dynamic(adata)
    assert "tempoclust_detection" not in adata.uns
    tc.tl.modules(adata)
    assert adata.obs["dynamic_pvalue"].count() > 0.8 * adata.n_obs
    assert len(tc.get.profiles(adata)) == adata.uns["modules"]["n_modules"] > 0


def test_failed_libraries_planted_in_fission():
    name, bad = "tidy/leong2014_fission", [2, 10, 11, 25]
    adata = tc.read_table(real_file(f"{name}.csv.gz"), samples=real_file(f"{name}.samples.csv"))
    cleaned = adata[:, ~np.isin(np.arange(36), bad)].copy()
    shares = [4e-5, 0.02, 0.001, 0.05]
    adata.X[:, bad] = np.random.default_rng(0).binomial(adata.X[:, bad].astype(int), shares)
    ours, theirs = (tc.get.trajectories(tc.pp.normalize(x, copy=True)) for x in (adata, cleaned))
    varies = theirs.std(axis=1) > 0
    assert (ours[varies].corrwith(theirs[varies], axis=1) > 0.9).mean() > 0.99


@pytest.mark.parametrize("name", AS_SAVED)
def test_the_command_on_a_file_as_it_was_saved(name, tmp_path):
    assert main([str(real_file(f"as-saved/{name}")), "-o", str(tmp_path)]) == 0
    adata = ad.read_h5ad(tmp_path / "clustered.h5ad")
    assert len(pd.read_csv(tmp_path / "clusters.csv", low_memory=False)) == adata.n_obs
    assert adata.obs["modules"].count() > 0.7 * adata.n_obs


@pytest.mark.parametrize("name", CELLS)
def test_single_cells(name):
    values = pd.read_csv(real_file(f"tidy/{name}.csv.gz"), index_col=0).T
    about = pd.read_csv(real_file(f"tidy/{name}.samples.csv"), index_col=0)
    cells = ad.AnnData(values.rename(columns=str).astype(float), obs=about.rename(index=str))
    adata = tc.pp.aggregate(cells, "time")
    assert adata.shape == (cells.n_vars, CELLS[name])
    tc.tl.kmeans(adata, 3)
    tc.tl.score_cells(cells, adata, "kmeans")
    assert cells.obs["kmeans_score_2"].std() > 0
