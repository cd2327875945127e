"""What every kind of result has: a key, the call's parameters, and slots that it owns."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
from anndata import AnnData

from .._experiment.format import FORMAT
from .._experiment.measurements import Measurements, measure
from .._experiment.selection import Selection

#: Stands for the result's key in the name of a slot. A record that is copied to another key then
#: owns the slots of that key, and not those of the original.
KEY = "{key}"


def slot(where: str, name: str = KEY, *, optional: bool = False) -> Any:
    """Declare a field that is stored in `obs`, `obsm` or `obsp`, and not in the entry in `uns`."""
    return field(default=None if optional else MISSING, metadata={"slot": f"{where}/{name}"})


def transient() -> Any:
    """Declare a field that is not stored as such, and so is not loaded."""
    return field(default=None, metadata={"transient": True})


def located(name: str, key: str) -> tuple[str, str]:
    """Turn "obs/{key}_core" into the attribute of the AnnData, and the name within it."""
    where, _, template = name.partition("/")
    return where, template.replace(KEY, key)


@dataclass(frozen=True, kw_only=True)
class Result:
    """A typed record. Its fields are stored in ``uns[key]``, unless they are declared as slots."""

    #: Every kind, by the tool that makes it.
    kinds: ClassVar[dict[str, type["Result"]]] = {}
    tool: ClassVar[str]
    default_key: ClassVar[str]

    #: These two are filled in when the result is stored or loaded.
    key: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    #: The input as it is now, if loading has read it to see whether it changed.
    input: Measurements | None = transient()

    def __init_subclass__(cls, tool: str | None = None, key: str | None = None) -> None:
        if tool is not None:
            cls.tool, cls.default_key, cls.kinds[tool] = tool, key or tool, cls

    @classmethod
    def declared_slots(cls) -> dict[str, str]:
        """Return the slot of each field that has one."""
        return {f.name: f.metadata["slot"] for f in fields(cls) if "slot" in f.metadata}

    @classmethod
    def early_slots(cls, key: str) -> list[str]:
        """Return the slots that are known before there is a result."""
        required = (f for f in fields(cls) if f.default is MISSING)
        return [f.metadata["slot"] for f in required if "slot" in f.metadata]

    @property
    def selection(self) -> Selection | None:
        """The data that the result was computed from; None if it reads no values."""
        return Selection.of(self.params)

    @property
    def label_inputs(self) -> list[str]:
        """The `obs` columns of clusters that it was computed from, and names."""
        return []

    def measure(
        self, adata: AnnData, selection: Selection, rows: np.ndarray | None = None
    ) -> Measurements:
        """Return the measurements of a selection, without reading the result's own input twice."""
        data = self.input and self.input.standardized(selection.standardize)
        if data is None or data.selection != selection:
            return measure(adata, selection, rows)
        return data if rows is None else data.take(rows)

    def slots(self) -> dict[str, Any]:
        """Return the content of every slot that this result owns."""
        found = {name: getattr(self, own) for own, name in self.declared_slots().items()}
        return {name: content for name, content in found.items() if content is not None}

    def parts(self) -> dict[str, "Result"]:
        """Return the results that go with this one, and can be read under keys of their own."""
        return {}

    def default_colors(self) -> list[str] | None:
        """Return colours for ``obs[key]`` that replace those in `uns`, if any do."""
        return None

    def entry(self) -> dict[str, Any]:
        """Return what is stored in `uns`."""
        plain = (f.name for f in fields(self) if not f.metadata and f.name != "key")
        head = {"tool": f"tempoclust.{self.tool}", "format": FORMAT, "slots": sorted(self.slots())}
        return head | {name: getattr(self, name) for name in plain}
