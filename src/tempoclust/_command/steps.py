"""What the command does: read, normalise, cluster and write."""

import argparse
import inspect
from itertools import product

from anndata import AnnData

import tempoclust as tc

from .._models.scaling import sign_of_logs
from .._results.replacement import Replacement
from .input import print_design, read_input
from .output import H5AD, TABLE, write_results


def run(args: argparse.Namespace) -> None:
    """Run the whole analysis."""
    if args.max_memory is not None:
        tc.settings.max_memory = args.max_memory
    if args.output.exists() and not args.output.is_dir():
        raise ValueError(f"{args.output} is a file. Give -o a folder.")
    if args.no_normalize and args.no_size_factors:
        raise ValueError("--no-size-factors has no effect with --no-normalize. Leave it out.")
    adata = read_input(args)
    for given, name in product((*args.input, args.samples), (H5AD, TABLE)):
        if given and (args.output / name).exists() and (args.output / name).samefile(given):
            raise ValueError(
                f"The result would overwrite the input, {given}. Give -o another folder."
            )
    _normalize(adata, args)
    keys = _cluster(adata, args)
    written, removed = write_results(adata, keys, args.output, args.format, args.log_time)
    for path in written:
        print("wrote", path)
    for path in removed:
        print("removed", path, "(from an earlier run)")


def _normalize(adata: AnnData, args: argparse.Namespace) -> None:
    found = Replacement.of(adata, "normalize", args.layer, copy=False)
    print_design(found.whole)
    if args.no_normalize:
        return
    if sign := "that is on record" if found.is_done else sign_of_logs(found.data.values):
        print(f"took the values as logged already: {sign}")
        return
    tc.pp.normalize(adata, layer=args.layer, size_factors=False if args.no_size_factors else None)
    done = adata.uns["normalize"]
    factors = done["size_factors"]["size_factor"]
    print(
        f"normalised linear values: log2(value / size factor + {done['pseudocount']:g}), with size "
        f"factors from {factors.min():.3g} to {factors.max():.3g}"
    )


def _cluster(adata: AnnData, args: argparse.Namespace) -> list[str]:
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
    given["random_state"] = args.seed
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
