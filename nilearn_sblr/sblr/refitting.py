"""New weights for cliques that were cut out of dense models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from sklearn.linear_model import enet_path

from ..cohort.edges import edges_among, to_edges, to_matrix
from ..prediction.training import Found, Training
from .checks import clique_scores

# In units of an edge's variance. On ABIDE's autism, anything from 0.5 to 3 predicted and
# replicated alike, and the largest keeps the most edges.
_RIDGE = 3.0


def refit_alone(training: Training, clique: Found) -> Found | None:
    """Weigh a clique's edges to follow the outcome without any other clique; None if none does.

    In a dense model, many edges serve only to cancel the noise of other cliques, and would not
    replicate. An elastic net that keeps each edge's sign removes them, with any region that is
    left without an edge. The clique's score keeps its spread.
    """
    weights = to_edges(clique.weights)
    selected = np.flatnonzero(weights)
    signs, old = np.sign(weights[selected]), np.abs(weights[selected])
    edges = training.edges.take(edges_among(clique.nodes)[selected], training.columns)
    outcome, columns = _adjusted(training, signs[:, None] * edges)
    l1 = training.effective_size**-0.5  # the standard error of a correlation
    _, path, _ = enet_path(
        np.asfortranarray(columns),
        outcome,
        l1_ratio=l1 / (l1 + _RIDGE),
        alphas=[l1 + _RIDGE],
        positive=True,
        precompute=False,
        check_input=False,  # the checks take longer than the fit
    )
    new = path[:, 0]
    if not new.any():
        return None
    weights[selected] = signs * new * np.linalg.norm(columns @ old) / np.linalg.norm(columns @ new)
    matrix = to_matrix(weights)
    kept = matrix.any(axis=0)
    block = np.ix_(kept, kept)
    assert clique.edge_frequencies is not None
    frequency = float(clique.edge_frequencies[matrix != 0].mean())
    return Found(clique.nodes[kept], matrix[block], frequency, clique.edge_frequencies[block])


def rebalance(training: Training, cliques: Sequence[Found]) -> list[Found]:
    """Scale cliques to predict together, and drop those that add nothing to the others."""
    if len(cliques) < 2:
        return list(cliques)
    outcome, scores = _adjusted(training, clique_scores(training, cliques))
    factors = nnls(scores, outcome)[0]
    # The total keeps its shrinkage, which a regression on the same subjects would undo.
    factors *= np.linalg.norm(scores.sum(axis=1)) / np.linalg.norm(scores @ factors)
    pairs = zip(cliques, factors, strict=True)
    return [replace(each, weights=factor * each.weights) for each, factor in pairs if factor > 0]


def _adjusted(training: Training, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the outcome, at unit variance, and ``values.T``, both weighted and less confounds."""
    residuals = training.without_confounds(np.vstack([training.y, values]))
    residuals *= np.sqrt(training.shares * len(training.y))
    return residuals[0] / max(residuals[0].std(), 1e-12), residuals[1:].T
