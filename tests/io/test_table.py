import gzip
import io

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same, contents, real_file, real_table, reloaded

import tempoclust as tc

CLEAN = """gene,kind,0h_rep1,0h_rep2,0.5h_rep1,0.5h_rep2,12h_rep1,12h_rep2,padj
nan,channel,1.5,2.25,3,4,5,1234.5,0.01
007,agent,0.125,,7,8,9,10,0.5
Actb,beta actin,-1,2,3.5,4,5,6,0.25
NA,other,6,5,4,3,2,1,1
"""
DEXAMETHASONE = np.repeat([0, 0.5, *range(1, 9), 10, 12], [4] * 6 + [3, 3] + [4] * 4)
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = HEADER.replace(",", ";") + "\n" + BODY.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tc.read_table(tmp_path / name, **options)

    return read


def test_the_clean_file(read, log, tmp_path):
    adata = read(CLEAN)
    assert list(adata.obs_names) == ["nan", "007", "Actb", "NA"]
    np.testing.assert_array_equal(adata.X[1], [0.125, np.nan, 7, 8, 9, 10])
    assert list(adata.var["time"]) == [0, 0, 0.5, 0.5, 12, 12]
    assert list(adata.var["replicate"]) == list("121212")
    assert list(adata.obs["padj"]) == [0.01, 0.5, 0.25, 1]
    assert log == ["by_time: times 0, 0.5, 12 h; replicates '1', '2'; to obs: 'kind', 'padj'"]
    assert_same(contents(reloaded(adata, tmp_path)), contents(adata))


VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "thousands points": SEMICOLONS.replace("1234,5", "1.234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "blanks": CLEAN.replace(",,", ",NA,").replace(",", "  ").replace("beta actin", '"beta actin"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Table S1. Counts, by time\n\n" + CLEAN,
    "padded title": "Table S1,,,,,,,,\nExported,2020,,,,,,,\n,,,,,,,,\n" + CLEAN,
    "comments": '# made with "a tool\n# 1, 2, 3\n' + CLEAN.replace("Actb", "# note\nActb"),
    "commented header": "#" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n   \n") + ",,,,,,,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "R's short header": CLEAN.removeprefix("gene,"),
    "R's empty header": CLEAN.removeprefix("gene"),
    "units": HEADER + "\n,,TPM,TPM,TPM,TPM,TPM,TPM,\n" + BODY,
    "totals": CLEAN + "Total,,6.625,9.25,17.5,19,21,1251.5,\n",
    "unicode minus": CLEAN.replace("-1", "−1"),
    "spaces": CLEAN.replace(",", " , "),
    **{
        f"missing as {word}": CLEAN.replace(",,", f",{word},")
        for word in ["NA", "n/a", "NaN", "#N/A", "-", "null", "None", ".", "#DIV/0!", "Filtered"]
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_reads_as_the_clean_file(read, variant):
    assert_same(contents(read(VARIANTS[variant])), contents(read(CLEAN)))


def test_other_containers(read, tmp_path):
    expected = contents(read(CLEAN))
    options = {"dtype": {"gene": str}, "keep_default_na": False, "na_values": ""}
    frame = pd.read_csv(io.StringIO(CLEAN), **options)
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1, index=False)
    for adata in (
        read(CLEAN, "t.csv.gz"),
        read(CLEAN.encode("utf-16"), encoding="utf-16"),
        tc.read_table(frame),
        tc.read_table(frame.set_index("gene")),
        tc.read_table(tmp_path / "t.xlsx"),
    ):
        assert_same(contents(adata), expected)


def test_decimal_commas_that_start_late(read):
    adata = read("id;0h;1h\n" + "".join(f"g{i};1;2\n" for i in range(300)) + "z;1,5;2\n")
    assert list(adata.X[-1]) == [1.5, 2]


def test_repeated_gene_names_are_kept(read):
    adata = read("id,0h,1h\na,1,2\na,3,4\n,5,6\n")
    assert list(adata.obs_names) == ["a", "a-1", "row 3"]
    assert list(adata.obs["name_original"][:2]) == ["a", "a"]


@pytest.mark.parametrize("header", ["15,15,30,30", "15,15.1,30,30.1", "X15,X15.1,X30,X30.1"])
def test_repeated_headers_are_replicates(read, header):
    adata = read(f"id,{header}\na,1,2,3,4\n")
    assert list(adata.var["time"]) == [15, 15, 30, 30]
    assert list(adata.var["replicate"]) == list("1212")
    assert adata.var_names.is_unique


@pytest.mark.parametrize(
    "header",
    [
        "id,wt_0h,wt_2h,ko_0h,ko_2h",
        "id,wt_0_r1,wt_2_r1,ko_0_r1,ko_2_r1",
        ",wt,,ko,\nid,0h,2h,0h,2h",
        ",wt,wt,ko,ko\nid,0h,2h,0h,2h",
        "id,a,b,c,d\ncondition,wt,wt,ko,ko\nTime (h),0,2,0,2",
    ],
)
def test_conditions_are_not_averaged(read, header):
    found = tc.get.trajectories(read(header + "\na,1,2,3,4\nb,5,6,7,8\n")).loc["a"]
    assert found.to_dict() == {("ko", 0): 3, ("ko", 2): 4, ("wt", 0): 1, ("wt", 2): 2}


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("id,0,1,2", [0, 1, 2]),
        ("id,d0,d1,d2", [0, 1, 2]),
        ("id,wt_1_r1,wt_2_r1,wt_3_r1", [1, 2, 3]),
        ("id,log2FC_6h_vs_0h,0h,6h", [0, 6]),
        ("id,mean_0h,mean_2h,mean_6h", [0, 2, 6]),
        ("id,hg38pos,0h,6h", [0, 6]),
    ],
)
def test_which_columns_are_samples(read, header, times):
    assert list(read(header + "\na,1,2,3\n").var["time"]) == times


