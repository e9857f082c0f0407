"""Whether cliques follow the outcome, on their own and beyond a shift of the whole brain."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..cohort.edges import count_regions, edges_among, to_edges
from ..prediction.training import Found, Training

# Folds test on each other's training subjects, which widens and skews a t statistic under the
# null. On simulations, 3 keeps false findings under 5%, and 1.645 × √2 does not.
LEAST_HELD_OUT_T = 3.0
# Against a uniform shift, 2 let cliques through in nearly 5% of simulations, and 2.5 in about 1%.
_LEAST_T_BEYOND_SHIFT = 2.5
# A clique with a smaller t on its own is in the model only to cancel noise in the others.
LEAST_OWN_T = 2.0


def summed_edges(cliques: Sequence[Found], n_edges: int) -> np.ndarray:
    """Return each edge's coefficient over all the cliques."""
    coef = np.zeros((count_regions(n_edges),) * 2)
    for each in cliques:
        coef[each.nodes[:, None], each.nodes] += each.weights
    return to_edges(coef)


def clique_scores(training: Training, cliques: Sequence[Found]) -> np.ndarray:
    """Sum each clique's weighted edges, into shape (n_cliques, n_subjects)."""
    scores = [
        to_edges(each.weights) @ training.edges.take(edges_among(each.nodes), training.columns)
        for each in cliques
    ]
    return np.reshape(scores, (len(cliques), len(training.y)))


def held_out_t(
    training: Training, tests: Sequence[np.ndarray], coefs: Iterable[np.ndarray]
) -> list[float]:
    """Return the t statistic of each test set's cliques, given as summed edges, over all sets.

    Then follows its estimate without each set, for choices that this set is to test.
    """
    held, scores = _held_out_scores(training, tests, coefs)
    sets = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    samples = (np.flatnonzero(sets != left_out) for left_out in range(-1, len(tests)))
    return [
        float(held[rows].t_values(scores[:1, rows])[0] * np.sqrt(len(sets) / len(rows)))
        for rows in samples
    ]


def predict_new_subjects(
    training: Training, tests: Sequence[np.ndarray], coefs: Iterable[np.ndarray], whole_brain: bool
) -> bool:
    """Say whether each test set's cliques, given as summed edges, follow its outcome.

    With ``whole_brain`` they must add to the mean edge, and differ by more than the same shift of
    every edge would make them. The second is no consequence of the first: where noise is
    correlated, cliques help to measure a uniform shift, though none is special.
    """
    held, scores = _held_out_scores(training, tests, coefs)
    own, *excess = held.t_values(scores)
    if not whole_brain:
        return bool(own > LEAST_HELD_OUT_T)
    (added,) = held.with_confound(held.mean_edge).t_values(scores[:1])
    return bool(max(own, added) > LEAST_HELD_OUT_T and min(added, *excess) > _LEAST_T_BEYOND_SHIFT)


def _held_out_scores(
    training: Training, tests: Sequence[np.ndarray], coefs: Iterable[np.ndarray]
) -> tuple[Training, np.ndarray]:
    """Return the test subjects, and their scores as they are and less each kind of shift."""
    held, gain = training[np.concatenate(tests)], training.scaler.gain
    relative_gain = gain / gain[gain > 0].mean()
    parts = []
    for test, coef in zip(tests, coefs, strict=True):
        scores, mean_edge = training.edges.combine(coef)[training.columns], training.mean_edge
        # A shift may be uniform in standard deviations, or in the edges' own unit.
        shifts = np.outer([0, coef.sum(), coef @ relative_gain], mean_edge)
        parts.append((scores - shifts)[:, test] / (scores.std() or 1.0))
    return held, np.hstack(parts)
