"""The one writer. A result replaces all that its key held, and takes nothing from another."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._experiment.format import is_ours
from .._runtime import log
from .._runtime.text import listing
from .colors import palette
from .fingerprint import fingerprint_key
from .migration import migrated, unrecorded
from .preprocessing import RESERVED_KEYS
from .record import KEY, Result, located


class Destination:
    """Where a call's results will go.

    Making one checks that they can, before the work starts. Nothing is changed until `write`.
    """

    def __init__(self, adata: AnnData, copy: bool = False) -> None:
        if adata.isbacked and adata.is_view and not copy:
            raise ValueError(
                "A view of a backed AnnData cannot hold results. Call .to_memory() on it first, "
                "or select the rows with mask_obs."
            )
        self._adata, self._copy = adata, copy

    def write(self, keep: Any = None, **changes: Mapping[Any, Any]) -> AnnData | None:
        """Change entries of the slots, keep the rows of a mask, and return the copy, if any.

        The layer None is `X`, and an entry of None is removed.
        """
        adata = self._adata
        if self._copy:
            adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
        elif adata.is_view:
            log.warning("received a view of an AnnData; it becomes a copy, with the results")
            adata.uns = deepcopy(dict(adata.uns))
        # A new dict, since another AnnData may share the old one.
        given = changes.pop("uns", {})
        uns = {name: old for name, old in adata.uns.items() if given.get(name, 0) is not None}
        uns |= _storable(given)
        for key, column in changes.get("obs", {}).items():
            # Colours that the user chose outlive a rerun that finds as many clusters.
            if not isinstance(column, pd.Categorical):
                uns.pop(f"{key}_colors", None)
            elif len(uns.get(f"{key}_colors", ())) != len(column.categories):
                uns[f"{key}_colors"] = palette(column.categories)
        for where, entries in changes.items():
            held = getattr(adata, where)  # anndata checks every entry at each such access
            for key, value in entries.items():
                if key is None:
                    adata.X = value
                elif value is not None:
                    held[key] = value
                elif key in held:
                    del held[key]
        adata.uns = uns
        if keep is not None:
            adata._inplace_subset_obs(keep)  # as scanpy's filters do; anndata has no public way
        return adata if self._copy else None


def result_key(key_added: str | None, default: str) -> str:
    """Return the key to store under, once it is known to survive saving."""
    key = default if key_added is None else key_added
    if not isinstance(key, str) or key in ("", ".", "..", "_index", *RESERVED_KEYS) or "/" in key:
        raise ValueError(
            f"key_added={key!r} cannot be used: it must be text without '/', and not reserved "
            f"as {listing([*RESERVED_KEYS, '_index'])} are. Choose another."
        )
    return key


class Claim:
    """The slots that a key holds now, and those that other results hold."""

    def __init__(
        self, adata: AnnData, kind: type[Result], key: str, inputs: Collection[str]
    ) -> None:
        """Look at who holds what. `inputs` are the keys of results that the call reads."""
        if key in inputs:
            raise ValueError(
                f"key_added={key!r} would overwrite this call's input. Choose another."
            )
        self._adata, self._key = adata, key
        self._held: list[tuple[str, str]] = []
        self._owners: dict[tuple[str, str], str] = {}
        entries = {name: entry for name, entry in adata.uns.items() if is_ours(entry)}
        if key not in entries and (lost := unrecorded(adata, kind, key)):
            entries[key] = lost
        for name in entries:
            entry = migrated(entries[name], name, adata.uns)
            slots = [located(one, name) for one in entry.get("slots", ())]
            if name == key or (entry.get("part_of") == key and name not in inputs):
                self._held += [*slots, ("uns", name), ("obsm", fingerprint_key(name))]
            else:
                self._owners |= dict.fromkeys([*slots, ("uns", name)], entry.get("part_of", name))
        self._require_free(located(name, key) for name in kind.early_slots(key))

    def _require_free(self, slots: Iterable[tuple[str, str]]) -> None:
        for where, name in slots:
            owner = self._owners.get((where, name))
            if owner is not None and name in getattr(self._adata, where):
                raise ValueError(
                    f"Storing under the key {self._key!r} would overwrite {where}[{name!r}], which "
                    f"belongs to the result {owner!r}. Choose another key_added."
                )

    def changes(self, result: Result, fingerprint: np.ndarray | None) -> dict[str, dict[str, Any]]:
        """Return what replaces the key's result with a new one, for `Destination.write`."""
        new: dict[tuple[str, str], Any] = {}
        for template, one in {KEY: result, **result.parts()}.items():
            key = template.replace(KEY, self._key)
            new |= {located(name, key): content for name, content in one.slots().items()}
            new["uns", key] = one.entry() | {"part_of": None if one is result else self._key}
            if colors := one.default_colors():
                new["uns", f"{key}_colors"] = colors
        self._require_free(new)
        new["obsm", fingerprint_key(self._key)] = fingerprint
        changes: dict[str, dict[str, Any]] = defaultdict(dict)
        for (where, name), content in (dict.fromkeys(self._held) | new).items():
            changes[where][name] = content
        return changes


def _storable(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Turn entries into what h5ad and zarr give back unchanged, leaving out None."""
    stored: dict[str, Any] = {}
    for key, value in entries.items():
        if isinstance(value, Mapping):
            stored[key] = _storable(value)
        elif isinstance(value, list | tuple | pd.Index):
            stored[key] = np.array(list(value), object) if len(value) else np.empty(0)
        elif isinstance(value, np.generic):
            stored[key] = value.item()
        elif value is not None:
            stored[key] = value
    return stored
