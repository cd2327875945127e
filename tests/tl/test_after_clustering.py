import naive
import numpy as np
import pandas as pd
import pytest
from helpers import by_time, named, planted, reloaded, same_partition, walks
from scipy import stats

import tempoclust as tc


def test_patterns_have_readable_names():
    rows = [[0, 0, 5, 9], [1, 1, 6, 9.5], [4, 0, 0, 4], [2, 2, 2, 2]]
    adata = named(rows, ["0h", "30min", "2h", "12h"])
    tc.tl.patterns(adata)
    assert list(adata.obs["patterns_name"][1:3]) == [
        "low 0–0.5 h, high 12 h",
        "high 0 h, low 0.5–2 h, high 12 h",
    ]
    assert adata.obsm["patterns_index"][0].tolist() == [-1, -1, 0, 1]
    assert list(adata.obs["patterns"][:3]) == ["1", "1", "0"]
    tc.tl.patterns(adata, min_size=2)
    assert list(adata.obs["patterns"][:3]) == ["0", "0", "scattered"]


def test_a_split_undoes_a_merge():
    adata = planted(0, 4, n_scattered=60, noise=0.2)
    tc.tl.modules(adata)
    tc.tl.merge(adata, "modules", [1, "3"], key_added="fewer")
    assert same_partition(adata.obs["fewer"], adata.obs["modules"].astype(str).replace("3", "1"))
    merged = adata.obs["fewer"][adata.obs["modules"] == "3"].iloc[0]
    tc.tl.split(adata, "fewer", merged)
    assert list(adata.obs["fewer_split"]) == list(adata.obs["modules"])
    tc.tl.merge(adata, "modules", ["0", "scattered"])
    assert list(adata.obs["modules_merged"] == "scattered") == list(
        adata.obs["modules"].isin(["0", "scattered"])
    )
    with pytest.raises(ValueError, match="has the clusters"):
        tc.tl.split(adata, "modules", 9)


@pytest.mark.parametrize(
    ("tool", "options"),
    [
        ("pam", {"metric": "dtw"}),
        ("pam", {}),
        ("kmeans", {}),
        ("kmeans", {"metric": "dtw"}),
        ("spline_clusters", {}),
    ],
)
def test_assigning_the_same_genes_gives_their_clusters(tool, options):
    adata = by_time(walks(150, 8))
    getattr(tc.tl, tool)(adata, 5, **options)
    other = adata[::-1].copy()
    tc.tl.assign(other, tool, reference=adata)
    assert list(other.obs[f"{tool}_assigned"][::-1]) == list(adata.obs[tool])


def test_new_genes_that_fit_nowhere_are_scattered():
    adata = planted(0, 4, size=150, n_scattered=300, noise=0.3)
    tc.tl.modules(adata, mask_obs=np.arange(adata.n_obs) >= 200)
    tc.tl.assign(adata, "modules")
    assert list(adata.obs["modules_assigned"][200:]) == list(adata.obs["modules"][200:])
    table = pd.crosstab(adata.obs["truth"][:200], adata.obs["modules_assigned"][:200])
    assert (table.max(axis=1) / table.sum(axis=1)).min() > 0.9
    with pytest.raises(ValueError, match="reference's times"):
        tc.tl.assign(adata[:, 1:].copy(), "modules", reference=adata)


def test_similar_to_a_gene_or_a_profile():
    adata = by_time(walks(30, 6))
    tc.tl.similar(adata, "g4", metric="dtw")
    np.testing.assert_allclose(
        adata.obs["similar_distance"], [naive.dtw(adata.X[4], row) for row in adata.X]
    )
    tc.tl.similar(adata, [0, 0, 10, 10, 0, 0])
    r = [stats.pearsonr(row, [0, 0, 1, 1, 0, 0]).statistic for row in adata.X]
    assert list(adata.obs["similar_rank"]) == list(stats.rankdata(np.negative(r)))


SETS = {
    "a": [f"g{i}" for i in range(0, 40, 2)],
    "b": ["g1", "g3", "g5", "g58", "unknown"],
    "c": ["x"],
}


@pytest.fixture
def clustered():
    adata = by_time(walks(60, 4))
    adata.obs["k"] = pd.Categorical(["0", "1"] * 20 + ["scattered"] * 15 + [None] * 5)
    return adata


