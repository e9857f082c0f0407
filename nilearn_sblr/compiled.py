"""How every numba kernel of the package is compiled."""

from typing import Any

import numba
import numpy as np

# Reordering sums lets loops vectorise; unlike full fastmath, NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = dict(
    cache=True,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "arcp", "nsz"},
)
kernel: Any = numba.njit(**_OPTIONS)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a plain read-only view, so that one compiled kernel serves any caller's array."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
