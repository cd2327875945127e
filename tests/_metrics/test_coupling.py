import naive
import numpy as np
import pytest
from helpers import walks

from tempoclust._metrics import elastic
from tempoclust._timecourse import TimeAxis

TIMES = np.array([0.0, 1, 2, 4, 5, 9, 10])
AXIS = TimeAxis(TIMES, np.array([0, 7]))


def steps_of(pairs):
    steps = np.diff(pairs, axis=0)
    assert (pairs[0].tolist(), pairs[-1].tolist()) == ([0, 0], [6, 6])
    assert {tuple(step) for step in steps} <= {(0, 1), (1, 0), (1, 1)}
    return steps


@pytest.mark.parametrize("seed", range(10))
def test_frechet_coupling_attains_the_distance(seed):
    x, y = values = walks(2, 7, seed)
    space = elastic.frechet(values, AXIS, time_scale=0.3)
    pairs = elastic.coupling(space)
    steps_of(pairs)
    a, b = pairs.T
    links = np.hypot(0.3 * (TIMES[a] - TIMES[b]), x[a] - y[b])
    assert links.max() == pytest.approx(naive.frechet(x, y, TIMES, 0.3))
    assert links[elastic.longest_link(space, pairs)] == links.max()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("window", [None, 1])
@pytest.mark.parametrize("step", ["symmetric1", "symmetric2"])
def test_dtw_coupling_attains_the_distance(seed, window, step):
    x, y = values = walks(2, 7, seed)
    pairs = elastic.coupling(elastic.dtw(values, AXIS, step=step, window=window))
    counts = np.r_[1, steps_of(pairs).sum(axis=1) ** (step == "symmetric2")]
    cost = counts @ np.abs(x[pairs[:, 0]] - y[pairs[:, 1]])
    assert cost == pytest.approx(naive.dtw(x, y, step=step, window=window))
