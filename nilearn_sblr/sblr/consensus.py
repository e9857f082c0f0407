"""From each resample's cliques to those that the resamples agree on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..cohort.edges import edge_ends, edges_among, to_matrix
from ..prediction.training import Found

# Among few regions, dense models select any edge often, and a clique would spread over them all.
# Four times the mean frequency is about where the threshold for 200 regions stands.
_OVER_CHANCE = 4


class Selection(NamedTuple):
    """The edges that one resample selected, ascending, and their coefficients."""

    edges: np.ndarray
    coef: np.ndarray

    @classmethod
    def of(cls, coef: np.ndarray) -> "Selection":
        """Keep the non-zero ones of all edges' coefficients."""
        edges = np.flatnonzero(coef)
        return cls(edges, coef[edges])

    def with_sign(self, sign: int) -> "Selection":
        """Keep the edges of one sign; 0 keeps all."""
        kept = self.coef * sign >= 0
        return Selection(self.edges[kept], self.coef[kept])


def average(selections: Sequence[Selection], n_edges: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each edge's share of the resamples, and its mean coefficient over all of them."""
    edges, coef = map(np.concatenate, zip(*selections, strict=True))
    n = len(selections)
    return np.bincount(edges, minlength=n_edges) / n, np.bincount(edges, coef, n_edges) / n


def region_frequencies(selections: Sequence[Selection], n_regions: int) -> np.ndarray:
    """Return the share of resamples that select an edge of each region."""
    regions = [np.unique(edge_ends(each.edges)) for each in selections]
    return np.bincount(np.concatenate(regions), minlength=n_regions) / len(selections)


def consensus_cliques(
    selections: Sequence[Selection], n_edges: int, core: float, threshold: float, coherent: bool
) -> list[Found]:
    """Find sets of regions whose edges are selected, on average, more often than ``threshold``.

    Each grows from an edge that is selected more often than ``core``. If ``coherent``, each sign
    has its own sets. An edge's weight is its mean coefficient, divided among
    the cliques that hold it, so that their scores add up.
    """
    found = []
    for sign in (1, -1) if coherent else (0,):
        own = [each.with_sign(sign) for each in selections]
        frequencies, coef = average(own, n_edges)
        chance = frequencies.mean()
        node_sets = _dense_sets(frequencies, core, max(threshold, min(core, _OVER_CHANCE * chance)))
        edge_sets = [edges_among(nodes) for nodes in node_sets]
        n_holders = np.bincount(np.concatenate([np.empty(0, int), *edge_sets]), minlength=n_edges)
        for nodes, edges in zip(node_sets, edge_sets, strict=True):
            weights = to_matrix(coef[edges] / n_holders[edges])
            shares = frequencies[edges]
            found.append(Found(nodes, weights, float(shares.mean()), to_matrix(shares)))
    return found


def direction(clique: Found, coherent: bool) -> int:
    """Return the sign of a ``coherent`` clique's edges, and otherwise 0."""
    return coherent * int(np.sign(clique.weights.sum()))


def region_stability(clique: Found, selections: Sequence[Selection], coherent: bool) -> np.ndarray:
    """Return the share of resamples that join each of a clique's regions to another of them."""
    edges, sign = edges_among(clique.nodes), direction(clique, coherent)
    selected = np.array([np.isin(edges, each.with_sign(sign).edges) for each in selections])
    return to_matrix(selected).any(axis=2).mean(axis=0)


def _dense_sets(frequencies: np.ndarray, core: float, threshold: float) -> list[np.ndarray]:
    """Grow a set from each frequent edge that no earlier set holds, the most frequent first."""
    frequent = np.flatnonzero(frequencies > core)
    frequent = frequent[np.argsort(-frequencies[frequent], kind="stable")]
    together = to_matrix(frequencies)
    tried, held = np.zeros((2, *together.shape), bool)
    node_sets = []
    for first, second in zip(*edge_ends(frequent), strict=True):
        if not tried[first, second]:
            nodes = _grow([first, second], together, threshold)
            block = np.ix_(nodes, nodes)
            tried[block] = True
            # A set that mostly repeats earlier ones is no further finding.
            if 2 * together[block][held[block]].sum() <= together[block].sum():
                held[block] = True
                node_sets.append(nodes)
    return node_sets


def _grow(nodes: list[int], together: np.ndarray, threshold: float) -> np.ndarray:
    """Add the region that is most often selected with the members, while that is often enough."""
    total = together[nodes].sum(axis=0)
    n_ties = (together[nodes] > threshold / 2).sum(axis=0)
    while True:
        # A strong tie to a few members, as of another clique that shares them, is not enough.
        support = total * (2 * n_ties > len(nodes))
        support[nodes] = 0
        best = int(support.argmax())
        if support[best] <= threshold * len(nodes):
            return np.sort(nodes)
        nodes.append(best)
        total += together[best]
        n_ties += together[best] > threshold / 2
