"""Colours, sizes and text that all figures share."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

INK, GREY, FAINT = "#222222", "#777777", "#dddddd"
HUB = "#f0c000"
# Paul Tol's "muted" scheme, which stays distinct under colour blindness.
_CATEGORIES = "#332288 #cc6677 #117733 #88ccee #882255 #ddcc77 #44aa99 #aa4499 #999933"
# Red and blue without the white between them, in which weak edges would vanish.
_SIGNED = ListedColormap(
    colormaps["RdBu_r"](np.r_[np.linspace(0.03, 0.36, 128), np.linspace(0.64, 0.97, 128)])
)

WIDE, SQUARE, SMALL = (10.0, 4.2), (6.4, 5.4), (4.6, 3.6)
_LONGEST_NAME = 36


def category_colors(count: int) -> list:
    """Give colours to categories; too many to tell apart get a gradient, in their order."""
    palette = _CATEGORIES.split()
    if count <= len(palette):
        return palette[:count]
    return list(colormaps["viridis"](np.linspace(0, 1, count)))


def edge_colors(weights: np.ndarray) -> ScalarMappable:
    """Map weights to colours, symmetrically about zero."""
    largest = np.abs(weights).max(initial=0) or 1.0
    return ScalarMappable(Normalize(-largest, largest), _SIGNED)


def shortened(text: object, most: int = _LONGEST_NAME) -> str:
    """Cut a long name in the middle, since its ends hold the hemisphere and the number."""
    name = " ".join(str(text).split())
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - (most + 1) // 2 :]}"


def literal(text: object, most: int = _LONGEST_NAME) -> str:
    """Shorten a user's text, and keep matplotlib from reading it as mathematics."""
    return shortened(text, most).replace("$", r"\$")


def axes_or_new(axes: Axes | None, size: tuple[float, float]) -> Axes:
    """Return the caller's axes, or those of a new pyplot figure."""
    if axes is not None:
        return axes
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="compressed").add_subplot()
