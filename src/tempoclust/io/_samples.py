"""From a table's values and what is known of its samples to an AnnData that is set up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from .._experiment.design import design_of
from .._parse.labels import folded
from .._parse.names import Groups, Labels
from .._parse.roles import as_factor, assign_roles, crossed, factor_names
from .._results.preprocessing import design_entries
from .._results.store import Destination
from .._runtime.text import as_texts, listing
from ._genes import annotations
from ._grid import Grid
from ._matching import naming_column
from ._sample_times import per_sample


def sheet_table(sheet: Grid, table: Grid, among: Sequence[int]) -> pd.DataFrame:
    """Return a sample sheet, indexed by whichever of its columns names the table's."""
    key = naming_column(sheet, table, among)
    names = pd.Index(sheet.text(key), object).rename(None)
    if not names.is_unique:
        raise ValueError(
            f"In {sheet.names[key]!r}, the sample sheet lists "
            f"{listing(names[names.duplicated()].unique())} more than once. Give each sample one "
            f"row, with the name of its column in the table: {listing(table.names[1:])}."
        )
    return annotations(sheet, [i for i in range(len(sheet.names)) if i != key], names)


def _require_one_spelling(conditions: pd.Categorical, times: np.ndarray) -> None:
    """Refuse a condition that is a slip for another. The genotypes Aa and aa have whole courses."""
    names = folded(conditions.categories)
    for name in names[names.duplicated()]:
        twins = conditions.categories[names == name]
        if len({frozenset(times[conditions == twin]) for twin in twins}) > 1:
            raise ValueError(
                f"The conditions {listing(twins)} differ in spelling alone, and not all have the "
                "same times. Spell them alike, or give them distinct names."
            )


def assemble(
    values: np.ndarray,
    obs: pd.DataFrame,
    sheet: pd.DataFrame,
    times: Labels,
    groups: Groups | None,
    taken: list[str],
    arguments: Mapping[str, Any],
) -> AnnData:
    """Return the AnnData, set up. What a reader's `arguments` leave open comes from the sheet.

    `groups` is what the names say, and `taken` are the columns of the sheet that gave the times.
    """
    condition, replicate, covariates = map(arguments.get, ("condition", "replicate", "covariates"))
    conditions, factors = None, factor_names(condition, sheet.columns) or []
    if factors:
        columns = [per_sample(sheet, "condition", name) for name in factors]
        conditions = crossed([as_factor(column, times.times) for column in columns])
    elif condition is not None:
        conditions = crossed([per_sample(sheet, "condition", condition)])
    if covariates is not None:
        covariates = as_texts(covariates)
        for name in set(covariates) - set(groups.batches if groups else ()):
            per_sample(sheet, "covariates", name)
    taken = [*taken, *factors, *(covariates or ())]
    roles = assign_roles(
        sheet,
        times.times,
        groups,
        factors=factors,
        conditions=conditions,
        replicates=None if replicate is None else list(per_sample(sheet, "replicate", replicate)),
        covariates=covariates,
        taken=[*taken, replicate] if isinstance(replicate, str) else taken,
    )
    if roles.conditions is not None:
        _require_one_spelling(roles.conditions, times.times)
    var = roles.sheet
    if not var.index.is_unique:
        numbers = var.groupby(level=0, sort=False).cumcount() + 1
        names = [f"{name}_rep{i}" for name, i in zip(var.index, numbers, strict=True)]
        var = var.set_axis(make_index_unique(pd.Index(names)))
    # A column that only has the name of a role must not take it.
    renamed = {
        name: f"{name}_original"
        for name, labels in [("condition", roles.conditions), ("replicate", roles.replicates)]
        if labels is None or name in roles.covariates
    }
    adata = AnnData(values, obs=obs, var=var.rename(columns=renamed))
    design = design_of(
        adata,
        layout="by_time",
        time=times.times,
        condition=roles.conditions,
        replicate=roles.replicates,
        covariates=[renamed.get(name, name) for name in roles.covariates],
        baseline=arguments["baseline"],
    )
    unit = times.unit if arguments["unit"] is None else arguments["unit"]
    note = f"; to obs: {listing(obs.columns)}" if len(obs.columns) else ""
    changes = design_entries(adata, replace(design, stages=times.stages), unit, note)
    Destination(adata).write(**changes)
    return adata
