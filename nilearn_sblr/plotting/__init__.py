"""The report's figures, each as a function that takes matplotlib axes."""

from .brain import plot_brain
from .circle import plot_circle
from .figures import plot_subnetworks
from .matrix import plot_matrix
from .statistics import plot_held_out, plot_null, plot_scores, plot_tuning

__all__ = [
    "plot_brain",
    "plot_circle",
    "plot_held_out",
    "plot_matrix",
    "plot_null",
    "plot_scores",
    "plot_subnetworks",
    "plot_tuning",
]
