"""A result owns its slots, and knows its input."""

import itertools

import anndata as ad
import numpy as np
import pytest
from helpers import assert_same, by_time, contents, reloaded, walks

import tempoclust as tc

#: Each tool, with the arguments under which it writes the most.
RUNS = {
    "modules": lambda a, **key: tc.tl.modules(a, **key),
    "kmeans": lambda a, **key: tc.tl.kmeans(a, 2, **key),
    "fuzzy": lambda a, **key: tc.tl.fuzzy(a, 4, **key),
    "penalized_kmeans": lambda a, **key: tc.tl.penalized_kmeans(a, 3, n_init=1, **key),
    "patterns": lambda a, **key: tc.tl.patterns(a, **key),
    "spline_clusters": lambda a, **key: tc.tl.spline_clusters(a, 3, **key),
    "consensus": lambda a, **key: tc.tl.consensus(
        a, [2, 3], n_resamples=4, n_references=0, store_matrix=True, **key
    ),
    "combine": lambda a, **key: tc.tl.combine(a, ["true_cluster", "half"], **key),
    "merge": lambda a, **key: tc.tl.merge(a, "true_cluster", [0, 1], **key),
    "smooth": lambda a, **key: tc.tl.smooth(a, **key),
    "distance": lambda a, **key: tc.tl.distance(a, **key),
    "neighbors": lambda a, **key: tc.tl.neighbors(a, 4, **key),
    "similar": lambda a, **key: tc.tl.similar(a, "gene1", **key),
    "dynamic": lambda a, **key: tc.pp.dynamic(a, **key),
}


@pytest.fixture
def adata():
    made = tc.datasets.simulate(60, n_clusters=3, times=5, n_replicates=2)
    made.obs["half"] = np.arange(60) % 2
    return made


def sets_of(adata, key):
    return {name: list(genes) for name, genes in adata.obs_names.groupby(adata.obs[key]).items()}


@pytest.mark.parametrize("first", RUNS)
def test_any_tool_replaces_all_that_any_other_left(first, adata, tmp_path):
    earlier = reloaded(RUNS[first](adata, key_added="x", copy=True), tmp_path)
    for second in ("kmeans", "fuzzy", "distance"):
        found, fresh = (RUNS[second](a, key_added="x", copy=True) for a in (earlier, adata))
        assert_same(contents(found), contents(fresh))


def test_merging_in_place_drops_the_memberships(adata):
    tc.tl.fuzzy(adata, 3)
    tc.tl.merge(adata, "fuzzy", [0, 1], key_added="fuzzy")
    assert [name for name in [*adata.obs, *adata.obsm] if name.startswith("fuzzy")] == ["fuzzy"]
    assert tc.pl.trajectories(adata, "fuzzy", show=False) is not None


@pytest.mark.parametrize("with_record", [True, False])
def test_scores_of_a_larger_k_go(adata, with_record):
    cells = adata.T.copy()
    cells.obs["kmeans_score_note"] = "mine"
    for k in (5, 2):
        tc.tl.kmeans(adata, k)
        tc.tl.score_cells(cells, adata, "kmeans")
        if not with_record:  # as in format 1
            del cells.uns["kmeans_score"]
    scores = [name for name in cells.obs if name.startswith("kmeans_score")]
    assert scores == ["kmeans_score_note", "kmeans_score_0", "kmeans_score_1"]


def test_the_users_own_columns_and_a_copied_result_stay(adata):
    tc.tl.modules(adata)
    adata.obs["modules_core"] = 1
    adata.obs["old"], adata.uns["old"] = adata.obs["modules"], adata.uns["modules"]
    tc.tl.kmeans(adata, 2, key_added="modules")
    assert {"old", "modules_core"} <= set(adata.obs)
    tc.tl.kmeans(adata, 2, key_added="old")
    assert "modules" in adata.obs


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda a: tc.tl.distance(a, "dtw"), lambda a: tc.tl.neighbors(a, key_added="dtw")),
        (lambda a: tc.tl.neighbors(a, key_added="dtw"), lambda a: tc.tl.distance(a, "dtw")),
        (RUNS["modules"], lambda a: RUNS["kmeans"](a, key_added="modules_confidence")),
        (lambda a: RUNS["kmeans"](a, key_added="consensus_3"), RUNS["consensus"]),
        (RUNS["smooth"], lambda a: tc.tl.kmeans(a, 2, use_rep="spline", key_added="spline")),
    ],
)
def test_no_result_overwrites_another(first, second, adata):
    first(adata)
    before = contents(adata)
    with pytest.raises(ValueError, match="would overwrite"):
        second(adata)
    assert_same(contents(adata), before)


