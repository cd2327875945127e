"""A whole consensus: the resamples, a tree at each k, the references and the scores."""

from dataclasses import dataclass

import numpy as np

from ..._runtime.backends import run_anywhere
from ..._runtime.memory import limit, require_memory, require_room
from ..._runtime.parallel import Workers, spans
from ..sampling import draw, spawn
from .calibration import Evidence, Reference, choose, looseness
from .counts import Cut, Pairs, cut_consensus, item_consensus
from .resample import Resampler


@dataclass(frozen=True)
class Agreement:
    """What the resamples agree on."""

    #: ks × resamples × items.
    labels: np.ndarray
    #: The items that form the trees.
    leaves: np.ndarray
    #: For each k: the cut of the tree, and items × clusters mean consensus.
    cuts: list[Cut]
    items: list[np.ndarray]
    best_k: int
    #: Columns of a table by k.
    scores: dict[str, np.ndarray]

    def codes(self, place: int) -> np.ndarray:
        """Return the partition at one of the ks. An item that is no leaf joins by its consensus."""
        codes = np.nan_to_num(self.items[place]).argmax(axis=1)
        codes[self.leaves] = self.cuts[place].codes
        return codes


def require_room_for_consensus(n_rows: int, ks: list[int], n_resamples: int, n_leaves: int) -> None:
    """Refuse a consensus whose trees or labels would pass the memory limit."""
    require_memory(8 * n_leaves**2, f"The consensus of {n_leaves:,} leaves", "Lower max_leaves")
    n_runs = len(ks) * n_resamples
    require_memory(
        n_rows * n_runs, f"The labels of {n_runs:,} clusterings", "Lower n_resamples, try fewer k"
    )
    # While they are sorted, the labels exist three times, beside each item's mean consensus.
    working = n_rows * (3 * n_runs + 24 * sum(ks)) + 12 * n_leaves**2
    require_room(working, "The consensus", "Lower n_resamples or max_leaves, try fewer k")


def agree(
    resampler: Resampler,
    n_resamples: int,
    n_references: int,
    n_leaves: int,
    linkage: str,
    pac_bounds: np.ndarray,
    rng: np.random.Generator,
    workers: Workers,
) -> Agreement:
    """Run the consensus."""
    n, ks = len(resampler.data), resampler.ks
    seeds, leaves = spawn(rng, n_resamples), draw(rng, n, n_leaves / n)
    labels = np.stack(run_anywhere(resampler, seeds, workers, "resamples"), axis=1)
    pairs, serial = Pairs(labels[0][:, leaves], workers), workers.serial()
    # Each tree needs a matrix of its own, so only as many grow at once as the limit holds.
    cuts, size = [], 8 * n_leaves**2
    for some in spans(len(ks), max(limit(len(ks) * size) // size, 1)):
        cuts += workers.map(
            lambda i: cut_consensus(pairs, labels[i][:, leaves], ks[i], linkage, serial),
            range(len(ks))[some],
            "trees",
        )
    items = item_consensus(labels, leaves, cuts, workers)
    references = run_anywhere(Reference(resampler), spawn(rng, n_references), workers, "references")
    own = Evidence([one.distribution for one in cuts], looseness(resampler, labels))
    return Agreement(labels, leaves, cuts, items, *_scores(ks, [own, *references], pac_bounds))


def _scores(
    ks: list[int], evidence: list[Evidence], bounds: np.ndarray
) -> tuple[int, dict[str, np.ndarray]]:
    pac = np.array([[np.ptp(at_k.cdf(bounds)) for at_k in one.distributions] for one in evidence])
    area = np.array([at_k.area for at_k in evidence[0].distributions])
    change = np.r_[area[0], np.diff(area) / np.where(area > 0, area, np.nan)[:-1]]
    best, columns = choose(ks, evidence)
    if len(evidence) > 1:
        columns |= {"reference_pac": pac[1:].mean(axis=0), "reference_pac_sd": pac[1:].std(axis=0)}
    return best, {"pac": pac[0], "area": area, "delta_area": change} | columns
