"""How every numba kernel of the package is compiled."""

import numba
import numpy as np

# Reordering sums lets loops vectorise; unlike full fastmath, NaN and infinity keep their meaning.
kernel = numba.njit(
    cache=True,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "arcp", "nsz"},
    no_cfunc_wrapper=True,
)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a plain read-only view, so that one compiled kernel serves any caller's array."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
