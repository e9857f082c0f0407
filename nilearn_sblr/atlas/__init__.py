"""Region names and positions."""

from .loading import load_atlas
from .regions import Atlas

__all__ = ["Atlas", "load_atlas"]
