"""Every row of the table of clusterers works in every tool that runs one."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import same_partition
from sklearn.mixture import GaussianMixture

import tempoclust as tc
from tempoclust._cluster.table import CLUSTERERS, Clusterer

INNER = [name for name, row in CLUSTERERS.items() if row.module]


def run_all(method, **options):
    adata = tc.datasets.simulate(150, n_clusters=3, noise=0.2)
    options["method"], truth = method, adata.obs["true_cluster"]
    tc.tl.consensus(adata, [3], n_resamples=10, n_references=0, **options)
    assert same_partition(adata.obs["consensus"], truth)
    tc.tl.choose_k(adata, [2, 3, 4], n_references=2, **options)
    assert adata.uns["choose_k"]["best_k"]["silhouette"] == 3
    tc.tl.tight(adata, 2, k_start=3, **options)
    members = adata.obs[adata.obs["tight"] != "scattered"]
    assert set(members.groupby("tight", observed=True)["true_cluster"].nunique()) == {1}


@pytest.mark.parametrize("method", [*INNER, GaussianMixture(covariance_type="spherical")], ids=str)
def test_in_consensus_choose_k_and_tight(method):
    run_all(method)


def test_a_tree_without_vectors():
    run_all("hierarchical", metric="dtw", standardize=True, linkage="complete")


def test_a_new_clusterer_is_one_module_and_one_row(monkeypatch):
    from scipy.cluster.hierarchy import fclusterdata

    def partitions(space, ks, options, rng, workers):
        labels = (fclusterdata(space.points, k, "maxclust", method="ward") for k in ks)
        return [np.unique(x, return_inverse=True)[1] for x in labels]

    module = SimpleNamespace(partitions=partitions, __spec__=None)
    monkeypatch.setitem(sys.modules, "tempoclust._cluster.new", module)
    monkeypatch.setitem(CLUSTERERS, "new", Clusterer("new", needs_vectors=True))
    run_all("new")


@pytest.mark.parametrize("name", CLUSTERERS)
def test_each_row_is_a_tool_and_runs_or_is_refused_by_name(name):
    assert name in tc.tl.__all__
    if name not in INNER:
        with pytest.raises(ValueError, match=f"cannot run the method '{name}'"):
            tc.tl.consensus(tc.datasets.toy(), method=name)