def test_curves_that_a_rerun_reads_stay(adata):
    tc.tl.spline_clusters(adata, 3)
    tc.tl.spline_clusters(adata, 2, use_rep="spline_clusters_spline")
    assert len(tc.pl.spline_clusters(adata, show=False)) == 4


def test_a_consensus_that_has_lost_a_part_says_so(adata):
    RUNS["consensus"](adata)
    tc.tl.kmeans(adata, 5, key_added="consensus_2")
    with pytest.raises(ValueError, match="has replaced obs"):
        tc.pl.consensus_items(adata, 2, show=False)
    del adata.obsm["consensus_order"]
    with pytest.raises(ValueError, match=r"no obsm\['consensus_order'\]"):
        tc.pl.consensus_cdf(adata, show=False)


def test_terms_are_of_the_clusters_that_were_tested(adata):
    tc.tl.kmeans(adata, 3)
    tc.tl.enrich(adata, "kmeans", {"first": sets_of(adata, "kmeans")["0"]})
    tc.tl.kmeans(adata, 3, random_state=1)  # the same clusters
    assert tc.pl.enrich(adata[::-2], show=False) is not None
    adata.obs.loc[sets_of(adata, "kmeans")["1"][0], "kmeans"] = "2"  # a gene of no set
    with pytest.raises(ValueError, match="Enrich it again"):
        tc.pl.enrich(adata, show=False)


def changes(log):
    return [message for message in log if "has changed" in message]


def swap_two_times(adata):
    adata.var["time"] = adata.var["time"].replace({0: 1, 1: 0})


CHANGES = {
    "one value": lambda a: a.X.__setitem__((7, 3), a.X[7, 3] + 0.01),
    "one gap": lambda a: a.X.__setitem__((7, 3), np.nan),
    "sign": lambda a: a.X.__imul__(-1),
    "standardize": tc.pp.standardize,
    "order of times": swap_two_times,
    "spacing": lambda a: tc.pp.setup(a, time=a.var["time"].to_numpy() ** 2),
    "weights": lambda a: tc.pp.setup(a, weights="w"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_input_is_told_once(change, adata, log):
    adata.var["w"] = np.arange(1.0, 11)
    tc.tl.pam(adata, 3)
    CHANGES[change](adata)
    tc.pl.heatmap(adata, "pam", show=False)
    assert len(changes(log)) == 1


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("distance", lambda a: tc.tl.pam(a, 2, distances="slope_distances")),
        ("smooth", lambda a: tc.tl.kmeans(a, 2, use_rep="spline_derivative")),
        ("consensus", lambda a: tc.get.profiles(a, "consensus_2")),
        ("consensus", lambda a: tc.pl.consensus(a, show=False)),
        ("spline_clusters", lambda a: tc.pl.dendrogram(a, "spline_clusters", show=False)),
        ("kmeans", lambda a: tc.tl.assign(a, "kmeans")),
    ],
)
def test_whatever_builds_on_a_result_tells_of_a_change(first, then, adata, log):
    RUNS[first](adata)
    then(adata)
    assert not changes(log)
    adata.X *= 2
    then(adata)
    assert changes(log)


def test_a_combination_tells_when_a_part_was_rerun(adata, log):
    RUNS["combine"](adata)
    adata.obs["half"] = np.arange(60) // 30
    tc.get.profiles(adata, "combined")
    assert len(changes(log)) == 1


