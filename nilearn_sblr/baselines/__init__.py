"""The methods that the two papers compare theirs with, with the same inputs and results."""

from .comparison import Comparison, compare
from .edgewise import ElasticNetClassifier, ElasticNetRegressor, GraphClassifier
from .subnetwork_tests import NBS, DensestSubgraph, Louvain
from .two_step import ScreeningClassifier, TensorClassifier

__all__ = [
    "NBS",
    "Comparison",
    "DensestSubgraph",
    "ElasticNetClassifier",
    "ElasticNetRegressor",
    "GraphClassifier",
    "Louvain",
    "ScreeningClassifier",
    "TensorClassifier",
    "compare",
]
