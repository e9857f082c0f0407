"""One training set as the solver sees it."""

import numpy as np

from ..prediction.training import Training


class Problem:
    """A training set's edges, confounds and outcome in the form that the kernels take.

    Arrays run over all the subjects of the edge store; those of other sets have no share.
    """

    def __init__(self, training: Training) -> None:
        self.training, self.n_regions = training, training.cohort.n_regions
        stored, places = training.edges, training.places
        self.edges = stored.store.rows, stored.centre, stored.gain
        self.shares = stored.spread(places, training.shares)
        # Orthonormal confounds let one coordinate step each stand in for (A.16).
        self.to_linear = training.whitening()
        self.design = np.zeros((self.to_linear.shape[1], len(self.shares)), np.float32)
        self.y = np.zeros_like(self.shares)
        self.design[:, places], self.y[places] = (training.design @ self.to_linear).T, training.y
