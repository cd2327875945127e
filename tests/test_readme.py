import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)\n```", (ROOT / "README.md").read_text("utf-8"), re.S)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python")), {})
    assert (tmp_path / "clustered.h5ad").exists()


def test_ci_calls_the_test_command():
    assert blocks("sh")[1] in (ROOT / ".ci" / "run").read_text()
