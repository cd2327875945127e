from itertools import pairwise

import numpy as np
import pytest

import tempoclust as tc


def test_blocks_hold_their_genes_in_order_of_peak():
    adata = tc.datasets.simulate(50, n_clusters=3, noise=0.8, scattered=0.2)
    ax = tc.pl.heatmap(adata, "true_cluster", show=False)
    z = tc.get.trajectories(adata, standardize=True)
    assert len(ax.images) == 3
    for name, image in zip("012", ax.images, strict=True):
        block = np.array(image.get_array())
        assert (np.diff(block.argmax(axis=1)) >= 0).all()
        np.testing.assert_allclose(
            np.sort(block[:, 0]), np.sort(z[adata.obs["true_cluster"] == name][0])
        )
    np.testing.assert_allclose(block[-1], z.loc[ax.texts[-1].get_text()])


def test_many_genes_labels_and_terms(tmp_path):
    adata = tc.datasets.simulate(20_000, n_conditions=2)
    members = adata.obs_names[adata.obs["true_cluster"] == "1"]
    tc.tl.enrich(adata, "true_cluster", {r"$\odd{ term": members[:99]})
    ax = tc.pl.heatmap(adata, "true_cluster", mark=members[:40], terms="enrich", show=False)
    ax.figure.savefig(tmp_path / "heatmap.pdf")
    assert (tmp_path / "heatmap.pdf").stat().st_size < 200_000
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text() in members]
    assert len(boxes) == 40
    assert all(above.y0 >= below.y1 for above, below in pairwise(boxes))
    assert r"$\odd{ term" in [text.get_text() for text in ax.texts]
    whole, page = ax.get_tightbbox(), ax.figure.bbox
    assert page.contains(whole.x0, whole.y0)
    assert page.contains(whole.x1, whole.y1)
    with pytest.raises(ValueError, match="Not found: 'Actb'"):
        tc.pl.heatmap(adata, "true_cluster", mark=["Actb"])


def test_terms_of_an_earlier_clustering_are_refused():
    adata = tc.datasets.simulate(300, n_clusters=3)
    tc.tl.kmeans(adata, 3)
    tc.tl.enrich(adata, "kmeans", {"late": adata.obs_names[adata.obs["kmeans"] == "2"]})
    ax = tc.pl.heatmap(adata[::2], "kmeans", terms="enrich", show=False)
    assert "late" in [text.get_text() for text in ax.texts]
    tc.tl.kmeans(adata, 7)
    with pytest.raises(ValueError, match="Enrich it again"):
        tc.pl.heatmap(adata, "kmeans", terms="enrich", show=False)


@pytest.mark.parametrize(("n_times", "n_conditions"), [(67, 1), (14, 3), (7, 2), (13, 5)])
def test_times_do_not_overlap(n_times, n_conditions):
    times = np.geomspace(0.125, 900, n_times)
    adata = tc.datasets.simulate(90, times=times, n_conditions=n_conditions)
    ax = tc.pl.heatmap(adata, "true_cluster", show=False)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.get_xticklabels()]
    assert len(boxes) >= max(n_conditions, 4)
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
