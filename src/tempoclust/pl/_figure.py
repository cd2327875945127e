"""What all plots share: figures, the time axis, and text that stays text."""

import sys
from collections.abc import Sequence
from typing import Any, TypeVar

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, StrMethodFormatter

from .._timecourse import TimeAxis

T = TypeVar("T")

#: For any text that holds a user's names, in which $ starts no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_axes(width: float, height: float) -> Axes:
    """Start a figure of one panel, sized in inches."""
    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def finish(axes: T, show: bool | None) -> T | None:
    """Show the figure or return its axes, as scanpy's plots do."""
    if show is None:
        scanpy = sys.modules.get("scanpy")
        show = True if scanpy is None else scanpy.settings.autoshow
    if not show:
        return axes
    plt.show()
    return None


def draw_time_axis(ax: Axes, axis: TimeAxis, log_time: bool) -> None:
    """Set up a true time axis, with a tick at each time that was sampled."""
    times = np.unique(axis.times)
    if log_time:
        # Ticks stand at powers of ten, so the linear part must end at one to keep them off 0.
        linear = 10 ** np.floor(np.log10(np.abs(times[times != 0]).min()) + 0.5)
        ax.set_xscale("symlog", linthresh=linear, linscale=0.5)
    shown = ax.xaxis.get_transform().transform(times)
    longest = max(len(f"{time:g}") for time in times)
    if np.diff(shown).min() > np.ptp(shown) * 0.036 * (longest + 0.6):
        ax.xaxis.set_major_locator(FixedLocator(list(times)))
    if log_time or isinstance(ax.xaxis.get_major_locator(), FixedLocator):
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    # One line of markers draws far faster than as many minor ticks.
    along = ax.get_xaxis_transform()
    ax.plot(times, np.zeros(len(times)), ls="", marker=2, ms=2.5, mew=0.5, c="0.3", transform=along)
    ax.tick_params(axis="x", which="minor", bottom=False)
    ax.margins(x=0.02)


def time_label(axis: TimeAxis) -> str:
    """Return the label of the time axis."""
    return f"Time ({axis.unit})" if axis.unit else "Time"


def tidy(ax: Axes) -> None:
    """Remove the frame and grid that a figure in a paper does without."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(False)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str | None) -> None:
    """Put a legend to the right of a panel."""
    box = ax.legend(
        handles,
        labels,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        alignment="left",
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        ncols=-(-len(labels) // 16),
    )
    for text in (*box.get_texts(), box.get_title()):
        text.set(**LITERAL)