def test_enrichment_equals_fishers_test(clustered, tmp_path):
    tc.tl.enrich(clustered, "k", SETS)
    table, labels = (
        reloaded(clustered, tmp_path).uns["enrich"]["table"],
        clustered.obs["k"],
    )
    assert list(table["cluster"] + table["term"]) == ["0a", "0b", "1b", "1a"]
    for line in table.itertuples():
        counts = pd.crosstab(labels == line.cluster, labels.index.isin(SETS[line.term]))
        assert line.pvalue == pytest.approx(stats.fisher_exact(counts, "greater").pvalue)
    np.testing.assert_allclose(table["fdr"], stats.false_discovery_control(table["pvalue"]))
    assert table["genes"].iloc[2] == "g1, g3, g5"
    ax = tc.pl.enrich(clustered, show=False)
    assert ax.collections[0].get_offsets().tolist() == [[0, 0]]


def test_all_forms_of_gene_sets_agree(clustered, tmp_path):
    expected = tc.tl.enrich(clustered, "k", SETS, copy=True).uns["enrich"]["table"]
    text = "".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items())
    (tmp_path / "clean.gmt").write_text(text)
    (tmp_path / "excel.gmt").write_bytes(("\ufeff" + text.replace("\n", "\t\t\r\n\r\n")).encode())
    long = pd.DataFrame(
        [(k, g, 1.0) for k in SETS for g in SETS[k]], columns=["source", "target", "weight"]
    )
    clustered.obs["symbol"], clustered.obs_names = (
        clustered.obs_names,
        [f"id{i}" for i in range(60)],
    )
    for given in (tmp_path / "clean.gmt", str(tmp_path / "excel.gmt"), long):
        tc.tl.enrich(clustered, "k", given, genes="symbol")
        pd.testing.assert_frame_equal(clustered.uns["enrich"]["table"], expected)
    with pytest.raises(ValueError, match="genes="):
        tc.tl.enrich(clustered, "k", SETS)


@pytest.fixture
def with_leftovers():
    values = np.vstack([walks(12, 5), np.ones(5), np.full(5, np.nan), walks(1, 5)])
    adata = by_time(values)
    adata.obs_names = ["=cmd", *adata.obs_names[1:]]
    adata.obs["note"], adata.obs["change"] = ["+x", *"abcdefghijklmn"], -1.5
    tc.tl.kmeans(adata, 2, mask_obs=np.arange(15) < 14)
    return adata


def test_tables_by_gene_and_by_cluster(with_leftovers):
    table, profiles = (
        tc.get.clusters(with_leftovers, "kmeans"),
        tc.get.profiles(with_leftovers, "kmeans"),
    )
    assert list(table["left_out"][11:]) == ["", "constant", "missing values", "not selected"]
    z = pd.DataFrame(stats.zscore(with_leftovers.X[:12], axis=1))
    np.testing.assert_allclose(profiles, z.groupby(table["cluster"][:12].to_numpy()).mean())
    fits = [np.corrcoef(z.iloc[i], profiles.loc[table["cluster"].iloc[i]])[0, 1] for i in range(12)]
    np.testing.assert_allclose(table["fit"][:12], fits)


def test_gene_lists_keep_text_as_text(with_leftovers, tmp_path):
    tc.io.write_csv(with_leftovers, "kmeans", tmp_path / "genes.csv")
    first = pd.read_csv(tmp_path / "genes.csv").iloc[0]
    assert list(first[["gene", "note", "change"]]) == ["'=cmd", "'+x", -1.5]
    tc.io.write_gmt(with_leftovers, "kmeans", tmp_path / "genes.gmt")
    lines = [line.split("\t") for line in (tmp_path / "genes.gmt").read_text().splitlines()]
    assert [line[0] for line in lines] == ["kmeans_0", "kmeans_1"]
    assert sorted(lines[0][2:] + lines[1][2:]) == sorted(["'=cmd", *with_leftovers.obs_names[1:12]])


def test_accents_in_a_gmt_file_match_however_they_are_composed(clustered, tmp_path):
    clustered.obs_names = ["caf\u00e9", *clustered.obs_names[1:]]
    (tmp_path / "sets.gmt").write_text("term\t\tcafe\u0301\n", "utf-8")
    tc.tl.enrich(clustered, "k", tmp_path / "sets.gmt")
    assert clustered.uns["enrich"]["table"]["overlap"].sum() == 1
