"""Which nodes belong to a subnetwork, given a symmetric matrix of centred effects."""

import numpy as np

FEWEST_NODES = 3
_WEAK_LINK = 1 / 3


def likelihoods(effects: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Return criterion (2.1) at λ₀ = ½ for the first 1, 2, … nodes of ``ranks``.

    On centred z, this is the root of the log likelihood ratio of one common effect in the set.
    """
    totals = np.cumsum(np.tril(effects[np.ix_(ranks, ranks)]).sum(axis=1))
    return _criterion(totals, np.arange(1, len(ranks) + 1))


def _criterion(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return totals / np.sqrt(np.maximum(sizes * (sizes - 1) / 2, 1))


def split(effects: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return the stronger part, for as long as a set falls into two barely linked ones."""
    while len(nodes) >= 2 * FEWEST_NODES:
        inside = effects[np.ix_(nodes, nodes)]
        mean = inside.sum() / (len(nodes) * (len(nodes) - 1))
        first = np.linalg.eigh(inside - mean * (1 - np.eye(len(nodes))))[1][:, -1] > 0
        parts = [first, ~first]
        sizes = np.array([part.sum() for part in parts])
        if sizes.min() < FEWEST_NODES:
            break
        totals = np.array([inside[np.ix_(part, part)].sum() / 2 for part in parts])
        within = totals.sum() / (sizes * (sizes - 1) / 2).sum()
        if inside[np.ix_(first, ~first)].mean() > _WEAK_LINK * within:
            break
        nodes = nodes[parts[np.argmax(_criterion(totals, sizes))]]
    return nodes


def polish(effects: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Add or drop one node at a time while that raises the likelihood."""
    member = np.isin(np.arange(len(effects)), nodes)
    links = effects[member].sum(axis=0, dtype=float)
    while True:
        total, size, step = links[member].sum() / 2, member.sum(), np.where(member, -1, 1)
        fits = _criterion(total + step * links, size + step)
        fits[size + step < FEWEST_NODES] = -np.inf
        node = np.argmax(fits)
        if fits[node] <= _criterion(total, size) + 1e-9:
            return np.flatnonzero(member)
        member[node] = ~member[node]
        links += step[node] * effects[node]
