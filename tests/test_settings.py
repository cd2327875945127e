import pytest

import tempoclust as tc


@pytest.mark.parametrize(("value", "size"), [("16GB", 16e9), ("1.5 mb", 1.5e6), (2e9, 2e9), (7, 7)])
def test_sizes(value, size):
    tc.settings.max_memory = value
    assert tc.settings.max_memory == size


def test_mistakes():
    for value in ("lots", -1, 0, None):
        with pytest.raises(ValueError, match="8GB"):
            tc.settings.max_memory = value
    with pytest.raises(AttributeError):
        tc.settings.max_mem = "1GB"
    with pytest.raises(ValueError, match="500_000"):
        tc.settings.max_exact_rows = "many"


@pytest.mark.parametrize("tool", ["neighbors", "hierarchical", "spline_clusters"])
def test_quadratic_time_is_refused_past_the_limit(tool, monkeypatch):
    adata = tc.datasets.simulate(51)
    monkeypatch.setattr(tc.settings, "max_exact_rows", 50)
    with pytest.raises(ValueError, match="max_exact_rows = 51"):
        getattr(tc.tl, tool)(adata, 3)
    assert tool not in adata.uns
    tc.settings.max_exact_rows = 51
    assert tool in getattr(tc.tl, tool)(adata, 3, copy=True).uns
