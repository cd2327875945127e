"""Names, sheets and files in other words than those of the other tests, large and tiny."""

import itertools
import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tempoclust as tc
from tempoclust.cli import main

SAMPLES = [f"{t}h_{r}" for t in (0, 2, 6) for r in (1, 2)]
TIMES = [0, 0, 2, 2, 6, 6]
DONORS = ["Al", "Bo", "Cy", "Di", "Ed", "Flo"]


def named(pattern, **levels):
    parts = itertools.product(*(text.split() for text in levels.values()))
    return [pattern.format(**dict(zip(levels, part, strict=True))) for part in parts]


def table(names, n=12):
    """Unrelated numbers for a few genes; counts that agree between samples for many."""
    rng, names = np.random.default_rng(0), list(names)
    if n < 50:
        values = rng.integers(20, 900, (n, len(names)))
    else:
        values = rng.poisson(rng.lognormal(5, 1.5, (n, 1)) * rng.lognormal(0, 0.2, (n, len(names))))
    return pd.DataFrame(values, pd.Index([f"g{i}" for i in range(n)], name="gene"), names)


def sheet_of(**levels):
    made = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    return made.set_axis(pd.Index([f"lib{i}" for i in range(len(made))], name="sample"))


def design(adata):
    """The distinct times and conditions, in the order of the samples."""
    return [list(dict.fromkeys(adata.var.get(role, []))) for role in ("time", "condition")]


def read_either(long, sheet, **options):
    values = table(sheet.index)
    if not long:
        return tc.read_table(values, samples=sheet, **options)
    tidy = values.reset_index().melt("gene", var_name="sample").join(sheet, on="sample")
    return tc.read_long(tidy, gene="gene", time="time", value="value", **options)


@pytest.mark.parametrize("n", [12, 1000])
@pytest.mark.parametrize("conditions", ["Normoxia Hypoxia", "RAW THP1", "NR R", "BR mock"])
def test_conditions_that_look_like_measures_or_replicates(conditions, n):
    adata = tc.read_table(table(named("{c}_{t}h_rep{r}", c=conditions, t="0 3 9", r="1 2"), n))
    assert design(adata) == [[0, 3, 9], conditions.split()]


@pytest.mark.parametrize(
    ("names", "times", "conditions"),
    [
        (named("P{s}D{t}", s="1 2 3", t="0 2 7"), [0, 2, 7], []),
        (named("P{s}_{t}", s="1 2 3", t="0 2 7"), [0, 2, 7], []),
        (named("P{s}_day{t}", s="3 8", t="1 2 3"), [1, 2, 3], ["P3", "P8"]),
        (named("P{t}_T{r}", t="7 14", r="1 2"), [7, 14], []),
        (named("Intensity.Liver_Ins_{t}s_Bio{r}", t="0 5 30", r="1 2 7"), [0, 5, 30], []),
        (named("{c}, {t}h, biological rep {r}", c="a_b c", t="0 2", r="1 2"), [0, 2], ["a_b", "c"]),
        (["cold_1h", "cold_3h", "heat_2h", "heat_4h"], [1, 3, 2, 4], ["cold", "heat"]),
        (["wt_0h_rep1", "wt_2h_rep2", "A_0h", "A_2h"], [0, 2], ["wt", "A"]),
        ([f"star/{s}/{s}Aligned.sortedByCoord.out.bam" for s in SAMPLES], [0, 2, 6], []),
    ],
)
def test_names(names, times, conditions):
    assert design(tc.read_table(table(names))) == [times, conditions]


def test_a_stage_with_a_number_is_no_time():
    stages = ["zygote", "2-cell", "4-cell", "morula"]
    values = table(named("{s}_{r}", s=" ".join(stages), r="1 2"))
    with pytest.raises(ValueError, match="stages="):
        tc.read_table(values)
    assert design(tc.read_table(values, stages=stages)) == [[0, 1, 2, 3], []]


