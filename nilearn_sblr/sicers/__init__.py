"""SICERS: dense subnetworks of covariate-related edges, tested by permutation."""

from .detect import detect_subnetworks
from .estimator import SICERS
from .topology import Topology, refine_subnetwork

__all__ = ["SICERS", "Topology", "detect_subnetworks", "refine_subnetwork"]
