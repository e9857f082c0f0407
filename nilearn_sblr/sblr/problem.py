"""One training set as the solver sees it."""

import numpy as np

from ..cohort import Cohort
from ..prediction.training import Training
from ..scaling import EdgeScaler
from .screening import claim_slots

_FIRST_STORE_BYTES = 2**24


class EdgeStore:
    """The standardised edges that cliques touch, as float32 rows. The rest are never copied.

    Edge ``e`` is ``rows[slots[e]]``.
    """

    def __init__(self, cohort: Cohort, scaler: EdgeScaler) -> None:
        self._cohort, self._scaler = cohort, scaler
        n_subjects, n_edges = cohort.shape
        self.slots = np.full(n_edges, -1, np.int32)
        self._new_edges = np.empty(n_edges, np.intp)
        capacity = min(n_edges, _FIRST_STORE_BYTES // (4 * n_subjects))
        self.rows = np.empty((capacity, n_subjects), np.float32)
        self.n_stored = 0
        if n_edges * n_subjects * 4 <= _FIRST_STORE_BYTES // 8:
            self.slots[:] = np.arange(n_edges)
            self._append(np.arange(n_edges))

    def load(self, components: np.ndarray, marks: np.ndarray) -> None:
        """Store the edges among each component's non-zero and marked nodes."""
        if self.n_stored == len(self.slots):
            return
        n_new = claim_slots(components, marks, self.slots, self.n_stored, self._new_edges)
        if self.n_stored + n_new > len(self.rows):
            # Starting afresh drops stale edges, and never holds two stores at once.
            self.slots[:], self.n_stored = -1, 0
            n_new = claim_slots(components, marks, self.slots, 0, self._new_edges)
            capacity = min(len(self.slots), max(3 * n_new, len(self.rows)))
            del self.rows
            self.rows = np.empty((capacity, len(self._cohort)), np.float32)
        if n_new:
            self._append(self._new_edges[:n_new])

    def _append(self, edges: np.ndarray) -> None:
        first, self.n_stored = self.n_stored, self.n_stored + len(edges)
        self._scaler.standardise(self._cohort, edges, out=self.rows[first : self.n_stored])


class Problem:
    """A training set's edges, confounds and outcome in the form that the kernels take."""

    def __init__(self, training: Training) -> None:
        self.training, self.n_regions = training, training.cohort.n_regions
        self.y, self.shares = training.y.astype(np.float32), training.shares.astype(np.float32)
        self.store = EdgeStore(training.cohort, training.scaler)
        self.edge_sums = training.scaler.summing(training.cohort)
        # Orthonormal confounds let one coordinate step each stand in for (A.16).
        self.to_linear = training.whitening()
        self.design = np.ascontiguousarray((training.design @ self.to_linear).T, np.float32)
