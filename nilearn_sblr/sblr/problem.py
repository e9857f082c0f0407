"""One training set as the solver sees it."""

import numpy as np

from ..cohort import Cohort
from ..compiled import kernel
from ..prediction.training import Training
from ..scaling import EdgeScaler
from .screening import claim_slots

_SMALL_STORE_BYTES = 2**25
# Picking an edge out of the subjects' rows costs about this many edges read in order.
_PICKING_COST = 5


class EdgeStore:
    """Standardised edges as float32 rows: edge ``e`` is ``rows[slots[e]]``.

    A small cohort is soon stored whole. Of a large one, only the edges that cliques touch are.
    """

    def __init__(self, cohort: Cohort, scaler: EdgeScaler) -> None:
        self._cohort, self._scaler = cohort, scaler
        n_subjects, n_edges = cohort.shape
        self.slots = np.full(n_edges, -1, np.int32)
        self._new_edges = np.empty(n_edges, np.intp)
        capacity = _SMALL_STORE_BYTES // (4 * n_subjects)
        self._small, self._whole, self.n_stored = n_edges <= capacity, False, 0
        self.rows = np.empty((min(n_edges, capacity), n_subjects), np.float32)
        self._sums_in_place = None if self._small else scaler.summing(cohort)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Return every edge's weighted sum over the subjects, shape (n_edges,)."""
        if self._sums_in_place:
            return self._sums_in_place(weights)
        self._store_whole()
        return _row_sums(self.rows, weights)

    def load(self, components: np.ndarray, marks: np.ndarray) -> None:
        """Store the edges among each component's non-zero and marked nodes."""
        if self._whole:
            return
        n_new = claim_slots(components, marks, self.slots, self.n_stored, self._new_edges)
        if self._small and _PICKING_COST * (self.n_stored + n_new) > len(self.slots):
            self._store_whole()
            return
        if self.n_stored + n_new > len(self.rows):
            # Starting afresh drops stale edges, and never holds two stores at once.
            self.slots[:], self.n_stored = -1, 0
            n_new = claim_slots(components, marks, self.slots, 0, self._new_edges)
            capacity = min(len(self.slots), max(3 * n_new, len(self.rows)))
            del self.rows
            self.rows = np.empty((capacity, len(self._cohort)), np.float32)
        if n_new:
            first, self.n_stored = self.n_stored, self.n_stored + n_new
            new_rows = self.rows[first : self.n_stored]
            self._scaler.standardise(self._cohort, self._new_edges[:n_new], out=new_rows)

    def _store_whole(self) -> None:
        if not self._whole:
            self._whole, self.n_stored = True, len(self.slots)
            self.slots[:] = np.arange(self.n_stored)
            self._scaler.standardise(self._cohort, out=self.rows)


class Problem:
    """A training set's edges, confounds and outcome in the form that the kernels take."""

    def __init__(self, training: Training) -> None:
        self.training, self.n_regions = training, training.cohort.n_regions
        self.y, self.shares = training.y.astype(np.float32), training.shares.astype(np.float32)
        self.store = EdgeStore(training.cohort, training.scaler)
        # Orthonormal confounds let one coordinate step each stand in for (A.16).
        self.to_linear = training.whitening()
        self.design = np.ascontiguousarray((training.design @ self.to_linear).T, np.float32)


@kernel
def _row_sums(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return rows @ weights. Reading four distant rows at once outruns BLAS from main memory."""
    sums, quarter, last = np.empty(len(rows)), -(-len(rows) // 4), len(rows) - 1
    for a in range(quarter):
        b, c, d = min(a + quarter, last), min(a + 2 * quarter, last), min(a + 3 * quarter, last)
        sum_a = sum_b = sum_c = sum_d = np.float32(0)
        for i in range(len(weights)):
            sum_a += rows[a, i] * weights[i]
            sum_b += rows[b, i] * weights[i]
            sum_c += rows[c, i] * weights[i]
            sum_d += rows[d, i] * weights[i]
        sums[a], sums[b], sums[c], sums[d] = sum_a, sum_b, sum_c, sum_d
    return sums
