"""The result that every method returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
import pandas as pd

from .atlas import Atlas


@dataclass(frozen=True)
class Contrast:
    """What the sign of an edge's weight means.

    Attributes
    ----------
    name : str
        Such as ``"ADHD vs Control"`` or ``"age"``.
    positive, negative : str
        Each completes "connectivity is …", such as ``"higher in ADHD than in Control"``.
    """

    name: str
    positive: str
    negative: str

    @classmethod
    def between(cls, group: object, reference: object) -> "Contrast":
        """Describe a difference of ``group`` from ``reference``."""
        than = f"in {group} than in {reference}"
        return cls(f"{group} vs {reference}", f"higher {than}", f"lower {than}")

    @classmethod
    def along(cls, score: object) -> "Contrast":
        """Describe an association with a continuous ``score``."""
        return cls(str(score), f"higher with higher {score}", f"lower with higher {score}")


@dataclass(frozen=True, eq=False)
class Subnetwork:
    """One set of regions and the edges among them.

    Attributes
    ----------
    nodes : ndarray of shape (n_nodes,)
        Zero-based positions in the connectome, ascending.
    regions : list of str
        Their names.
    weights : ndarray of shape (n_nodes, n_nodes)
        Signed, symmetric edge weights; zero where an edge is not part of the subnetwork.
    contrast : Contrast or None
        What the signs mean.
    p_value : float or None
        Family-wise permutation p-value.
    frequency : float or None
        Share of resamples that selected it.
    details : dict
        Further numbers or words from the method; each is a column of ``to_frame``.
    """

    nodes: np.ndarray
    regions: list[str]
    weights: np.ndarray = field(repr=False)
    contrast: Contrast | None = field(default=None, repr=False)
    p_value: float | None = None
    frequency: float | None = None
    details: dict[str, float | str] = field(default_factory=dict)

    @classmethod
    def among(cls, nodes: Any, weights: np.ndarray, atlas: Atlas, **fields: Any) -> "Subnetwork":
        """Name ``nodes`` from an atlas; ``weights`` is (n_nodes, n_nodes) in their order."""
        order = np.argsort(nodes)
        nodes = np.asarray(nodes, np.intp)[order]
        weights = np.asarray(weights, float)[np.ix_(order, order)]
        np.fill_diagonal(weights, 0.0)
        return cls(nodes, [atlas.labels[node] for node in nodes], weights, **fields)

    @property
    def strengths(self) -> np.ndarray:
        """Each region's summed absolute edge weight, shape (n_nodes,)."""
        return np.abs(self.weights).sum(axis=0)

    @property
    def hub(self) -> str:
        """The name of the region with the largest strength."""
        return self.regions[int(np.argmax(self.strengths))]

    @property
    def hub_node(self) -> int:
        """The hub's zero-based position in the connectome."""
        return int(self.nodes[np.argmax(self.strengths)])


class Subnetworks(Sequence[Subnetwork]):
    """What a method found, strongest first. It may be empty.

    Parameters
    ----------
    subnetworks : iterable of Subnetwork
    atlas : Atlas
        All regions of the connectome, in its order.
    weight_label : str
        What the edge weights are, such as ``"coefficient"`` or ``"z"``.
    """

    def __init__(
        self, subnetworks: Iterable[Subnetwork], atlas: Atlas, weight_label: str = "weight"
    ) -> None:
        self._subnetworks = tuple(subnetworks)
        self.atlas = atlas
        self.weight_label = weight_label

    def __len__(self) -> int:
        return len(self._subnetworks)

    @overload
    def __getitem__(self, key: int) -> Subnetwork: ...
    @overload
    def __getitem__(self, key: slice) -> "Subnetworks": ...
    def __getitem__(self, key: int | slice) -> "Subnetwork | Subnetworks":
        if isinstance(key, slice):
            return Subnetworks(self._subnetworks[key], self.atlas, self.weight_label)
        return self._subnetworks[key]

    def to_matrix(self) -> np.ndarray:
        """Sum the subnetworks' weights.

        Returns
        -------
        ndarray of shape (n_regions, n_regions)
        """
        matrix = np.zeros((len(self.atlas), len(self.atlas)))
        for subnetwork in self:
            matrix[np.ix_(subnetwork.nodes, subnetwork.nodes)] += subnetwork.weights
        return matrix

    def to_frame(self, level: str = "subnetworks") -> pd.DataFrame:
        """Tabulate the result."""
        return pd.DataFrame(
            [{"regions": s.regions, "hub": s.hub, "p_value": s.p_value, **s.details} for s in self]
        )
