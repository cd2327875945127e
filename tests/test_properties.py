"""Properties of any design: uneven, with gaps, weights, conditions and lone replicates."""

import numpy as np
import pandas as pd
from helpers import assert_same, by_time, contents
from hypothesis import given
from hypothesis import strategies as st

import tempoclust as tc

N = 30


@st.composite
def experiments(draw):
    times = draw(st.lists(st.integers(0, 200), min_size=4, max_size=7, unique=True))
    lines = [
        (time / 4, f"c{condition}", f"r{replicate}")
        for condition in range(draw(st.integers(1, 2)))
        for time in times
        for replicate in range(draw(st.integers(1, 3)))
    ]
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    values = rng.normal(size=(N, len(lines)))
    values[rng.random(values.shape) < draw(st.sampled_from([0, 0.05]))] = np.nan
    time, condition, replicate = zip(*lines, strict=True)
    adata = by_time(values, time, condition=condition, replicate=replicate)
    adata.var["by_sample"] = rng.lognormal(size=len(lines))
    adata.layers["by_value"] = rng.lognormal(size=values.shape)
    tc.pp.setup(adata, weights=draw(st.sampled_from([None, "by_sample", "by_value"])))
    return adata


def analysis(adata, n_jobs=1):
    adata = adata.copy()
    tc.pp.dynamic(adata, df=1, block=False, n_jobs=n_jobs)
    tc.tl.smooth(adata, df=3, n_jobs=n_jobs)
    found = {
        "means": tc.get.trajectories(adata).to_numpy(),
        "pvalues": adata.obs["dynamic_pvalue"].to_numpy(),
        "curves": adata.obsm["spline"],
    }
    return {name: values[np.argsort(adata.obs_names)] for name, values in found.items()}


@given(experiments(), st.integers(0, 2**32), st.sampled_from([1 / 24, 60]))
def test_order_unit_and_threads_do_not_matter(adata, seed, factor):
    rng = np.random.default_rng(seed)
    other = adata[rng.permutation(N), rng.permutation(adata.n_vars)].copy()
    other.var["time"] *= factor
    assert_same(analysis(other, n_jobs=3), analysis(adata), rtol=1e-7)


@given(experiments(), st.sampled_from([1e-6, 50.0]))
def test_only_the_ratios_of_weights_matter(adata, factor):
    other = adata.copy()
    other.var["by_sample"] *= factor
    other.layers["by_value"] = other.layers["by_value"] * factor
    assert_same(analysis(other), analysis(adata), rtol=1e-7)


@given(experiments(), st.floats(-100, 100))
def test_an_offset_between_conditions_is_no_change(adata, offset):
    other = adata.copy()
    other.X += offset * (adata.var["condition"] == "c1").to_numpy()
    # The prior follows the level, which the offset moves for genes with gaps.
    found = (tc.pp.dynamic(x, df=1, trend=False, copy=True).obs for x in (adata, other))
    assert_same(*(obs["dynamic_pvalue"] for obs in found), rtol=1e-6)


TOOLS = {
    "kmeans": (2,),
    "fuzzy": (3,),
    "spline_clusters": (2,),
    "patterns": (),
    "smooth": (),
    "distance": (),
    "similar": ([f"g{i}" for i in range(9)],),
}


@given(experiments(), st.lists(st.tuples(st.sampled_from(list(TOOLS)), st.sampled_from("ab"))))
def test_only_the_last_call_under_each_key_leaves_a_trace(adata, calls):
    def after(calls):
        changed = adata.copy()
        for tool, key in calls:
            getattr(tc.tl, tool)(changed, *TOOLS[tool], key_added=key)
        return contents(changed)

    last = pd.DataFrame(calls[:6], columns=["tool", "key"]).drop_duplicates("key", keep="last")
    assert_same(after(calls[:6]), after(last.to_numpy()))
