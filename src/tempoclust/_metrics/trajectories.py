"""A time course together with the metric that compares its trajectories."""

from dataclasses import dataclass, replace

import numpy as np

from .._timecourse import TimeCourse
from .space import Space
from .table import Metric


@dataclass(frozen=True)
class Trajectories:
    """What a clusterer works on."""

    course: TimeCourse
    metric: Metric
    #: Whether the values are z-scores, as whatever is compared with them must then be.
    standardized: bool

    def __len__(self) -> int:
        return len(self.course)

    def space(self) -> Space:
        """Make the trajectories ready for measuring."""
        return self.metric.space(self.course)

    def space_with(self, extra: np.ndarray) -> Space:
        """Return the space of the trajectories followed by other rows, all on one scale."""
        values = np.vstack([self.course.values, extra])
        return self.metric.space(replace(self.course, values=values, rows=np.arange(len(values))))