@pytest.mark.parametrize(
    ("names", "time", "times", "conditions"),
    [
        (["Mock_rep1", "Mock_rep2", *SAMPLES[2:]], {"Mock": 0}, [0, 2, 6], []),
        (["Pre_A", "Pre_B", *SAMPLES[2:]], {"Pre_A": 0, "Pre_B": 0}, [0, 2, 6], []),
        (["SD_1", "SD_2", *SAMPLES[2:]], {"SD": 0}, [0, 2, 6], []),
        (["Ctrl", "Ctrl_2h", "Ctrl_6h"], {"Ctrl": 0}, [0, 2, 6], []),
        (["ut1", "ut2", "TNF 30 min", "TNF 90 min"], {"ut1": 0, "ut2": 0}, [0, 30, 90], []),
        (["0h", "2h", "ON"], {"ON": "16h"}, [0, 2, 16], []),
        (named("{c}_{t}", c="wt ko", t="pre 2h 6h"), {"pre": 0}, [0, 2, 6], ["wt", "ko"]),
        (
            ["PBS", "wt_LPS_2h", "wt_LPS_4h", "ko_LPS_2h", "ko_LPS_4h"],
            {"PBS": 0},
            [0, 2, 4],
            ["PBS", "wt_LPS", "ko_LPS"],
        ),
    ],
)
def test_a_mapping_adds_the_times_that_are_missing(names, time, times, conditions):
    with pytest.raises(ValueError, match="time"):
        tc.read_table(table(names))
    adata = tc.read_table(table(names), time=time)
    assert (adata.n_vars, design(adata)) == (len(names), [times, conditions])


def test_shallow_libraries_are_samples():
    values = table(["Mock", *named("{c}_{t}h", c="LD SD", t="2 6")], 1000)
    values[["Mock", "SD_2h", "SD_6h"]] //= 100
    with pytest.raises(ValueError, match="no time in 'Mock'"):
        tc.read_table(values)
    assert design(tc.read_table(values.drop(columns="Mock"))) == [[2, 6], ["LD", "SD"]]


def test_annotations_on_the_scale_of_the_samples():
    rng, values = np.random.default_rng(1), np.log2(table(SAMPLES, 1000) + 1)
    extra = {
        "Description": np.nan,
        "logFC": rng.normal(size=1000),
        "logCPM": values.mean(axis=1),
        "FDR": rng.random(1000),
        "pI": rng.uniform(4, 11, 1000),
    }
    assert list(tc.read_table(values.assign(**extra)).obs) == list(extra)


def test_spreads_and_significance_are_no_conditions():
    rng, means = np.random.default_rng(1), table(["0h", "2h", "6h"], 1000) / 3
    assert tc.read_table(means.join((means / 6).add_suffix(" SD"))).n_vars == 3
    with pytest.raises(ValueError, match=r"columns='\*h expr'"):
        tc.read_table(means.add_suffix(" expr").join((means / 6).add_suffix(" err")))
    changes = (means * 0 + rng.normal(size=means.shape)).add_prefix("FC_")
    with pytest.raises(ValueError, match=r"columns='FC_\*h'"):
        tc.read_table(changes.join(np.log(means + 1).add_prefix("minusLogP_")))


def test_a_sheet_names_the_experiments_of_maxquant():
    counts = table(["A1", "A2", "B1", "B2", "C1", "C2"], 100)
    scales = {"Peptides ": 1, "iBAQ ": 10**5, "LFQ intensity ": 10**6}
    values = pd.concat([(counts * x).add_prefix(name) for name, x in scales.items()], axis=1)
    values["iBAQ peptides"] = 7
    sheet = pd.DataFrame({"time": TIMES}, counts.columns)
    with pytest.raises(ValueError, match=r"columns='LFQ intensity \*'"):
        tc.read_table(values, samples=sheet)
    for columns, scale in [("LFQ intensity *", 10**6), ("iBAQ", 10**5)]:
        adata = tc.read_table(values, samples=sheet, columns=columns)
        np.testing.assert_array_equal(adata.X, counts * scale)


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("word", ["diet", "plant", "dose (mg/kg)"])
def test_a_factor_is_not_taken_for_the_batch_or_the_subject(word, long):
    sheet = sheet_of(**{word: ["rice", "maize"]}, time=[0, 4], rep=[1, 2])
    sheet["batch"] = [1] * 4 + [2] * 4
    with pytest.raises(ValueError, match="averaged") as caught:
        read_either(long, sheet)
    offered = re.search("condition='(.*?)'", str(caught.value))[1]
    assert read_either(long, sheet, condition=offered).var["condition"].nunique() == 2


@pytest.mark.parametrize("pattern", ["{c}_{t}h", "{c}{t}"])
@pytest.mark.parametrize("levels", [["wt", "ko"], ["A", "B"]])
def test_groups_that_state_the_time_too(pattern, levels):
    sheet = sheet_of(group=levels, time=[0, 4, 8], rep=[1, 2])
    sheet["group"] = [pattern.format(c=c, t=t) for c, t, _ in sheet.to_numpy()]
    assert design(read_either(False, sheet)) == [[0, 4, 8], levels]
    assert sorted(design(read_either(True, sheet, condition="group"))[1]) == sorted(levels)


