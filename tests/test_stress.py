"""Awkward input and awkward callers, across all tools and metrics."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
from helpers import assert_same, by_time, contents, same_partition, walks

import tempoclust as tc
from tempoclust._metrics.table import METRICS
from tempoclust._parse.errors import AmbiguousTimesError, NoTimesError
from tempoclust._parse.names import read_names

TIMES = np.array([8, 0, 2, 2, 24, 1, 12, 4])
#: Each clusterer's arguments, and some with every metric.
CALLS = {
    "modules": ("modules", {}),
    "patterns": ("patterns", {}),
    "consensus": ("consensus", {"n_clusters": [2, 3], "n_resamples": 8, "n_references": 5}),
    "tight": ("tight", {"n_clusters": 3, "k_start": 4}),
    **{
        name: (name, {"n_clusters": 3})
        for name in ("kmeans", "fuzzy", "spline_clusters", "penalized_kmeans")
    },
    **{
        f"{name}, raw": (name, {"n_clusters": 3, "standardize": False})
        for name in ("kmeans", "fuzzy", "penalized_kmeans", "tight", "hierarchical", "consensus")
    },
    "kmeans, dtw": ("kmeans", {"n_clusters": 3, "metric": "dtw"}),
    **{
        f"{name}, {metric}": (name, {"n_clusters": 3, "metric": metric})
        for name in ("pam", "hierarchical")
        for metric in METRICS
    },
}


def counts():
    shapes = tc.datasets.simulate(45, n_clusters=3, times=7, noise=0.15, level_sd=0.2).X
    return (1000 * shapes[:, np.unique(TIMES, return_inverse=True)[1]]).astype(int)


def labels(call, adata):
    name, options = CALLS[call]
    return getattr(tc.tl, name)(adata, copy=True, **options).obs[name]


@pytest.mark.parametrize("call", CALLS)
def test_magnitude_and_dtype_do_not_matter(call):
    expected = labels(call, by_time(counts(), TIMES))
    assert expected.nunique() > 1
    # The Fréchet distance weighs values against time, so it is not meant to be free of scale.
    factors = [1.0] if "frechet" in call else [1.0, 2.0**-510, 2.0**486]
    for factor in factors:
        assert list(labels(call, by_time(counts() * factor, TIMES))) == list(expected)
    assert labels(call, by_time(counts().astype("float32"), TIMES)).nunique() == expected.nunique()


@pytest.mark.filterwarnings("ignore:.*names are not unique")
@pytest.mark.parametrize("call", CALLS)
def test_constant_duplicate_and_empty_rows_with_odd_names(call):
    values = np.vstack([counts(), counts()[:3], np.full((2, 8), 7), np.full(8, np.nan)])
    adata = by_time(values, TIMES)
    adata.obs_names = ["$α_{", "基因", "same", "same", *adata.obs_names[4:]]
    found = labels(call, adata).cat.codes.to_numpy()
    assert list(found[45:48]) == list(found[:3])
    assert found[48] == found[49]
    assert found[50] == -1


@pytest.mark.parametrize("call", CALLS)
def test_one_gene_and_none(call):
    name, options = CALLS[call]
    for n in (0, 1):
        adata = by_time(counts()[:n], TIMES)
        options = {**options, **{key: 1 for key in ("n_clusters", "k_start") if key in options}}
        if n == 0 or name == "consensus":
            with pytest.raises(ValueError, match="rows"):
                getattr(tc.tl, name)(adata, **options)
        else:
            assert getattr(tc.tl, name)(adata, copy=True, **options).obs[name].count() == 1


def test_more_rows_than_a_32_bit_pair_index_holds():
    values, tc.settings.max_memory = walks(47_000, 3), "8MB"
    values[-1] = values[-2] + 1e-9
    adata = by_time(values)
    tc.tl.senators(adata, 20)
    tc.tl.pam(adata, 3)
    assert adata.obs["pam"].iloc[-1] == adata.obs["pam"].iloc[-2]
    tc.tl.neighbors(adata, 2)
    assert adata.obsp["distances"][46_999].indices.tolist() == [46_998]
    with pytest.raises(ValueError, match=r"17\.67 GB"):
        tc.tl.distance(adata)


def analysis(seed):
    adata = tc.datasets.simulate(400, level_sd=0, random_state=seed)
    tc.tl.pam(adata, 5, metric="dtw")
    tc.tl.modules(adata)
    tc.tl.consensus(adata, [4, 5], n_resamples=10, n_references=0)
    return contents(adata)["obs"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_from_threads_forked_workers_and_dask():
    expected = list(map(analysis, range(3)))
    assert same_partition(expected[0]["modules"], expected[0]["true_cluster"])
    with ThreadPoolExecutor(3) as pool:
        runs = [list(pool.map(analysis, range(3)))]
    runs.append(dask.compute(*map(dask.delayed(analysis), range(3)), scheduler="threads"))
    if sys.platform == "linux":
        with multiprocessing.get_context("fork").Pool(2) as forked:
            runs.append(forked.map(analysis, range(3)))
    for run in runs:
        assert_same(dict(enumerate(run)), dict(enumerate(expected)))


def test_without_a_writable_cache():
    script = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []; "
        "import tempoclust as tc; a = tc.datasets.toy(); tc.tl.distance(a); print(list(a.obsp))"
    )
    assert b"slope_distances" in subprocess.check_output([sys.executable, "-c", script])


def test_generated_headers_are_read_as_they_were_written():
    rng = np.random.default_rng(0)
    forms = ["{}h", "{} min", "Day {}", "ZT{}", "{}hpf", "t{}", "{}dpi", "week_{}", "T{}min"]
    for _ in range(1500):
        times = rng.choice([0, 0.25, 0.5, 1, 2, 3, 4.5, 8, 12, 24, 120], rng.integers(3, 7), False)
        form, glue, prefix = rng.choice(forms), rng.choice(list("_- ")), rng.choice(["", "MCF7"])
        conditions = [[""], ["wt", "ko"], ["Ctrl", "LPS", "dex"]][rng.integers(3)]
        replicates = [[""], ["rep1", "rep2"], ["R1", "R2", "R3"], ["A", "B"]][rng.integers(4)]
        design, order = (
            [(c, t, r) for c in conditions for t in times for r in replicates],
            rng.permutation(3),
        )
        parts = ([(c, form.format(f"{t:g}"), r)[i] for i in order] for c, t, r in design)
        names = [glue.join(filter(None, [prefix, *part])) for part in parts]
        try:
            found = read_names(names)
        except AmbiguousTimesError:
            assert glue == "-", names  # only a hyphen has two meanings
            continue
        assert list(found.times) == [t for _, t, _ in design], names
        assert (found.conditions or [""] * len(names)) == [c for c, _, _ in design], names


def test_any_header_is_read_or_refused():
    rng, n_read = np.random.default_rng(0), 0
    pieces = [
        *"0123456789" * 2,
        *"._-, :#()éµ²٣+",
        "h",
        "min",
        "day",
        "rep",
        "X",
        "e",
        "p",
        "t",
        "R",
    ]
    for _ in range(6000):
        names = ["".join(rng.choice(pieces, rng.integers(6))) for _ in range(rng.integers(4))]
        try:
            found = read_names(names)
        except (AmbiguousTimesError, NoTimesError):
            continue
        n_read += 1
        assert len(found.times) == len(names)
        assert np.isfinite(found.times).all()
    assert n_read > 50


def test_any_damaged_table_is_read_or_refused(tmp_path):
    rng, n_read = np.random.default_rng(0), 0
    clean = "# note\nid,0h_1,0h_2,2h_1,2h_2,p\na,1,2.5,3,4,0.1\nb,5,,7,8,x\nc,9,10,11,12,1\n"
    for _ in range(400):
        text = list(clean)
        for at in rng.integers(len(text), size=rng.integers(1, 12)):
            text[at] = rng.choice(["", "", *',;\t\n"#. -e'])
        (tmp_path / "t.csv").write_text("".join(text))
        try:
            n_read += tc.read_table(tmp_path / "t.csv").n_vars >= 2
        except ValueError as error:
            assert type(error) is ValueError  # noqa: PT017
    assert n_read > 20
