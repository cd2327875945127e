"""Which part of an AnnData a call reads."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Selection:
    """The keywords that choose the data, shared by every tool. None stands for "not given"."""

    sample: str | int | None = None
    condition: str | None = None
    layer: str | None = None
    use_rep: str | None = None
    standardize: bool | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the keywords out of a call's arguments, or out of its record."""
        return cls(*(arguments.get(field.name) for field in fields(cls)))

    def params(self) -> dict[str, Any]:
        """Return the keywords that were given."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, params: Mapping[str, Any]) -> Self:
        """Take what was not given from the parameters of an earlier call."""
        if self.use_rep is not None and self.use_rep != params.get("use_rep"):
            return self  # the earlier choices were made in other data
        return self.of({**params, **self.params()})
