"""The table of metrics, and the checks on a choice from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._timecourse import TimeCourse
from . import elastic, pointwise, timing
from .space import Space


@dataclass(frozen=True)
class _Entry:
    #: Takes the values, then the time axis if `time_aware`, then its options by keyword.
    prepare: Callable[..., Space]
    time_aware: bool = False
    #: Whether it is undefined for a constant trajectory.
    needs_variation: bool = False
    #: Whether it couples the time points of two trajectories.
    couples: bool = False
    #: Whether it grows with the Euclidean distance between its points, which can then be averaged.
    vectors: bool = False
    #: Whether it changes when a constant is added to one trajectory.
    sees_level: bool = False


METRICS = {
    "slope": _Entry(pointwise.slope, time_aware=True, vectors=True),
    "frechet": _Entry(elastic.frechet, time_aware=True, couples=True, sees_level=True),
    "dtw": _Entry(elastic.dtw, time_aware=True, couples=True, sees_level=True),
    "lagged": _Entry(timing.lagged, time_aware=True, needs_variation=True),
    "wasserstein": _Entry(timing.wasserstein, time_aware=True, needs_variation=True),
    "euclidean": _Entry(pointwise.euclidean, vectors=True, sees_level=True),
    "manhattan": _Entry(pointwise.manhattan, sees_level=True),
    "correlation": _Entry(pointwise.correlation, needs_variation=True, vectors=True),
    "spearman": _Entry(pointwise.spearman, needs_variation=True, vectors=True),
}


@dataclass(frozen=True)
class Metric:
    """A metric from the table, with its options."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in METRICS:
            raise ValueError(f"Unknown metric {self.name!r}. Choose from {', '.join(METRICS)}.")
        parameters = inspect.signature(self.entry.prepare).parameters.values()
        known = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
        if unknown := [option for option in self.options if option not in known]:
            raise ValueError(
                f"The metric {self.name!r} has no option {unknown[0]!r}. "
                f"In metric_kwds it takes {', '.join(known) or 'nothing'}."
            )

    @property
    def entry(self) -> _Entry:
        """What the table says of this metric."""
        return METRICS[self.name]

    def space(self, course: TimeCourse) -> Space:
        """Make trajectories ready for measuring."""
        if not self.entry.time_aware:
            return self.entry.prepare(course.values, **self.options)
        if course.axis is None:
            plain = ", ".join(name for name, entry in METRICS.items() if not entry.time_aware)
            raise ValueError(
                f"The metric {self.name!r} needs a time axis, and use_rep names a plain matrix. "
                f"Leave use_rep out, or choose from {plain}."
            )
        return self.entry.prepare(course.values, course.axis, **self.options)