def test_the_names_in_a_long_table_are_not_averaged():
    names = named("{c}_{t}h_{r}", c="wt ko", t="0 4", r="1 2")
    sheet = pd.DataFrame({"time": [0, 0, 4, 4] * 2}, names)
    with pytest.raises(ValueError, match="condition='sample'"):
        read_either(True, sheet)
    assert design(read_either(True, sheet, condition="sample")) == [[0, 4], ["ko", "wt"]]


@pytest.mark.parametrize("long", [False, True])
def test_libraries_remarks_and_measurements_need_no_question(long):
    sheet = sheet_of(time=[0, 4, 8], library=["x", "y"], lane=[1, 2])
    sheet["library"] = np.repeat(["Kx", "Ab", "Qr", "Zz", "Mm", "Tt"], 2)
    assert read_either(long, sheet).var["replicate"].nunique() == 6
    sheet = sheet_of(time=[0, 4, 8], rep=[1, 2, 3, 4]).assign(
        RIN=[8, 9, 9, 8, 7.1, 9, 8, 8, 9, 9.9, 8, 9], note=["low yield", *[None] * 11]
    )
    assert design(read_either(long, sheet)) == [[0, 4, 8], []]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strain": ["WT", *["wt"] * 5, *["ko"] * 6]}, "'WT', 'wt' differ in spelling alone"),
        ({"drug": [None, "x"] * 6}, "Fill the empty cells of 'drug'"),
    ],
)
def test_slips_in_a_sheet(change, message):
    sheet = sheet_of(strain=["wt", "ko"], time=[0, 4, 8], rep=[1, 2]).assign(**change)
    with pytest.raises(ValueError, match=message):
        read_either(False, sheet.drop(columns="rep"))


def test_a_sheet_in_unknown_words_is_asked_for_step_by_step():
    sheet = sheet_of(volunteer=["v1", "v2", "v3", "v4"], visit=[0, 3, 7])
    for asked in (sheet, sheet.assign(age=np.repeat([30, 41, 55, 60], 3))):
        with pytest.raises(ValueError, match="time='visit'"):
            read_either(False, asked)
        with pytest.raises(ValueError, match="replicate='volunteer'"):
            read_either(False, asked, time="visit")
        adata = read_either(False, asked, time="visit", replicate="volunteer")
        assert design(adata) == [[0, 3, 7], []]


def test_genotypes_that_share_no_time_stay_apart():
    sheet = sheet_of(time=[1, 2, 3, 4], rep=[1, 2]).assign(genotype=["wt", "wt", "ko", "ko"] * 2)
    assert design(read_either(False, sheet)) == [[1, 2, 3, 4], ["wt", "ko"]]


def test_an_absent_sample_is_not_found_in_another_name():
    sheet = sheet_of(time=[0, 4, 8])
    with pytest.raises(ValueError, match="Only in the sample sheet: 'lib2'"):
        tc.read_table(table(["lib0", "lib1", "lib2_padj"]), samples=sheet)


@pytest.mark.parametrize("column", ["sex", "donor"])
@pytest.mark.parametrize("factor", ["treatment", None])
def test_names_that_repeat_the_sheet_add_no_condition(column, factor):
    sheet = sheet_of(treatment=["LPS", "mock"], **{column: ["Fe", "Ma"]}, time=[0, 4, 8])
    sheet.index = [f"{a}_{b}_{t}h" for a, b, t in sheet.to_numpy()]
    sheet = sheet if factor else sheet.drop(columns="treatment")
    assert design(read_either(False, sheet)) == [[0, 4, 8], ["LPS", "mock"]]


@pytest.mark.parametrize("long", [False, True])
def test_titles_may_spell_the_sheet_in_their_own_way(long):
    sheet = sheet_of(genotype=["WT", "KO"], sex=["M", "F"], time=[0, 4])
    sheet.index = named("{g} {s} {t}h", g="wild mutant", s="male female", t="0 4")
    adata = read_either(long, sheet, **({"condition": "genotype"} if long else {}))
    assert sorted(design(adata)[1]) == ["KO", "WT"]
    assert list(adata.uns["tempoclust"]["covariates"]) == ["sex"]


def test_a_mapping_completes_a_column_of_any_name():
    sheet = sheet_of(visit=["pre", "2h", "6h"], rep=[1, 2])
    with pytest.raises(ValueError, match=r"time=\{'pre': 0\}"):
        read_either(False, sheet, time="visit")
    assert design(read_either(False, sheet, time={"pre": 0})) == [[0, 2, 6], []]


