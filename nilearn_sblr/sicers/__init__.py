"""SICERS: dense subnetworks of covariate-related edges, tested by permutation."""

from .estimator import SICERS

__all__ = ["SICERS"]
