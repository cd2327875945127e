"""Random parts of the data, and seeds for tasks."""

import numpy as np

Seed = np.random.SeedSequence


def spawn(rng: np.random.Generator, count: int) -> list[Seed]:
    """Return independent seeds. Unlike a generator, a seed serves a task that is run again."""
    return Seed(rng.integers(2**63, size=2).tolist()).spawn(count)


def draw(rng: np.random.Generator, n: int, fraction: float, least: int = 1) -> np.ndarray:
    """Return ascending positions of a share of n items, without replacement."""
    chosen, count = np.zeros(n, bool), min(max(round(fraction * n), least), n)
    chosen[rng.choice(n, count, replace=False, shuffle=False)] = True
    return np.flatnonzero(chosen)
