"""Builders and comparisons that many tests share."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import tempoclust as tc

REAL_DATA = Path(os.environ.get("TEMPOCLUST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def real_file(name):
    if "TEMPOCLUST_DATA" not in os.environ and not REAL_DATA.exists():
        pytest.skip("the public data sets are absent; set TEMPOCLUST_DATA to their folder")
    return REAL_DATA / name


def real_table(name):
    values = pd.read_csv(real_file(f"tidy/{name}.csv.gz"), index_col=0).rename(index=str)
    samples = pd.read_csv(real_file(f"tidy/{name}.samples.csv"), index_col=0).rename(index=str)
    return ad.AnnData(values.to_numpy(float), obs=values[[]], var=samples)


def genes(n):
    return pd.DataFrame(index=[f"g{i}" for i in range(n)])


def by_time(values, times=None, **columns):
    values = np.array(values, float) if isinstance(values, list) else values
    times = np.arange(values.shape[1]) if times is None else times
    var = pd.DataFrame({"time": times, **columns}, index=[f"s{i}" for i in range(len(times))])
    return ad.AnnData(values, obs=genes(values.shape[0]), var=var)


def named(values, names):
    return ad.AnnData(
        np.array(values, float), obs=genes(len(values)), var=pd.DataFrame(index=names)
    )


def layered(layers, columns, x=None):
    n = len(next(iter(layers.values())))
    return ad.AnnData(x, obs=genes(n), var=pd.DataFrame(index=columns), layers=layers)


def walks(n, n_times, seed=0):
    return np.random.default_rng(seed).normal(size=(n, n_times)).cumsum(axis=1)


def planted(seed, n_modules=15, size=40, n_scattered=600, n_times=12, noise=0.35, level_sd=0):
    """Draws from a Gaussian process that correlate below 0.6, among white noise labelled -1."""
    rng, times = np.random.default_rng(seed), np.linspace(0, 1, n_times)
    kernel = np.exp(-(np.subtract.outer(times, times) ** 2) / (2 * 0.13**2)) + 1e-8 * np.eye(
        n_times
    )
    shapes = np.empty((0, n_times))
    while len(shapes) < n_modules:
        shape = stats.zscore(rng.multivariate_normal(np.zeros(n_times), kernel))
        if (shapes @ shape < 0.6 * n_times).all():
            shapes = np.vstack([shapes, shape])
    truth = np.arange(n_modules).repeat(rng.poisson(size, n_modules))
    members = rng.normal(shapes[truth], noise)
    values = np.vstack([members, rng.normal(size=(n_scattered, n_times))])
    truth, order = np.r_[truth, [-1] * n_scattered].astype(int), rng.permutation(len(values))
    adata = by_time(values[order] + rng.normal(0, level_sd, (len(values), 1)))
    adata.obs["truth"] = truth[order]
    return adata


def same_partition(a, b):
    return np.array_equal(pd.factorize(np.asarray(a))[0], pd.factorize(np.asarray(b))[0])


def reloaded(adata, folder, kind="h5ad", **options):
    path = Path(folder) / f"saved.{kind}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="(?si).*(zarr|consolidated metadata)")
        getattr(adata.copy(), f"write_{kind}")(path)
        return getattr(ad, f"read_{kind}")(path, **options)


def contents(adata):
    """Everything in an AnnData, copied."""
    adata = adata.copy()
    slots = ("layers", "obsm", "varm", "obsp", "uns")
    found = {slot: dict(getattr(adata, slot)) for slot in slots}
    return {"X": adata.X, "obs": adata.obs, "var": adata.var, **found}


def assert_same(a, b, path="", rtol=0):
    """Compare nested results, whichever containers saving has put them in."""
    if isinstance(a, pd.DataFrame):
        assert_same(list(a.index), list(b.index), f"{path}.index")
        a, b = dict(a.items()), dict(b.items())
    if isinstance(a, Mapping):
        assert set(a) == set(b), path
        for key in a:
            assert_same(a[key], b[key], f"{path}/{key}", rtol)
        return
    a, b = (np.asarray(x.toarray() if sparse.issparse(x) else x) for x in (a, b))
    assert a.shape == b.shape, path
    if a.dtype.kind == "f":
        scale = np.abs(a).max(initial=0, where=np.isfinite(a))
        np.testing.assert_allclose(a, b, rtol=rtol, atol=rtol * scale, err_msg=path)
    else:
        assert list(map(str, a.ravel())) == list(map(str, b.ravel())), path


PUBLIC = {
    f"{module}.{name}": getattr(getattr(tc, module), name)
    for module in ("pp", "tl", "pl", "get", "io", "datasets")
    for name in getattr(tc, module).__all__
}
