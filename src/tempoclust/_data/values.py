"""All measurements of a time course as one matrix, for preprocessing that replaces them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData

from .design import design_of
from .matrices import dense, layer_names, matrix_of
from .read import require_room_for, rows_with_gaps
from .selection import Plan, Selection, plan
from .write import design_entries


def measured(adata: AnnData, chosen: Plan, rows: np.ndarray | None = None) -> np.ndarray:
    """Return rows × the measurements of a plan, NaN where one is missing. It may be `X` itself."""
    rows = np.arange(adata.n_obs) if rows is None else rows
    require_room_for(len(rows), len(chosen.point))
    matrices = [dense(matrix_of(adata, layer)) for layer in chosen.layers]
    if len(rows) < adata.n_obs:
        matrices = [matrix[rows] for matrix in matrices]
    values = np.hstack(matrices) if len(matrices) > 1 else matrices[0]
    columns = chosen.source * adata.n_vars + chosen.column
    if not np.array_equal(columns, range(values.shape[1])):
        values = values.take(columns, axis=1)
    rows_with_gaps(adata, values, rows)
    return values


@dataclass(frozen=True)
class Replacement:
    """The values that a preprocessing step will replace."""

    adata: AnnData
    step: str
    plan: Plan
    values: np.ndarray

    @classmethod
    def of(cls, adata: AnnData, step: str, layer: str | None, copy: bool) -> "Replacement":
        """Read every measurement of the design, or of one layer."""
        if adata.isbacked and not copy:
            raise ValueError(
                f"{step} replaces the values, and those of a backed AnnData are in its file. Pass "
                "copy=True, or call .to_memory() first."
            )
        if adata.n_obs == 0:
            raise ValueError("The AnnData has no rows. At least one is needed.")
        chosen = plan(adata, Selection(layer=layer))
        return cls(adata, step, chosen, measured(adata, chosen))

    @property
    def keepers(self) -> list[str]:
        """The layers that keep the originals."""
        prefixes = ("" if layer is None else f"{layer}_" for layer in self.plan.layers)
        return [f"{prefix}before_{self.step}" for prefix in prefixes]

    @cached_property
    def is_done(self) -> bool:
        """Whether this step has replaced these values before, and they were not put back."""
        adata = self.adata
        return any(
            keeper in layer_names(adata)
            and not np.array_equal(
                dense(matrix_of(adata, layer)), dense(adata.layers[keeper]), True
            )
            for layer, keeper in zip(self.plan.layers, self.keepers, strict=True)
        )

    @property
    def names(self) -> list[str]:
        """A name for each measurement."""
        columns = self.adata.var_names[self.plan.column]
        if len(self.plan.layers) == 1:
            return list(columns)
        return [
            f"{self.plan.layers[i]}/{c}" for i, c in zip(self.plan.source, columns, strict=True)
        ]

    def slots(self, new: np.ndarray, entry: dict[str, Any]) -> dict[str, dict[Any, Any]]:
        """Return the slots that hold the new values, the originals and the record."""
        layers: dict[str | None, Any] = {}
        for i, (layer, keeper) in enumerate(zip(self.plan.layers, self.keepers, strict=True)):
            at = np.flatnonzero(self.plan.source == i)
            order = at[np.argsort(self.plan.column[at])]
            in_place = np.array_equal(order, range(new.shape[1]))
            values = new if in_place else new.take(order, axis=1)
            layers[layer] = values.astype(self.values.dtype, copy=False)
            if not self.is_done:
                layers[keeper] = self.values.take(order, axis=1)
        slots: dict[str, dict[Any, Any]] = {"uns": {}}
        if self.plan.selection.layer is None:
            # With the design on record, the added layers cannot be taken for samples or times.
            slots = design_entries(self.adata, design_of(self.adata), None)
        slots["uns"][self.step] = entry | {"originals": self.keepers}
        return slots | {"layers": layers}
