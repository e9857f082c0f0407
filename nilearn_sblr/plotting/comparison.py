"""Methods' held-out scores side by side."""

import pandas as pd
from matplotlib.axes import Axes

from .style import FAINT, INK, axes_or_new, category_colors, literal


def plot_comparison(folds: pd.DataFrame, measure: str, axes: Axes | None) -> Axes:
    """Draw a row per method: a dot per fold, and a bar at their mean."""
    methods = list(folds.groupby("method", sort=False))
    axes = axes_or_new(axes, (6.4, 1.0 + 0.42 * len(methods)))
    colour = category_colors(1)[0]
    for row, (_, scores) in enumerate(methods):
        axes.plot(scores["score"], [row] * len(scores), "o", color=colour, alpha=0.45, mew=0)
        axes.plot(scores["score"].mean(), row, "|", color=INK, markersize=16, mew=2.5)
    labels = [f"{literal(name)} ({rows['n_edges'].mean():,.0f} edges)" for name, rows in methods]
    axes.set_yticks(range(len(methods)), labels)
    axes.set(ylim=(len(methods) - 0.5, -0.5), xlabel=f"Held-out {measure} (dots: folds; bar: mean)")
    axes.grid(color=FAINT)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
