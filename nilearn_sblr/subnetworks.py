"""The result that every method returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from .atlas import Atlas
from .names import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from nilearn.reporting import HTMLReport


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
    def ranking(self) -> np.ndarray:
        """Positions in ``nodes`` by falling strength, so the hub's comes first."""
        return np.argsort(-self.strengths, kind="stable")

    @property
    def hub(self) -> str:
        """The name of the region with the largest strength."""
        return self.regions[int(np.argmax(self.strengths))]

    @property
    def hub_node(self) -> int:
        """The hub's zero-based position in the connectome."""
        return int(self.nodes[np.argmax(self.strengths)])

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(first, second, weight) of each edge, strongest first; the ends index ``nodes``."""
        first, second = np.nonzero(np.triu(self.weights, 1))
        weights = self.weights[first, second]
        order = np.argsort(-np.abs(weights), kind="stable")
        return first[order], second[order], weights[order]

    @property
    def direction(self) -> str:
        """What the signs of the weights say, such as ``"higher in ADHD than in Control"``."""
        higher, lower = (self.weights > 0).any(), (self.weights < 0).any()
        if higher == lower:
            return "mixed" if higher else ""
        if self.contrast is None:
            return "positive" if higher else "negative"
        return self.contrast.positive if higher else self.contrast.negative

    @property
    def certainty(self) -> str:
        """The p-value and the selection frequency in words, where the method gives them."""
        facts = [] if self.p_value is None else [f"family-wise p = {self.p_value:.3g}"]
        if self.frequency is not None:
            facts.append(f"selected in {self.frequency:.0%} of resamples")
        return ", ".join(facts)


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

    def __repr__(self) -> str:
        lines = [f"Subnetworks: {len(self) or 'none'} among {len(self.atlas)} regions"]
        for number, found in enumerate(self, 1):
            size = f"{len(found.nodes)} regions"
            facts = [size, f"hub {found.hub}", found.direction, found.certainty]
            lines.append(f"{number:>3}. {', '.join(filter(None, facts))}")
            lines.append(f"     {listing(found.regions)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        table = self.to_frame().assign(regions=[listing(found.regions) for found in self])
        return table.to_html(index=False, float_format="{:.3g}".format, na_rep="")

    def to_frame(self, level: str = "subnetworks", network: Any = None) -> pd.DataFrame:
        """Tabulate the result. Subnetworks count from 1, as in figures, and nodes from 0.

        Parameters
        ----------
        level : {"subnetworks", "regions", "edges"}, default="subnetworks"
            What a row is. A region or an edge has a row for each subnetwork that holds it.
        network : Cohort or array of shape (n_regions, n_regions), optional
            With ``level="regions"``, add each region's strength, eigenvector centrality and
            participation coefficient in this network or in the cohort's mean network, from its
            positive weights. It needs the ``bct`` extra.

        Returns
        -------
        DataFrame
        """
        from . import result_tables

        tables = {
            "subnetworks": result_tables.subnetwork_table,
            "regions": result_tables.region_table,
            "edges": result_tables.edge_table,
        }
        if level not in tables:
            raise ValueError(f"level must be one of {listing(tables)}, not {level!r}.")
        table = tables[level](self)
        if network is None:
            return table
        if level != "regions":
            raise ValueError("Network measures describe regions. Use level='regions'.")
        return table.join(result_tables.network_measures(network, self.atlas), on="node")

    def plot(self) -> "Figure":
        """Draw a glass brain for each subnetwork, or a circle if the atlas has no coordinates.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .plotting import plot_subnetworks

        return plot_subnetworks(self)

    def view(self) -> "HTMLReport":
        """Make a 3-D view that rotates, works offline and shows in a notebook.

        Returns
        -------
        nilearn.reporting.HTMLReport
            ``save_as_html(path)`` writes it.
        """
        from .reporting import build_view

        return build_view(self)
