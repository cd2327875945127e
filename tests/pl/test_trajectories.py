import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import by_time, walks

import tempoclust as tc


@pytest.fixture
def adata():
    adata = tc.datasets.toy()
    tc.tl.pam(adata, 3, sample="rep2")
    return adata


def members(ax):
    return np.array(ax.collections[-1].get_segments())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_overlay_draws_what_was_clustered_on_true_time(adata):
    adata.uns["pam_colors"] = ["red", "green", "blue"]
    ax = tc.pl.trajectories(adata, "pam", show=False)
    values = tc.get.trajectories(adata, sample="rep2")
    groups = values.groupby(adata.obs["pam"], observed=True)
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[-3:]], groups.mean())
    assert [line.get_color() for line in ax.lines[-3:]] == ["red", "green", "blue"]
    assert (members(ax)[:, :, 0] == [0, 2, 4, 8, 12, 18, 24]).all()
    assert sorted(members(ax)[:, 0, 1]) == sorted(values[0])
    assert legend(ax) == [f"{name}  (n = {size})" for name, size in groups.size().items()]
    assert ax.get_xlabel() == "Time (h)"


def test_one_cluster_or_panels(adata):
    sizes = adata.obs["pam"].value_counts()
    assert len(members(tc.pl.trajectories(adata, "pam", clusters=1, show=False))) == sizes["1"]
    axes = tc.pl.trajectories(adata, "pam", clusters=["2", "0"], show=False)
    assert [ax.get_title() for ax in axes] == [f"pam {c}  (n = {sizes[c]})" for c in "20"]
    given = plt.subplots(1, 3)[1]
    assert tc.pl.trajectories(adata, "pam", ax=given, show=False) == list(given)


def test_conditions_are_overlaid():
    adata = tc.datasets.simulate(40, n_clusters=2, n_conditions=2, times=4)
    ax = tc.pl.trajectories(adata, "true_cluster", clusters="0", show=False)
    assert legend(ax) == ["c1", "c2"]
    assert members(ax).shape == (40, 4, 2)


def test_senators_alone_or_their_members(adata):
    tc.tl.senators(adata, 12)
    tc.tl.pam(adata, 3, senators="senators")
    for key in ("senators", "pam"):
        assert len(members(tc.pl.trajectories(adata, key, senators=True, show=False))) == 12
        assert len(members(tc.pl.trajectories(adata, key, show=False))) == 360


def test_many_lines_are_sampled_but_the_mean_is_of_all():
    adata = by_time(walks(100_000, 4))
    adata.obs["all"] = 0
    ax = tc.pl.trajectories(adata, "all", show=False)
    assert len(members(ax)) == 1000
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), adata.X.mean(axis=0))
    assert "100,000" in ax.get_title()


def test_names_are_not_read_as_formulas():
    odd = [r"$\nope{$", "_under"]
    adata = by_time(walks(4, 4), [0, 1] * 2, condition=np.repeat(odd, 2))
    tc.pp.setup(adata, unit=odd[0])
    adata.obs[odd[0]] = odd * 2
    adata.obs_names = [*odd, "c", "d"]
    ax = tc.pl.trajectories(adata, odd[0], show=False)
    assert set(odd) <= set(legend(ax))
    tc.pl.trajectories(adata, odd[0], panels=True, log_time=True, show=False)
    tc.pl.crosstab(adata, [odd[0]] * 2, show=False)
    tc.pl.coupling(adata, odd, condition=odd[1], show=False)
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "absent"}, "Run a clustering tool"),
        ({"key": "pam", "clusters": [7]}, "'0', '1', '2'"),
        ({"key": "pam", "senators": True}, "not computed from senators"),
    ],
)
def test_errors_leave_no_figure(adata, options, message):
    with pytest.raises(ValueError, match=message):
        tc.pl.trajectories(adata, **options)
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("times", "log_time", "scale"),
    [
        (np.geomspace(1, 900, 30), None, "symlog"),
        (np.geomspace(1, 900, 30), False, "linear"),
        ([0, 1, 2, 4, 8, 240], None, "linear"),
        (range(30), None, "linear"),
    ],
)
def test_time_is_logarithmic_where_most_of_it_would_be_hidden(times, log_time, scale):
    adata = tc.datasets.simulate(30, times=times)
    ax = tc.pl.trajectories(adata, "true_cluster", log_time=log_time, show=False)
    assert ax.get_xscale() == scale
    np.testing.assert_allclose(members(ax)[0, :, 0], times)
    trend = tc.pl.heatmap(adata, "true_cluster", log_time=log_time, show=False).child_axes[0]
    (fit,) = tc.pl.spline_fits(adata, adata.obs_names[0], log_time=log_time, show=False)
    assert trend.get_xscale() == fit.get_xscale() == scale


def test_of_thousands_of_clusters_the_largest_are_drawn():
    adata = by_time(walks(3000, 4))
    adata.obs["many"] = np.minimum(np.arange(3000), 2900)
    ax = tc.pl.trajectories(adata, "many", show=False)
    assert "2,901 clusters  (n = 3,000), the largest 1,000" in ax.get_title()
    np.testing.assert_allclose(ax.lines[1].get_ydata(), adata.X[2900:].mean(axis=0))
    assert np.isin(adata.X[2000:2900, 0], members(ax)[:, 0, 1]).mean() > 0.25


def test_scattered_genes_alone_have_no_key():
    adata = tc.datasets.simulate(40, n_conditions=2, scattered=0.5)
    ax = tc.pl.trajectories(adata, "true_cluster", clusters="scattered", show=False)
    assert ax.get_legend() is None
