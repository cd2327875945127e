"""Clocks, and the table that the benchmarks print."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import anndata as ad
import numpy as np
import pandas as pd

HEADER = (
    "| work | tempoclust | peer | its time | ratio | target | note |\n"
    "| --- | ---: | --- | ---: | ---: | ---: | --- |"
)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def side_by_side(ours, peer, rounds=3):
    """Warm both up, then time them in turn, so that both meet the same load. Return medians."""
    ours(), peer()
    mine, theirs = [], []
    for _ in range(rounds):
        mine += [seconds(ours) for _ in range(3)]
        theirs.append(seconds(peer))
    return median(mine), median(theirs)


def duration(value):
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def report(work, mine, peer="", theirs=None, target=None, note=""):
    ratio = (
        ["", ""] if theirs is None else [duration(theirs), f"{float(f'{theirs / mine:.3g}'):,g}×"]
    )
    cells = [work, duration(mine), peer, *ratio, f"{target:.3g}×" if target else "", note]
    print("|", " | ".join(cells), "|", flush=True)


def compare(work, ours, name, peer, target=None, note="", rounds=3):
    mine, theirs = side_by_side(ours, peer, rounds)
    report(work, mine, name, theirs, target, note)


def in_new_process(code, env=None):
    """Run code in a new interpreter. Return what it printed and its peak memory in MB (Linux)."""
    # ru_maxrss would inherit the parent's peak.
    code += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run(
        [sys.executable, "-c", code], env=env, text=True, stdout=subprocess.PIPE, check=True
    )
    *lines, peak = done.stdout.split()
    return lines, int(peak) / 1000


def in_r(values, package, call, result):
    """Run fit <- call on the matrix x in R. Return its time, then the numbers of the result."""
    with TemporaryDirectory() as folder:
        np.ascontiguousarray(values).tofile(Path(folder, "x.bin"))
        script = f"""
            library({package})
            x <- matrix(readBin("x.bin", "double", {values.size}), {len(values)}, byrow = TRUE)
            time <- system.time(fit <- {call})[["elapsed"]]
            cat(time, sprintf("%.12f", {result}))
        """
        return map(float, subprocess.check_output(["Rscript", "-e", script], cwd=folder).split())


def by_time(values, times=None):
    times = np.arange(values.shape[1]) if times is None else times
    var = pd.DataFrame({"time": times}, index=[f"s{i}" for i in range(len(times))])
    return ad.AnnData(values, var=var)
