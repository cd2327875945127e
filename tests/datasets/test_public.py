import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from helpers import real_file

import tempoclust as tc
from tempoclust.datasets import _public

TABLE = b"gene\tt00_rep1\tt05_rep1\tt1_rep1\tt5_rep1\tfdr\nA\t1\t2\t3\t4\t0.1\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the host."""
    (folder := tmp_path / "served").mkdir()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(_public, "_HOST", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.fixture
def table(served, monkeypatch):
    entry = "t.tsv", hashlib.sha256(TABLE).hexdigest()
    monkeypatch.setitem(_public._FILES, "dexamethasone.tsv", entry)
    return served / "t.tsv"


def test_downloads_once(table, tmp_path, monkeypatch):
    table.write_bytes(TABLE)
    assert list(tc.datasets.dexamethasone(cache_dir=tmp_path / "c").var["time"]) == [0, 0.5, 1, 5]
    table.unlink()
    monkeypatch.setenv("TEMPOCLUST_CACHE", str(tmp_path / "c"))
    assert tc.datasets.dexamethasone().shape == (1, 4)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # pooch's socket
@pytest.mark.parametrize(("content", "message"), [(None, "404"), (TABLE[:-5], "SHA256")])
def test_a_bad_download_is_not_kept(table, tmp_path, content, message):
    if content:
        table.write_bytes(content)
    with pytest.raises(OSError, match=f"(?s){message}.*save it as"):
        tc.datasets.dexamethasone(cache_dir=tmp_path / "c")
    assert not list((tmp_path / "c").iterdir())


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("dexamethasone.tsv", (745, 46)),
        ("yeast_cell_cycle.txt", (2951, 17)),
        ("fission_stress.csv", (6011, 36)),
        ("lps_dendritic_cells.h5ad", (290, 89)),
    ],
)
def test_the_real_files(served, tmp_path, name, shape):
    path = served / _public._FILES[name][0]
    path.parent.mkdir(parents=True)
    path.write_bytes(real_file(f"as-saved/{name}").read_bytes())
    assert getattr(tc.datasets, name.split(".")[0])(cache_dir=tmp_path / "c").shape == shape
