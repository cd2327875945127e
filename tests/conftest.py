import json
import logging
from pathlib import Path

import hypothesis
import matplotlib.pyplot as plt
import pytest
import scanpy as sc

import tempoclust as tc

plt.switch_backend("agg")
# The same few examples in every run, however long a kernel takes to compile.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _clean_state():
    limit = tc.settings.max_memory
    yield
    tc.settings.max_memory = limit
    plt.close("all")


@pytest.fixture(scope="session")
def reference():
    return json.loads((Path(__file__).parent / "data" / "r_outputs.json").read_text())


@pytest.fixture
def log():
    """The messages logged at scanpy's verbosity "info"."""
    messages = []
    handler = logging.Handler()
    handler.emit = lambda record: messages.append(record.getMessage())
    before, sc.settings.verbosity = sc.settings.verbosity, "info"
    sc.settings._root_logger.addHandler(handler)
    yield messages
    sc.settings._root_logger.removeHandler(handler)
    sc.settings.verbosity = before
