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
