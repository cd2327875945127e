"""Drawing groups of trajectories into one panel."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.patheffects import withStroke


@dataclass(frozen=True)
class Bundle:
    """One cluster in one condition."""

    times: np.ndarray
    #: All its members, from which the centre is taken.
    values: np.ndarray
    #: The positions of those members that may be drawn.
    lines: np.ndarray
    color: Any
    dashes: Any
    #: Scattered genes have no centre, and lie behind the others.
    scattered: bool = False
    #: A value for each member, by which to colour it. The highest are drawn on top.
    shades: np.ndarray | None = None


def draw(ax: Axes, bundles: list[Bundle], max_lines: int, bold: bool, scale: Any = None) -> None:
    """Draw members and centres.

    Past `max_lines` in all, a fixed sample of the members is drawn. A bundle that has the panel to
    itself then gets dotted lines around the middle 80% of them all.
    """
    rng, share = np.random.default_rng(0), math.ceil(max_lines / len(bundles))
    fits = sum(len(bundle.lines) for bundle in bundles) <= max_lines
    few, weight = len(bundles) <= 60, 2 if len(bundles) <= 12 else 1.4
    shaded = bundles[0].shades is not None
    alone = len({one.dashes for one in bundles}) == len(bundles)  # as one cluster's conditions are
    lines, colors, depths = [], [], []
    for bundle in bundles:
        # Alone among members of its own colour, a line needs to be darker.
        dark = "black" if shaded else np.multiply(to_rgb(bundle.color), 0.55)
        chosen = bundle.lines
        if not fits and len(chosen) > share:
            chosen = rng.choice(chosen, share, replace=False)
            if len(bundles) == 1 and not bundle.scattered:
                limits = np.quantile(bundle.values, [0.1, 0.9], axis=0)
                ax.plot(bundle.times, limits.T, ":", color=dark, lw=1, zorder=3)
        lines += list(np.stack(np.broadcast_arrays(bundle.times, bundle.values[chosen]), axis=-1))
        if bundle.shades is None:
            colors += [to_rgb(bundle.color)] * len(chosen)
            depths += [-np.inf if bundle.scattered else 0] * len(chosen)
        else:
            colors += list(scale.to_rgba(bundle.shades[chosen])[:, :3])
            depths += list(bundle.shades[chosen])
        ax.plot(
            bundle.times,
            bundle.values.mean(axis=0, dtype=np.float64),
            color=dark if len(bundles) == 1 or (shaded and alone) else bundle.color,
            linestyle=bundle.dashes,
            linewidth=weight if few else 1,
            path_effects=[withStroke(linewidth=1.8 * weight, foreground="white")] if few else [],
            zorder=3,
            visible=not bundle.scattered,
        )
    # Shuffled, so that no cluster hides the others.
    order = sorted(rng.permutation(len(lines)), key=lambda i: depths[i])
    # Where colours mix, members recede so that the centres stay legible.
    ink = 4 if bold else 7 if shaded else 3 if alone else 2
    members = LineCollection(
        [lines[i] for i in order],
        colors=[colors[i] for i in order],
        linewidths=0.8 if bold else 0.5,
        alpha=float(np.clip(ink / np.sqrt(max(len(lines), 1)), 0.06, 0.7)),
        rasterized=len(lines) > 300,
        zorder=2,
    )
    ax.add_collection(members)
    ax.autoscale_view()
