"""What a Python user would call instead, for scale.py. Each gets its input ready made."""

import fastcluster
import kmedoids
import numpy as np
import pandas as pd
import pyckmeans
import scanpy as sc
import skfuzzy
from pydeseq2.preprocessing import deseq2_norm
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.neighbors import kneighbors_graph


def consensus(values):
    model = pyckmeans.MultiCKMeans(range(2, 9), 100, 0.8, p_feat=1, n_init=1, metrics=[])
    model.fit(values)
    model.predict(values)


def fuzzy(given):
    for seed in range(3):  # as many starts as ours
        skfuzzy.cmeans(given.z.T, 6, given.a.uns["fuzzy"]["m"], 1e-3, 300, seed=seed)


def score_cells(given):
    for _, genes in given.a.obs.groupby("true_cluster", observed=True):
        sc.tl.score_genes(given.bulk, genes.index)


def heatmap(given):
    shown = sc.pl.heatmap(given.a, given.a.var_names, "true_cluster", show=False)
    shown["heatmap_ax"].figure.canvas.draw()


#: The peer's name, its call, and the most rows that it does within minutes.
PEERS = {
    "pp.normalize": ("PyDESeq2", lambda s: np.log2(deseq2_norm(s.linear.X.T)[0] + 1)),
    "pp.standardize": ("scanpy", lambda s: sc.pp.scale(s.bulk, copy=True)),
    "pp.aggregate": ("scanpy", lambda s: sc.get.aggregate(s.cells, "bin", "mean")),
    "io.read_table": ("pandas", lambda _: pd.read_csv("wide.csv", index_col=0)),
    "io.read_long": (
        "pandas",
        lambda s: s.long.pivot(index="gene", columns="time", values="value"),
    ),
    "tl.distance": ("scipy", lambda s: squareform(pdist(s.slopes))),
    "tl.neighbors": ("scikit-learn", lambda s: kneighbors_graph(s.slopes, 14, n_jobs=-1), 20_000),
    "tl.pam": ("kmedoids", lambda s: kmedoids.fasterpam(squareform(pdist(s.slopes)), 6), 20_000),
    "tl.hierarchical": ("fastcluster", lambda s: fastcluster.linkage_vector(s.z, "ward"), 20_000),
    "tl.kmeans": ("scikit-learn", lambda s: KMeans(6, n_init=10, random_state=0).fit(s.z)),
    "tl.fuzzy": ("scikit-fuzzy", fuzzy),
    "tl.consensus": ("pyckmeans", lambda s: consensus(s.z), 400),
    "tl.modules": ("HDBSCAN", lambda s: HDBSCAN(15, copy=True).fit(s.z), 20_000),
    "tl.similar": ("scipy", lambda s: cdist(s.z[:1], s.z).argsort()),
    "tl.score_cells": ("scanpy", score_cells),
    "io.write_csv": ("pandas", lambda s: s.a.obs.to_csv("peer.csv")),
    "pl.heatmap": ("scanpy", heatmap),
}
