import ast
import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest

import tempoclust as tc

ROOT = Path(__file__).parents[1]


def blocks(language, page=ROOT / "README.md"):
    return re.findall(rf"```{language}\n(.*?)\n```", page.read_text("utf-8"), re.S)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python")), {})
    assert (tmp_path / "clustered.h5ad").exists()


def test_ci_calls_the_test_command():
    assert blocks("sh")[1] in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.stem)
def test_the_manual_names_real_functions_and_arguments(page):
    for name in re.findall(r"`(?:tc\.)?((?:pp|tl|pl|get|io)\.\w+)", page.read_text("utf-8")):
        assert callable(attrgetter(name)(tc))
    code = "\n".join(block for block in blocks("python", page) if not block.startswith("rule "))
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)).startswith("tc."):
            keywords = dict.fromkeys(keyword.arg for keyword in node.keywords)
            inspect.signature(attrgetter(name[3:])(tc)).bind(*node.args, **keywords)
