"""The table of clusterers, which `consensus`, `choose_k`, `tight` and the command line all read.

A row is named after its tool in `tl`. Its module has a function ::

    partitions(space, ks, options, rng, workers) -> a list of labels from 0, one for each k

and may have one that clusters some rows faster than that, and then labels all, −1 if scattered ::

    label_all(part, whole, k, options, rng, workers) -> labels

Modules are named and not imported, so that ``tempoclust --help`` need not load numba.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clusterer:
    """A row of the table."""

    #: Within this package. None for a tool that is no partition of points into any given k, and
    #: so cannot run inside another.
    module: str | None
    #: Whether it averages points, which only a Euclidean space allows.
    needs_vectors: bool = False
    #: Which of `linkage` and `penalty` it takes.
    options: tuple[str, ...] = ()
    #: Another name that `method=` takes.
    short_name: str | None = None


CLUSTERERS = {
    "modules": Clusterer(None),
    "kmeans": Clusterer("kmeans", needs_vectors=True),
    "pam": Clusterer("medoids.search"),
    "hierarchical": Clusterer("trees.tree", options=("linkage",)),
    "fuzzy": Clusterer("fuzzy", needs_vectors=True),
    "penalized_kmeans": Clusterer(
        "penalized", needs_vectors=True, options=("penalty",), short_name="penalized"
    ),
    "spline_clusters": Clusterer(None),
    "consensus": Clusterer(None),
    "tight": Clusterer(None),
    "patterns": Clusterer(None),
}