def test_a_constant_replicate_keeps_its_column():
    assert (
        list(read_either(False, sheet_of(time=[0, 4], replicate=[1])).var["replicate"]) == ["1"] * 2
    )


def test_stages_are_offered_in_the_order_of_a_long_table():
    with pytest.raises(ValueError, match=r"stages=\['egg', 'larva', 'adult'\]"):
        read_either(True, sheet_of(time=["egg", "larva", "adult"]))


def test_a_flag_quotes_a_name_with_a_comma(tmp_path, capsys):
    sheet = sheet_of(**{"dose, mg": [0, 5]}, time=[0, 4, 8], rep=[1, 2])
    sheet.to_csv(tmp_path / "s.csv")
    table(sheet.index).to_csv(tmp_path / "t.csv")
    command = [str(tmp_path / "t.csv"), "--samples", str(tmp_path / "s.csv")]
    command += ["-o", str(tmp_path / "out"), "--method", "kmeans", "-k", "1"]
    assert main(command) == 1
    flag = re.search("--factors '.*?'", capsys.readouterr().err)[0]
    assert main([*command, *shlex.split(flag)]) == 0


def test_samples_in_rows_are_described_at_either_end():
    sheet = sheet_of(temp=[20, 30], time=[0, 4, 8])
    for turned in (
        sheet.join(table(sheet.index).T),
        table(sheet.index).T.join(sheet.iloc[:, ::-1]),
    ):
        with pytest.raises(ValueError, match="condition='temp'"):
            tc.read_table(turned, transpose=True)
        assert tc.read_table(turned, transpose=True, condition="temp").shape == (12, 6)
    for names, n in [
        (named("{t}h_{r}", t="0 1 2 4 8", r="1 2 3"), 12),
        (["a_0", "b_0", "a_9", "b_9"], 60),
    ]:
        with pytest.raises(ValueError, match="transpose=True"):
            tc.read_table(table(names, n).T)
    assert tc.read_table(table(["wt_0", "wt_10", "wt_30"]).assign(Time="late")).n_vars == 3


@pytest.mark.parametrize(
    ("rows", "times"),
    [
        ([["id", "0h", None, "2h", None, "6h", None]], TIMES),
        ([["id", "0h", None, None, "2h", None, None]], [0, 0, 0, 2, 2, 2]),
        ([[None, "0h", None, None, "2h", None, "6h"], ["id", *"abcaba"]], [0, 0, 0, 2, 2, 6]),
        (
            [[None, "0h", None, "2h", None, "6h", None], ["id", *DONORS]],
            TIMES,
        ),
    ],
)
def test_cells_merged_over_replicates(rows, times, tmp_path):
    book = openpyxl.Workbook()
    for row in (*rows, *table(SAMPLES).itertuples()):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    adata = tc.read_table(tmp_path / "t.xlsx")
    assert list(adata.var["time"]) == times
    np.testing.assert_array_equal(adata.X, table(SAMPLES))


@pytest.mark.parametrize("above", ["", "# made by a program\n", "Counts\n\n"])
@pytest.mark.parametrize("line", ["{g},{n}", "{g}\tsymbol\t{n}", "{g}\t{n}.0"])
def test_files_without_a_header_keep_their_first_gene(above, line, tmp_path):
    for name, column in table(SAMPLES).items():
        lines = [line.format(g=g, n=n) for g, n in [*column.items(), ("no_feature", 9)]]
        (tmp_path / f"{name}.txt").write_text(above + "\n".join(lines))
    np.testing.assert_array_equal(tc.read_table(tmp_path).X, table(SAMPLES))


def test_salmons_folders_match_a_sheet(tmp_path):
    for name, column in table("abcdef").items():
        (tmp_path / f"{name}_quant").mkdir()
        column.rename("NumReads").to_csv(tmp_path / f"{name}_quant" / "quant.sf", sep="\t")
    adata = tc.read_table(
        sorted(tmp_path.iterdir()), samples=pd.DataFrame({"time": TIMES}, [*"abcdef"])
    )
    assert list(adata.var["time"]) == TIMES


def test_thousands_between_no_break_spaces(tmp_path):
    (tmp_path / "t.csv").write_text(
        "id;0h;2h\na;1\xa0234,5;2\xa0000,1\nb;3\xa0000,5;4,5\n", "utf-8"
    )
    assert tc.read_table(tmp_path / "t.csv").X.tolist() == [[1234.5, 2000.1], [3000.5, 4.5]]
