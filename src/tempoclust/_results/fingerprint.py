"""What a result knows of its input: a few numbers for each row, in `obsm`.

There they follow the rows through subsetting, and through `anndata.concat`, which drops `uns`.
"""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from anndata import AnnData

from .._arrays import at_rows
from .._experiment.design import DESIGN_KEY
from .._experiment.measurements import Measurements
from .._experiment.precision import stated_weights
from .._experiment.stored import StoredValues
from .._runtime.parallel import spans
from .labels import labels_of
from .partitions import Partition
from .record import Result

#: Checksums this close, relatively, are the same but for rounding to float32.
_TOLERANCE = 1e-5


def fingerprint_key(key: str) -> str:
    """Return where in `obsm` the fingerprint of a result is."""
    return f"{DESIGN_KEY}_{key}"


def _digest(content: bytes) -> int:
    return zlib.crc32(content) % 2**24  # as many digits as float32 holds


class Fingerprint(NamedTuple):
    """Its columns. Each has a value for every row, or one for all."""

    #: Digests of the tool's name, and of the labels that the run gave.
    tool: Any
    run: Any
    #: Whether it took z-scores.
    standardized: Any
    #: Checksums of the measurements, and of the labels of other results; NaN where none was read.
    values: Any
    labels: Any

    @classmethod
    def of(
        cls, adata: AnnData, result: Result, data: Measurements | None, run: float | None
    ) -> Self:
        """Take the fingerprint of a new result. It shares a `run` whose labels it hands on."""
        if run is None and isinstance(result, Partition):
            codes = result.labels.codes
            run = _digest(codes[codes >= 0].tobytes())
        return cls(
            _digest(result.tool.encode()),
            run or 0,
            bool(result.params.get("standardize")),
            np.nan
            if data is None
            else at_rows(value_checksums(data.stored), data.rows, adata.n_obs),
            label_checksums(adata, result.label_inputs),
        )

    def as_matrix(self, n_obs: int) -> np.ndarray:
        """Return rows × columns, as it is stored."""
        columns = np.empty((len(self), n_obs), np.float32)
        with np.errstate(over="ignore"):
            for column, content in zip(columns, self, strict=True):
                column[:] = content
        return columns.T

    @property
    def kind(self) -> type[Result] | None:
        """The kind of the result."""
        digest = np.fmax.reduce(self.tool, initial=-1)
        return next((k for t, k in Result.kinds.items() if _digest(t.encode()) == digest), None)

    @property
    def joins_runs(self) -> bool:
        """Whether the rows come from several runs."""
        runs = self.run[~np.isnan(self.run)]  # NaN fills in for a part without this result
        return bool((runs != runs[:1]).any())


def stored_fingerprint(adata: AnnData, key: str) -> Fingerprint | None:
    """Return the fingerprint of a result, if it has one."""
    matrix = adata.obsm.get(fingerprint_key(key))
    return None if matrix is None else Fingerprint(*np.asarray(matrix).T)


def _factors(count: int, phase: float) -> np.ndarray:
    """Return factors from 1 to 2 that follow no smooth course, by steps of the golden ratio."""
    return 1 + (np.arange(1, count + 1) ** 2 * 0.6180339887498949 + phase) % 1


def value_checksums(data: StoredValues) -> np.ndarray:
    """Return for each row a sum that changes with any value, weight, covariate or time.

    It is of the measurements and not of their means, so that it does not depend on how a release
    averages them. Neither does it depend on the layout, the order of columns or the unit of time.
    """
    samples, places = data.samples, data.places
    elapsed = (samples.time - samples.time.min()) / (np.ptp(samples.time) or 1)
    factors = _factors(len(samples), 0) + elapsed + samples.condition % 2
    sums = np.zeros(len(data.rows))
    for i, matrix in enumerate(data.matrices):
        own = places.layer == i
        by_column = np.bincount(places.column[own], factors[own], matrix.shape[1])
        for block in spans(len(sums), 2**17 // matrix.shape[1] + 1):
            values = matrix[block if len(sums) == len(matrix) else data.rows[block]]
            with np.errstate(invalid="ignore"):  # a column that is not read may hold infinity
                part = values @ by_column
            if not (finite := np.isfinite(part)).all():
                gappy = values[~finite]
                np.copyto(gappy, -1, where=~np.isfinite(gappy))
                part[~finite] = gappy @ by_column
            sums[block] += part
    if (weights := stated_weights(data)) is not None:
        sums += np.log(weights) @ _factors(len(samples), 0.5)
    for covariate in samples.covariates.values():
        sums += covariate @ _factors(len(samples), 0.25)
    return sums


def label_checksums(adata: AnnData, keys: Sequence[str]) -> Any:
    """Return for each row a number that changes with its label in any of some `obs` columns."""
    sums = np.zeros(adata.n_obs) if keys else np.nan
    for key in keys:
        labels = labels_of(adata, key)
        digests = [_digest(f"{key}/{name}".encode()) for name in labels.categories]
        sums += np.array([*digests, 0.0]).take(labels.codes)
    return sums


def differs(stored: np.ndarray, now: np.ndarray) -> bool:
    """Tell whether any checksum has changed, of the rows that have one."""
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.abs(stored)
        # Terms may cancel, so that a small sum has the rounding of a typical one.
        typical = np.fmax.reduce(size[:: len(size) // 64 + 1], initial=0) / 4
        return bool((np.abs(now.astype(np.float32) - stored) > _TOLERANCE * (size + typical)).any())


def run_of(adata: AnnData, key: str) -> float | None:
    """Return the digest of the run that gave some labels, if it is known."""
    stored = stored_fingerprint(adata, key)
    return None if stored is None else float(np.fmax.reduce(stored.run, initial=0))