def test_what_leaves_the_input_as_it_was_is_not_told(adata, log, tmp_path):
    adata.X[3, 4] = np.nan
    tc.tl.kmeans(adata, 3, mask_obs=np.arange(60) > 1)
    adata = reloaded(adata[::-2, ::-1], tmp_path)
    adata.X, adata.obs_names = adata.X.astype(np.float32), adata.obs_names.str.upper()
    tc.pp.setup(adata, time=adata.var["time"].to_numpy() * 60, unit="min")
    tc.get.clusters(adata, "kmeans")
    assert not changes(log)


@pytest.mark.parametrize("uns_merge", [None, "same"])
@pytest.mark.parametrize("tool", ["kmeans", "modules", "spline_clusters", "consensus"])
def test_profiles_are_the_same_after_concat(tool, uns_merge, adata):
    RUNS[tool](adata)
    joined = ad.concat([adata[30:], adata[:30]], merge="same", uns_merge=uns_merge)
    for key in {tool, "consensus_2"} & set(adata.obs):
        assert_same(tc.get.profiles(joined, key), tc.get.profiles(adata, key), rtol=1e-12)


def test_what_concat_has_lost_is_not_guessed(adata):
    tc.tl.kmeans(adata, 3, sample="rep1", key_added="one")
    tc.tl.fuzzy(adata, 3, metric="slope")
    joined = ad.concat([adata[:30], adata[30:]], merge="same")
    with pytest.raises(ValueError, match="uns_merge='same'"):
        tc.get.profiles(joined, "one")
    with pytest.raises(ValueError, match="metric"):
        tc.tl.split(joined, "fuzzy", 0)
    tc.tl.kmeans(joined, 2, key_added="fuzzy")
    assert "fuzzy_core" not in joined.obs


@pytest.mark.parametrize("uns_merge", [None, "same", "first"])
def test_the_labels_of_two_runs_are_not_mixed(uns_merge, adata):
    a, b = (tc.tl.kmeans(half, 3, copy=True) for half in (adata[:30], adata[30:]))
    with pytest.raises(ValueError, match="separate runs"):
        tc.get.profiles(ad.concat([a, b], merge="same", uns_merge=uns_merge), "kmeans")
    tc.tl.assign(b, "kmeans", reference=a, key_added="kmeans")
    assert len(tc.get.profiles(ad.concat([a, b], merge="same"), "kmeans")) == 3


def in_unit(times, unit):
    adata = by_time(walks(5, len(times)), times)
    adata.var_names = [f"{unit}{name}" for name in "abc"[: len(times)]]
    return tc.pp.setup(adata, unit=unit, copy=True)


@pytest.mark.parametrize("uns_merge", [None, "first"])
def test_minutes_and_hours_are_converted_after_concat(uns_merge, tmp_path):
    for parts in itertools.permutations([in_unit([0, 30], "min"), in_unit([1, 2, 4], "h")]):
        joined = reloaded(ad.concat(parts, axis=1, uns_merge=uns_merge), tmp_path)
        assert list(tc.get.trajectories(joined).columns) == [0, 0.5, 1, 2, 4]
        assert tc.pp.setup(joined, copy=True).uns["tempoclust"]["unit"] == "h"
    joined.var["time"] = [60, 120, 240, 0, 30]  # converted by hand
    assert list(tc.get.trajectories(joined).columns) == [0, 30, 60, 120, 240]
    with pytest.raises(ValueError, match="cannot be converted"):
        tc.get.trajectories(ad.concat([in_unit([1, 2], "stage"), in_unit([3, 4], "h")], axis=1))


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_every_table_plots_after_read_lazy(kind, adata, tmp_path):
    RUNS["consensus"](adata)
    tc.tl.choose_k(adata, [2, 3], criteria="silhouette")
    tc.tl.kmeans(adata, 3)
    tc.tl.enrich(adata, "kmeans", sets_of(adata, "kmeans"))
    reloaded(adata, tmp_path, kind)
    for plot in (
        tc.pl.enrich,
        tc.pl.choose_k,
        tc.pl.consensus,
        lambda a, show: tc.pl.heatmap(a, "kmeans", terms="enrich", show=show),
    ):
        assert plot(ad.experimental.read_lazy(tmp_path / f"saved.{kind}"), show=False) is not None
