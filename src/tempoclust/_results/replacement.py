"""Preprocessing that replaces all values of a time course, and keeps the originals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from anndata import AnnData

from .._experiment.columns import masked_rows
from .._experiment.design import design_of
from .._experiment.matrices import dense, layer_names
from .._experiment.measurements import Measurements, measure
from .._experiment.selection import Selection
from .preprocessing import design_entries
from .record import Result


@dataclass(frozen=True)
class Replacement:
    """The values that a step will replace."""

    step: str
    #: The time course, and the same with each column once, although conditions may share some.
    whole: Measurements
    data: Measurements

    @classmethod
    def of(cls, adata: AnnData, step: str, layer: str | None, copy: bool) -> Self:
        """Read every measurement of the design, or of one layer."""
        if adata.isbacked and not copy:
            raise ValueError(
                f"{step} replaces the values, and those of a backed AnnData are in its file. Pass "
                "copy=True, or call .to_memory() first."
            )
        whole = measure(adata, Selection(layer=layer), masked_rows(adata, None))
        return cls(step, whole, whole.each_once())

    @property
    def originals(self) -> list[str]:
        """The layers that keep the originals."""
        prefixes = ("" if layer is None else f"{layer}_" for layer in self.data.places.layers)
        return [f"{prefix}before_{self.step}" for prefix in prefixes]

    @cached_property
    def is_done(self) -> bool:
        """Whether this step has replaced these values before, and they were not put back."""
        adata = self.data.adata
        return any(
            name in layer_names(adata)
            and not np.array_equal(matrix, dense(adata.layers[name]), equal_nan=True)
            for matrix, name in zip(self.data.matrices, self.originals, strict=True)
        )

    @property
    def names(self) -> list[str]:
        """A name for each sample."""
        places = self.data.places
        columns = self.data.adata.var_names[places.column]
        if len(places.layers) == 1:
            return list(columns)
        return [f"{places.layers[i]}/{c}" for i, c in zip(places.layer, columns, strict=True)]

    def changes(self, new: np.ndarray, result: Result) -> dict[str, dict[Any, Any]]:
        """Return the new values, the originals and the record, for `Destination.write`."""
        adata, places, old = self.data.adata, self.data.places, self.data.values
        layers: dict[str | None, Any] = {}
        for i, (layer, original) in enumerate(zip(places.layers, self.originals, strict=True)):
            at = np.flatnonzero(places.layer == i)
            order = at[np.argsort(places.column[at])]
            in_place = np.array_equal(order, range(new.shape[1]))
            values = new if in_place else new.take(order, axis=1)
            layers[layer] = values.astype(old.dtype, copy=False)
            if not self.is_done:
                layers[original] = old.copy() if in_place else old.take(order, axis=1)
        changes: dict[str, dict[Any, Any]] = {"uns": {}}
        if self.data.selection.layer is None:
            # With the design on record, the added layers cannot be taken for samples or times.
            changes = design_entries(adata, design_of(adata), None)
        changes["uns"][self.step] = result.entry()
        return changes | {"layers": layers}
