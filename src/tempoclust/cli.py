"""The ``tempoclust`` command: cluster a table or an h5ad file, and write results and figures."""

import argparse
import inspect
import logging
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import tempoclust as tc

from ._memory import require_room

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_PANELS = 36
_METHODS = (
    "modules",
    "pam",
    "kmeans",
    "hierarchical",
    "spline_clusters",
    "consensus",
    "tight",
    "penalized_kmeans",
    "fuzzy",
    "patterns",
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tempoclust",
        description="Cluster a time course. Writes clustered.h5ad, clusters.csv and figures.",
    )
    add = parser.add_argument
    add("input", nargs="?", type=Path, help="table or h5ad, genes in rows (default: built-in data)")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="folder for the results")
    add("--method", choices=_METHODS, help="default: modules, or pam if a metric is given")
    add("-k", "--n-clusters", type=int, metavar="K", help="modules and consensus can do without")
    add("--resolution", type=float, help="of modules: higher gives more (default: 1)")
    add(
        "--metric",
        action="append",
        help="slope, frechet, dtw, lagged, wasserstein, euclidean, manhattan, correlation or "
        "spearman; repeat it to combine several",
    )
    add("--samples", type=Path, metavar="FILE", help="sample sheet for a table")
    add("--time", help="a table's times, one for each sample column: 0,0.5,2 or 0h,30min,2h")
    add(
        "--columns", help="a table's sample columns, with commas between (default: from the header)"
    )
    add("--sheet", help="sheet of an Excel workbook")
    add("--decimal", choices=(".", ","), metavar="MARK", help="of a table, if it is ambiguous")
    add("--encoding", help="of a table (default: UTF-8)")
    add("--no-normalize", action="store_true", help="leave linear values, such as counts, unlogged")
    add("--no-size-factors", action="store_true", help="take logs only: for selected genes")
    add("--sample", help="cluster one sample, by name (default: their mean)")
    add("--condition", help="cluster one condition (default: all, side by side)")
    add("--layer", help="read this layer instead of X")
    add(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="z-score each trajectory first (default: as the method does)",
    )
    add("--dynamic", action="store_true", help="cluster only the genes that change over time")
    add(
        "--log-time",
        action=argparse.BooleanOptionalAction,
        help="plot time on a logarithmic axis (default: if it is very uneven)",
    )
    add("--format", choices=("png", "pdf", "svg"), default="png", help="of figures (default: png)")
    add("--seed", type=int, default=0, help="default: 0")
    add("--n-jobs", type=int, metavar="N", help="threads (default: all cores)")
    add("--max-memory", metavar="SIZE", help="largest matrix for exact PAM (default: 4GB)")
    add("--version", action="version", version=f"tempoclust {tc.__version__}")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = _parser().parse_args(argv)
    # Tables and figures read the data again, and would repeat what was left out.
    handler, said = logging.StreamHandler(), Counter[str]()
    handler.addFilter(lambda record: said.update([record.msg]) or said[record.msg] == 1)
    logging.basicConfig(format="%(message)s", handlers=[handler])
    try:
        _run(args)
    except (ValueError, TypeError, OSError, LookupError, ImportError, MemoryError) as error:
        print("tempoclust: error:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("tempoclust: interrupted", file=sys.stderr)
        return 130
    return 0


def _run(args: argparse.Namespace) -> None:
    from .io._write import write_table

    if args.max_memory is not None:
        tc.settings.max_memory = args.max_memory
    h5ad = args.output / "clustered.h5ad"
    if args.output.exists() and not args.output.is_dir():
        raise ValueError(f"{args.output} is a file. Give -o a folder.")
    adata = _load(args)
    for given, result in product((args.input, args.samples), (h5ad, args.output / "clusters.csv")):
        if given is not None and result.exists() and result.samefile(given):
            raise ValueError(
                f"The result would overwrite the input, {given}. Give -o another folder."
            )
    _normalize(adata, args)
    keys = _cluster(adata, args)

    args.output.mkdir(parents=True, exist_ok=True)
    # A failed write destroys its target, so nothing takes its place until everything is written.
    with TemporaryDirectory(dir=args.output, prefix=".tempoclust-") as folder:
        staging = Path(folder)
        for name, figure in _figures(adata, keys, args.log_time):
            figure.savefig(staging / f"{name}.{args.format}", dpi=200)
        table = tc.get.clusters(adata, keys[-1]).rename(columns={"cluster": keys[-1]})
        write_table(table[[*keys, *table.columns.drop(keys)]], staging / "clusters.csv")
        adata.write_h5ad(staging / h5ad.name)
        written = [path.replace(args.output / path.name) for path in sorted(staging.iterdir())]
    for path in written:
        print("wrote", path)


def _load(args: argparse.Namespace) -> "AnnData":
    import anndata

    path = args.input
    names = ("samples", "time", "columns", "sheet", "decimal", "encoding")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    if path is not None and path.suffix.lower() != ".h5ad":
        for name in {"time", "columns"} & options.keys():
            if "," in options[name]:  # without a comma, --time names a column of the sample sheet
                options[name] = [part.strip() for part in options[name].split(",")]
        try:
            return tc.read_table(path, **options)
        except ValueError as error:
            text = re.sub(r" or time=\{.*?\},", "", str(error)).replace("[...]", "A,B,C")
            raise ValueError(re.sub(rf"\b({'|'.join(names)})=", r"--\1=", text)) from None
    if options:
        raise ValueError(f"--{next(iter(options))} is for tables. Leave it out.")
    if path is None:
        return tc.datasets.toy()
    if not path.is_file():
        raise ValueError(f"There is no file {path}. Check the path.")
    require_room(path.stat().st_size, f"Reading {path.name}", "Subset it")
    try:
        return anndata.read_h5ad(path)
    except Exception as error:  # h5py and anndata raise many kinds for a file that is not theirs
        raise ValueError(
            f"{path} cannot be read as h5ad ({error}). Save it with AnnData.write_h5ad."
        ) from error


def _normalize(adata: "AnnData", args: argparse.Namespace) -> None:
    from ._data.values import Replacement
    from ._stats.scaling import sign_of_logs

    found = Replacement.of(adata, "normalize", args.layer, copy=False)
    axis = found.plan.axis
    times = [f"{time:g}" for time in sorted(set(axis.times))]
    print(
        f"read {adata.n_obs:,} rows at the times",
        *(times if len(times) <= 24 else [*times[:12], "...", *times[-4:]]),
        *filter(None, [axis.unit]),
        *(["in the conditions", *axis.conditions] if axis.conditions else []),
    )
    if args.no_normalize:
        return
    if sign := "that is on record" if found.is_done else sign_of_logs(found.values):
        print(f"took the values as logged already: {sign}")
        return
    tc.pp.normalize(adata, layer=args.layer, size_factors=False if args.no_size_factors else None)
    done = adata.uns["normalize"]
    factors = done["size_factors"]["size_factor"]
    print(
        f"normalised linear values: log2(value / size factor + {done['pseudocount']:g}), with size "
        f"factors from {factors.min():.3g} to {factors.max():.3g}"
    )


def _cluster(adata: "AnnData", args: argparse.Namespace) -> list[str]:
    """Run the tool under each metric, and return the keys of the partitions."""
    method = args.method or ("pam" if args.metric else "modules")
    tool, keys = getattr(tc.tl, method), []
    takes = inspect.signature(tool).parameters
    given = {"n_clusters": args.n_clusters, "metric": args.metric, "resolution": args.resolution}
    for name, value in given.items():
        if value is not None and name not in takes:
            raise ValueError(
                f"--method {method} takes no --{name.replace('_', '-')}. Leave it out."
            )
    if args.n_clusters is None and getattr(takes.get("n_clusters"), "default", None) is not None:
        raise ValueError(f"--method {method} needs the number of clusters. Give it with -k.")
    given |= {name: getattr(args, name) for name in ("sample", "condition", "layer", "standardize")}
    if args.dynamic:
        tc.pp.dynamic(adata, sample=args.sample, condition=args.condition, layer=args.layer)
        print(f"{adata.obs['dynamic'].sum():,} rows change over time, at an FDR of 0.05")
        given["mask_obs"] = "dynamic"
    given |= {"random_state": args.seed, "n_jobs": args.n_jobs}
    for metric in dict.fromkeys(args.metric or [None]):
        keys.append(method if metric is None else f"{method}_{metric}")
        options = given | {"metric": metric, "key_added": keys[-1]}
        tool(adata, **{k: v for k, v in options.items() if v is not None and k in takes})
    if len(keys) > 1:
        tc.tl.combine(adata, keys)
        keys.append("combined")
    for key in keys:
        labels = adata.obs[key]
        inside = labels[labels.notna() & (labels != "scattered")]
        print(
            f"{key}: {len(inside):,} rows in {inside.nunique()} clusters, "
            f"{labels.count() - len(inside):,} scattered, {labels.isna().sum():,} left out"
        )
    return keys


def _figures(adata: "AnnData", keys: list[str], log_time: bool | None) -> Iterator[tuple[str, Any]]:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")  # no window, and no need of a display
    for key in keys:
        tc.pl.trajectories(adata, key, panels=False, log_time=log_time, show=False)
        yield key, plt.gcf()
        plt.close()
        if 1 < adata.obs[key].nunique() <= _MOST_PANELS:
            # Where clusters are blind to level, it would hide the shapes that they found.
            params = adata.uns[key]["params"]
            by_level = params.get("metric") in ("frechet", "dtw", "euclidean", "manhattan")
            relative = not (by_level or params.get("standardize") or key == "combined")
            tc.pl.trajectories(
                adata, key, panels=True, relative=relative, log_time=log_time, show=False
            )
            yield f"{key}_panels", plt.gcf()
            plt.close()
            tc.pl.heatmap(adata, key, log_time=log_time, show=False)
            yield f"{key}_heatmap", plt.gcf()
            plt.close()
    if len(keys) > 1:
        tc.pl.crosstab(adata, keys[:2], show=False)
        yield "crosstab", plt.gcf()
        plt.close()
