"""The files that people have, and the limits on them."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import assert_same, by_time, walks

import tempoclust as tc
from tempoclust.cli import main

NAMES = ["0h_1", "0h_2", "0.5h_1", "0.5h_2", "10h_1", "10h_2"]
GENES = [f"g{i}" for i in range(20)]
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(200, (20, 6)), GENES, NAMES)


def htseq(folder, name):
    rows = [*COUNTS[name].items(), ("__no_feature", 9999), ("__ambiguous", 9)]
    (folder / f"{name}.counts.txt").write_text("".join(f"{g}\t{n}\n" for g, n in rows))


def feature_counts(folder, name):
    place = {
        "Chr": "c1",
        "Start": range(1, 21),
        "End": 500,
        "Strand": "+",
        "Length": range(200, 220),
    }
    table = pd.DataFrame({"Geneid": GENES, **place, f"aln/{name}.bam": COUNTS[name].array})
    (folder / f"{name}.txt").write_text("# Program\n" + table.to_csv(sep="\t", index=False))
    (folder / f"{name}.txt.summary").write_text("Status\tx\nAssigned\t5\n")


def salmon(folder, name):
    (folder / name).mkdir()
    sizes = {"Length": 900, "EffectiveLength": 700.5 + len(name), "TPM": COUNTS[name].array / 3}
    table = pd.DataFrame({"Name": GENES, **sizes, "NumReads": COUNTS[name].array})
    table.to_csv(folder / name / "quant.sf", sep="\t", index=False)


@pytest.mark.parametrize("write", [htseq, feature_counts, salmon])
def test_a_file_for_each_sample(write, tmp_path):
    for name in NAMES:
        write(tmp_path, name)
    files = sorted([*tmp_path.glob("*.txt"), *tmp_path.glob("*/quant.sf")])
    for source in (tmp_path, files):
        adata = tc.read_table(source)
        assert_same(adata.to_df()[NAMES], COUNTS.astype(float))
        assert list(tc.get.trajectories(adata).columns) == [0, 0.5, 10]
    pd.DataFrame({"sample": NAMES, "day": [0, 0, 1, 1, 5, 5]}).to_csv(tmp_path / "sheet.csv")
    adata = tc.read_table(tmp_path, samples=tmp_path / "sheet.csv")
    assert list(tc.get.trajectories(adata).columns) == [0, 1, 5]
    assert main([*map(str, files), "-o", str(tmp_path / "out"), "--method", "pam", "-k", "1"]) == 0


def test_stars_three_columns_are_asked_for(tmp_path):
    for name in NAMES:
        rows = [("N_unmapped", 7), *COUNTS[name].items()]
        (tmp_path / f"{name}.tab").write_text(
            "".join(f"{g}\t{2 * n}\t{n}\t{n + 1}\n" for g, n in rows)
        )
    with pytest.raises(ValueError, match="columns='column 2'"):
        tc.read_table(tmp_path)
    assert_same(tc.read_table(tmp_path, columns="column 3").to_df()[NAMES], COUNTS.astype(float))


def test_maxquant(tmp_path):
    families = [
        (COUNTS * scale).add_prefix(f"{name} ")
        for name, scale in [("Intensity", 900), ("LFQ intensity", 1000)]
    ]
    table = pd.concat(families, axis=1).rename({"g0": "REV__P1", "g1": "CON__P2"})
    table["Intensity"], table["Only identified by site"] = 5, ["", "", "+", *[""] * 17]
    table.rename_axis("Protein IDs").to_csv(tmp_path / "proteinGroups.txt", sep="\t")
    for prefix, scale in [("LFQ intensity", 1000), ("Intensity", 900)]:
        adata = tc.read_table(tmp_path / "proteinGroups.txt", columns=prefix)
        assert list(adata.obs_names) == GENES[3:]
        np.testing.assert_array_equal(adata.X, scale * COUNTS[3:])


def test_geo_titles_and_characteristics(tmp_path):
    def line(label, cells):
        return "\t".join([label, *(f'"{cell}"' for cell in cells)]) + "\n"

    accessions = [f"GSM{100 + i}" for i in range(6)]
    (tmp_path / "series.txt").write_text(
        line(
            "!Sample_title",
            [f"{c} cells, sample {i}" for i, c in enumerate(["WT"] * 3 + ["KO"] * 3)],
        )
        + line("!Sample_characteristics_ch1", [f"time: {t} min" for t in (0, 30, 90)] * 2)
        + line("!Sample_channel_count", [1] * 6)
        + "!series_matrix_table_begin\n"
        + COUNTS.set_axis(accessions, axis=1).to_csv(sep="\t", index_label="ID_REF")
        + "!series_matrix_table_end\n"
    )
    adata = tc.read_table(tmp_path / "series.txt")
    assert (list(adata.var_names), adata.n_obs) == (accessions, 20)
    assert list(adata.var["time"]) == [0, 30, 90] * 2
    assert adata.var["condition"].nunique() == 2


@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx"])
@pytest.mark.parametrize("levels", [None, ["strain", "time", "rep"]])
@pytest.mark.parametrize("index", [None, "gene"])
@pytest.mark.parametrize("times", [("0h", "4h", "8h", "24h"), (0, 4, 8, 24)])
def test_pandas_multiindex_with_uneven_courses(kind, levels, index, times, tmp_path):
    columns = [(c, t, r) for c, n in (("wt", 3), ("ko", 4)) for t in times[:n] for r in (1, 2)]
    source = pd.DataFrame(
        walks(20, 14), pd.Index(GENES, name=index), pd.MultiIndex.from_tuples(columns, names=levels)
    )
    if kind != "frame":
        getattr(source, "to_csv" if kind == "csv" else "to_excel")(tmp_path / f"t.{kind}")
        source = tmp_path / f"t.{kind}"
    adata = tc.read_table(source)
    assert list(adata.obs_names) == GENES
    assert list(adata.var["condition"]) == [c for c, _, _ in columns]
    assert list(adata.var["time"]) == [int(str(t).rstrip("h")) for _, t, _ in columns]


def test_groups_above_names_that_are_unique(tmp_path):
    (tmp_path / "t.csv").write_text(
        ",wt,,ko,\n,0h,4h,0h,4h\nid,S1,S2,S3,S4\na,1,2,3,4\nb,5,6,7,8\n"
    )
    adata = tc.read_table(tmp_path / "t.csv")
    assert list(adata.var_names) == ["S1", "S2", "S3", "S4"]
    assert list(tc.get.trajectories(adata).loc["a"]) == [3, 4, 1, 2]


@pytest.mark.parametrize(
    ("cell", "content", "message"),
    [
        ("C3", "=B3*2", "C3 holds a formula"),
        ("XFD1048576", 1, "XFD1048576"),
        ("ZZ90000", "x", "far"),
    ],
)
def test_workbooks_that_are_refused(cell, content, message, tmp_path):
    book = openpyxl.Workbook()
    for row in (["gene", "0h", "2h"], ["a", 1, 2], ["b", 3, 4]):
        book.active.append(row)
    book.active[cell] = content
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=message):
        tc.read_table(tmp_path / "t.xlsx")


def test_files_that_unpack_past_the_limits(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"gene,0h,2h\n" + b"a,1,2\n" * 2**23))
    with pytest.raises(ValueError, match="unpacks to over 250 times"):
        tc.read_table(tmp_path / "t.csv.gz")
    (tmp_path / "line.csv").write_bytes(b"1," * 2**22)
    with pytest.raises(ValueError, match="line is longer than the limit"):
        tc.read_table(tmp_path / "line.csv")
    tc.settings.max_memory = "1MB"
    with pytest.raises(ValueError, match="max_memory"):
        tc.read_table(tmp_path / "line.csv")


def test_odd_names_survive_a_gmt(tmp_path):
    adata = by_time(walks(4, 3))
    adata.obs_names, adata.obs["c"] = ["ADE5,7", "ADE5", "-1", "DUR1,2"], list("abbc")
    tc.io.write_gmt(adata, "c", tmp_path / "own.gmt")
    (tmp_path / "enrichr.gmt.gz").write_bytes(gzip.compress(b"t\t\tADE5,7,1.0\tDUR1,2,0.5\n"))
    for name, expected in [
        ("own.gmt", {"ADE5,7", "-1, ADE5", "DUR1,2"}),
        ("enrichr.gmt.gz", {"ADE5,7", "DUR1,2"}),
    ]:
        tc.tl.enrich(adata, "c", tmp_path / name)
        assert set(adata.uns["enrich"]["table"]["genes"]) - {""} == expected


def test_no_two_columns_of_a_csv_share_a_name(tmp_path):
    adata = by_time(walks(4, 3))
    for name in ("c", "gene", "gene_obs", "fit", "fit_obs", "=x", "'=x"):
        adata.obs[name] = list("aabb")
    tc.io.write_csv(adata, "c", tmp_path / "t.csv")
    header = (tmp_path / "t.csv").read_text().splitlines()[0].split(",")
    assert len(set(header)) == len(header) == 10