def test_given_times_keep_the_headers_groups(read):
    names = [f"{c}_{t}_rep{r}" for c in ("wt", "ko") for t in ("t05", "t1") for r in (1, 2)]
    text, times = f"id,{','.join(names)},fdr\na,1,2,3,4,5,6,7,8,0\n", [0.5, 0.5, 1, 1] * 2
    for time in (times, dict(zip(names, times, strict=True))):
        assert tc.get.trajectories(read(text, time=time)).to_numpy().tolist() == [
            [5.5, 7.5, 1.5, 3.5]
        ]


SHEET = pd.DataFrame(
    {
        "Genotype": ["ko", "wt", "ko", "wt"],
        "run": ["S-4", "S-1", "S-3", "S-2"],
        "Time (min)": [30, 0, 0, 30],
        "mouse": ["b", "a", "b", "a"],
    }
)
RUNS = "id,Length,S.1,S.2,S.3,S.4\na,900,1,2,3,4\n"


def test_a_sample_sheet_is_matched_by_name(read, tmp_path):
    SHEET.to_csv(tmp_path / "sheet.csv", sep=";", index=False)
    for samples in (SHEET, SHEET.set_index("run"), tmp_path / "sheet.csv"):
        adata = read(RUNS, samples=samples)
        assert tc.get.trajectories(adata).loc["a", "wt"].to_dict() == {0: 1, 30: 2}
        assert list(adata.var["replicate"]) == list("aabb")
        assert (adata.uns["tempoclust"]["unit"], list(adata.obs)) == ("min", ["Length"])


def test_mismatches_with_the_sheet_are_listed(read):
    with pytest.raises(ValueError, match=r"sheet: 'S-9'. Only in the table: 'S.4'"):
        read(RUNS, samples=SHEET.replace("S-4", "S-9"))
    with pytest.raises(ValueError, match=r"Only in the table: 'S.4'.*columns="):
        read(RUNS, samples=SHEET[1:])
    assert read(RUNS, samples=SHEET, columns=["S.1", "S.2"]).shape == (1, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("id,0h,1h\n", "no rows"),
        ("id,S1,S2,S3\na,1,2,3\n", r"time=\[...\]"),
        ("id,1,2,3\na,1,2,3\n", r"time=\[...\]"),
        ("id,control,2h,4h\na,1,2,3\n", "no time in 'control'"),
        ("id,t05,t1,t5\na,1,2,3\n", r"5 or 0\.5.*time="),
        ("id,0h,1h\na,1,2\nb,3,high\nc,4,5\n", "'1h', 'high' .for 'b'"),
        ("id\t0h\t1h\na\t1,234\t2\n", r"1234 or 1\.234.*decimal="),
        ("id,0h,1h\na,1,2\nb,1,2,3\nc,1,2\n", "row of 'b' has 4 fields"),
        ("time,Actb,Myc\n0h,1,2\n2h,3,4\n", "transpose"),
        (b"id,0h,1h\n\xe9,1,2\n", "encoding="),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "shape", "n_times", "obs"),
    [
        ("yeast_cell_cycle.txt", (2951, 17), 17, 0),
        ("fission_stress.csv", (6011, 36), 6, 0),
        ("helicobacter.txt", (24192, 5), 5, 1),
        ("circadian.txt", (250, 26), 13, 0),
        ("zebrafish_wide.txt", (338, 5), 5, 6),
    ],
)
def test_files_as_their_authors_saved_them(name, shape, n_times, obs):
    adata = tc.read_table(real_file(f"as-saved/{name}"))
    assert (adata.shape, adata.var["time"].nunique(), adata.obs.shape[1]) == (shape, n_times, obs)


@pytest.mark.parametrize(
    ("name", "message", "options", "shape"),
    [
        ("dexamethasone.tsv", "t05", {"time": DEXAMETHASONE}, (745, 46)),
        ("lung_stages.txt", "Adult.*time=", {"time": range(10)}, (156, 10)),
        ("yeast_workbook.xlsx", "threshold_b", {"sheet": "wt_log2_expression"}, (21, 13)),
    ],
)
def test_saved_files_that_need_an_argument(name, message, options, shape):
    with pytest.raises(ValueError, match=message):
        tc.read_table(real_file(f"as-saved/{name}"))
    assert tc.read_table(real_file(f"as-saved/{name}"), **options).shape == shape


def test_a_real_sample_sheet():
    name = "shoemaker2015_influenza"
    adata = tc.read_table(
        real_file(f"tidy/{name}.csv.gz"), samples=real_file(f"tidy/{name}.samples.csv")
    )
    np.testing.assert_array_equal(tc.get.trajectories(adata), tc.get.trajectories(real_table(name)))
