"""Every public signature and docstring against the conventions."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tempoclust as tc

PUBLIC = {
    f"{module}.{name}": getattr(getattr(tc, module), name)
    for module in ("pp", "tl", "pl", "get", "io", "datasets")
    for name in getattr(tc, module).__all__
}
DEFAULTS = {
    **dict.fromkeys(["sample", "condition", "layer", "use_rep", "mask_obs", "key_added"]),
    **dict.fromkeys(["metric_kwds", "standardize", "n_jobs", "ax", "show"]),
    "copy": False,
    "random_state": 0,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_signature(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    for keyword in DEFAULTS.keys() & parameters.keys():
        assert parameters[keyword].kind is inspect.Parameter.KEYWORD_ONLY
        assert parameters[keyword].default == DEFAULTS[keyword]
    required = {"tl": {"key_added", "copy"}, "pl": {"ax", "show"}}
    assert required.get(name.split(".")[0], set()) <= parameters.keys()
    if name.startswith("tl.") and "sample" in parameters:
        assert {"condition", "layer", "use_rep", "standardize"} <= parameters.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    described, _ = inspect.getdoc(PUBLIC[name]).split("Returns\n---")
    heads = re.findall(r"^\w+(?:, \w+)*$", described, re.M)
    documented = {word for head in heads for word in head.split(", ")} - {"Parameters"}
    assert documented == set(inspect.signature(PUBLIC[name]).parameters)


def test_every_public_function_is_in_the_reference():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    assert all(f"tempoclust.{name.split('.')[0]}\n" in page for name in PUBLIC)


def test_array_packages_know_nothing_of_anndata():
    root = Path(tc.__file__).parent
    forbidden = {"anndata", "scanpy", "_data", "tl", "pp", "pl", "get", "io"}
    for package, also in [("_metrics", {"_cluster"}), ("_cluster", set()), ("_stats", set())]:
        for path in (root / package).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    modules = [getattr(node, "module", None) or n.name for n in node.names]
                    assert not {m.split(".")[0] for m in modules} & (forbidden | also), path


def test_scanpy_is_imported_lazily():
    script = "import sys, tempoclust as tc; tc.tl, tc.pl, tc.pp; sys.exit('scanpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
