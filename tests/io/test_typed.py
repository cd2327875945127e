"""Small tables with made-up numbers, laid out as real files are."""

import ast
import json
import re
import shlex
from pathlib import Path

import pytest

import tempoclust as tc
from tempoclust.cli import main

FOLDER = Path(__file__).parents[1] / "data" / "typed"
CASES = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _in_the_folder(monkeypatch):
    monkeypatch.chdir(FOLDER)


def check(adata, case):
    assert adata.shape == (case["n_obs"], case["n_vars"])
    assert list(adata.var["time"]) == case["times"]
    assert (adata.var["condition"].nunique() if "condition" in adata.var else 1) == case[
        "n_conditions"
    ]
    assert list(adata.var_names) == case.get("var_names", list(adata.var_names))


def offered(message):
    """The first keyword argument in a message that has a value."""
    name, rest = re.search(r"\b(\w+)=((?:['\"{\[]|True).*)", message).groups()
    for end in range(1, len(rest) + 1):
        try:
            return {name: ast.literal_eval(rest[:end])}
        except (SyntaxError, ValueError):
            continue


@pytest.mark.parametrize("name", CASES)
def test_reads_right_or_offers_an_argument_that_does(name):
    case, options = CASES[name], CASES[name].get("kwargs", {})
    try:
        adata, message = tc.read_table(name, **options), None
    except ValueError as error:
        message = str(error)
    if message is not None:
        assert case.get("error_naming", case.get("or_error_naming", "no error")) in message
        assert case.get("must_not_name", "\0") not in message
        if "=" not in message or "=[...]" in message:  # only the user knows the values
            return
        adata = tc.read_table(name, **options, **offered(message))
    if "error_naming" in case:
        assert message
    else:
        check(adata, case)


@pytest.mark.parametrize(
    "name",
    ["maxquant_families.txt", "sheet_diet.tsv", "untimed_baseline.tsv", "samples_in_rows.csv"],
)
def test_the_command_offers_a_flag_that_works(name, tmp_path, capsys):
    sheet = CASES[name].get("kwargs", {}).get("samples")
    command = [name, "-o", str(tmp_path), "--method", "kmeans", "-k", "1"]
    command += ["--samples", sheet] if sheet else []
    assert main(command) == 1
    flag = re.search(r"--\w+( '[^']+'| [\w=,]+(?=[.,;] ))?", capsys.readouterr().err)[0]
    assert main([*command, *shlex.split(flag)]) == 0
    assert "in obs:" in capsys.readouterr().out
