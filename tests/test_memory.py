"""Under a memory cap, oversize input is refused and not killed."""

import subprocess
import sys
from types import SimpleNamespace

import anndata as ad
import psutil
import pytest
from helpers import assert_same, by_time, contents, walks

import tempoclust as tc
from tempoclust._runtime import memory

GB = 10**9
LINUX = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/step/memory.stat": f"anon {GB}\nfile {5 * GB}\n",
}


@pytest.fixture
def system(tmp_path, monkeypatch):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=7 * GB))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=GB))
    return write


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({}, 8 * GB),
        ({"sys/fs/cgroup/job/step/memory.max": f"{3 * GB}\n"}, 2 * GB),
        (
            {
                "sys/fs/cgroup/job/memory.max": f"{6 * GB}\n",
                "sys/fs/cgroup/job/memory.stat": f"anon {2 * GB}\n",
            },
            4 * GB,
        ),
        (
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/job\n",
                "sys/fs/cgroup/memory/job/memory.limit_in_bytes": f"{6 * GB}\n",
                "sys/fs/cgroup/memory/job/memory.stat": f"rss 1\ntotal_rss {GB}\n",
            },
            5 * GB,
        ),
    ],
)
def test_the_tightest_cap_counts(system, files, left):
    system(LINUX | files)
    assert memory.room() == pytest.approx(left - 2**27)


def test_without_cgroups_the_machine_is_the_limit(system, monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    assert memory.room() == 8 * GB - 2**27


def test_in_a_full_container_tools_refuse_and_pam_samples(system):
    system(LINUX | {"sys/fs/cgroup/job/step/memory.max": f"{GB}\n"})
    small, large = by_time(walks(3000, 3)), by_time(walks(60_000, 3))
    before = contents(large)
    for call in (
        lambda: tc.tl.distance(small),
        lambda: tc.tl.consensus(small),
        lambda: tc.tl.kmeans(large, 3),
        lambda: tc.pp.standardize(large),
    ):
        with pytest.raises(ValueError, match="that this process has left"):
            call()
    assert_same(contents(large), before)
    tc.tl.pam(small, 3)
    assert small.uns["pam"]["sampled"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce ulimit")
@pytest.mark.parametrize(("cap", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_under_a_real_cap_from_a_script_whose_name_is_cut_within_a_letter(cap, used, tmp_path):
    script = tmp_path / "run_时间序列分析.py"  # Linux keeps 15 bytes of it as the process's name
    script.write_text(f"""#!{sys.executable}
import psutil, resource, tempoclust as tc
adata = tc.datasets.simulate(15_000)
tc.tl.distance(adata[:50].copy())
used = psutil.Process().memory_info().{used}
resource.setrlimit(resource.{cap}, (used + 10**9, resource.getrlimit(resource.{cap})[1]))
tc.tl.distance(adata)
""")
    script.chmod(0o755)
    errors = subprocess.run([script], capture_output=True, text=True).stderr
    assert "ValueError" in errors
    assert "would take 1.8 GB, over the" in errors


def test_an_anndata_that_was_read_lazily(tmp_path):
    adata = tc.datasets.toy()
    tc.tl.kmeans(adata, 3)
    adata.write_h5ad(tmp_path / "saved.h5ad")
    lazy = ad.experimental.read_lazy(tmp_path / "saved.h5ad")
    assert len(tc.pl.heatmap(lazy, "kmeans", show=False).images) == 3
    tc.tl.kmeans(lazy, 3, key_added="again")
    assert list(lazy.obs["again"]) == list(adata.obs["kmeans"])
