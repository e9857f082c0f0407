"""Edge standardisation, learnt from training subjects only."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .cohort import Cohort
from .compiled import kernel, read_only
from .edges import to_matrix
from .names import listing

MAX_MISSING_SHARE = 0.2
_TILE = 64
_BLOCK_VALUES = 2**21


def blocks_of(edges: np.ndarray, n_subjects: int) -> list[np.ndarray]:
    """Cut edges into blocks that take a few megabytes once standardised."""
    step = max(1, _BLOCK_VALUES // n_subjects)
    return [edges[first : first + step] for first in range(0, len(edges), step)]


@dataclass(frozen=True, eq=False)
class EdgeScaler:
    """Each edge's training mean and standard deviation (ddof 0).

    An edge that is constant, or missing in over a fifth of the subjects, has ``scale`` 0 and
    standardises to 0. Other missing values take the mean.
    """

    mean: np.ndarray
    scale: np.ndarray
    n_missing: np.ndarray
    n_subjects: int

    @classmethod
    def learn(cls, cohort: Cohort, weights: np.ndarray | None = None) -> "EdgeScaler":
        """Measure a cohort; a subject of weight 2 counts as two, and one of weight 0 as none."""
        weights = np.ones(len(cohort)) if weights is None else np.asarray(weights, float)
        mean, scale, n_missing = _moments(*cohort.storage, read_only(weights))
        n_subjects = int(np.count_nonzero(weights))
        varies = scale > 1e-14 * np.abs(mean)
        scale = np.where(varies & (n_missing <= MAX_MISSING_SHARE * n_subjects), scale, 0.0)
        return cls(np.nan_to_num(mean), scale, n_missing, n_subjects)

    @property
    def usable(self) -> np.ndarray:
        """Which edges take part, shape (n_edges,)."""
        return self.scale > 0

    def standardise(
        self, cohort: Cohort, edges: np.ndarray | slice = slice(None), out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the chosen edges as float32 of shape (n_chosen, n_subjects)."""
        values, rows, columns = cohort.storage
        scale = self.scale[edges]
        inverse = np.divide(1.0, scale, out=np.zeros_like(scale), where=scale > 0)
        standardised = np.empty((len(scale), len(rows)), np.float32) if out is None else out
        columns, mean = (read_only(np.ascontiguousarray(a[edges])) for a in (columns, self.mean))
        _standardise(values, rows, columns, mean, inverse, standardised)
        return standardised

    def combine(
        self, cohort: Cohort, weights: np.ndarray, edges: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum the standardised ``edges`` (default all): (..., n_chosen) gives (..., n_subjects)."""
        used = np.flatnonzero(np.atleast_2d(weights).any(axis=0))
        total = np.zeros((*weights.shape[:-1], len(cohort)))
        for block in blocks_of(used, len(cohort)):
            chosen = block if edges is None else edges[block]
            total += weights[..., block] @ self.standardise(cohort, chosen)
        return total

    def summing(self, cohort: Cohort) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from subjects' float32 weights to all standardised edges' sums.

        It reads the cohort in place.
        """
        values, rows, columns = cohort.storage
        centre = np.zeros(values.shape[1], values.dtype)
        centre[columns] = self.mean
        gain = np.divide(1.0, self.scale, out=np.zeros(len(columns)), where=self.usable)
        return functools.partial(_weighted_sums, values, rows, columns, centre, gain)

    def describe(self, regions: Sequence[str]) -> list[str]:
        """Say what is left out or imputed, for the report."""
        notes = []
        lost = self.n_missing > MAX_MISSING_SHARE * self.n_subjects
        too_many = f"missing in more than {MAX_MISSING_SHARE:.0%} of subjects"
        if lost.any():
            lost_matrix = to_matrix(lost)
            gone = lost_matrix.sum(axis=0) == len(regions) - 1
            if gone.any():
                names = ", ".join(regions[at] for at in np.flatnonzero(gone).tolist())
                notes.append(f"Regions left out, {too_many}: {names}.")
            if n_others := lost_matrix[np.ix_(~gone, ~gone)].sum() // 2:
                notes.append(f"Edges left out, {too_many}: {n_others:,}.")
        if n_constant := np.count_nonzero(~self.usable & ~lost):
            notes.append(f"Edges left out, the same in every subject: {n_constant:,}.")
        imputed = np.where(self.usable, self.n_missing, 0)
        if imputed.any():
            per_region = to_matrix(imputed).sum(axis=0)
            worst = np.flatnonzero(per_region > per_region.max() / 2).tolist()
            notes.append(
                f"Missing values imputed with the edge's mean: {imputed.sum():,}, in "
                f"{np.count_nonzero(imputed):,} edges, mostly of "
                f"{listing(regions[at] for at in worst)}."
            )
        return notes


@kernel
def _moments(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_edges = len(columns)
    # Sums around a value of the edge itself stay exact under a large offset.
    origin = np.full(n_edges, np.nan)
    for subject in range(len(rows)):
        unset = 0
        for edge in range(n_edges):
            if np.isnan(origin[edge]) and weights[subject] > 0:
                origin[edge] = values[rows[subject], columns[edge]]
            unset += np.isnan(origin[edge])
        if unset == 0:
            break
    total, squares, lost = np.zeros(n_edges), np.zeros(n_edges), np.zeros(n_edges)
    n_missing = np.zeros(n_edges, np.int64)
    row = np.empty(n_edges, values.dtype)
    in_one_run = _is_run(columns)
    all_weight = 0.0
    for subject in range(len(rows)):
        weight = weights[subject]
        if weight == 0:
            continue
        all_weight += weight
        _gather(values[rows[subject]], columns, in_one_run, row)
        gaps = 0
        for edge in range(n_edges):
            value = row[edge] - origin[edge]
            gaps += value != value
            value = value if value == value else 0.0
            total[edge] += weight * value
            squares[edge] += weight * value * value
        if gaps:
            for edge in range(n_edges):
                if np.isnan(row[edge]):
                    lost[edge] += weight
                    n_missing[edge] += 1
    for edge in range(n_edges):
        shift = total[edge] / (all_weight - lost[edge])
        squares[edge] = np.sqrt(max(squares[edge] - shift * total[edge], 0.0) / all_weight)
        origin[edge] += shift
    return origin, squares, n_missing


@kernel
def _is_run(columns: np.ndarray) -> bool:
    jumps = 0
    for edge in range(len(columns)):
        jumps += columns[edge] != columns[0] + edge
    return jumps == 0


@kernel
def _gather(source: np.ndarray, columns: np.ndarray, in_one_run: bool, out: np.ndarray) -> None:
    if in_one_run:
        run = source[columns[0] :]
        for edge in range(len(columns)):
            out[edge] = run[edge]
    else:
        for edge in range(len(columns)):
            out[edge] = source[columns[edge]]


@kernel
def _standardise(
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    mean: np.ndarray,
    inverse_scale: np.ndarray,
    out: np.ndarray,
) -> None:
    # Transposing tile by tile keeps both the reads and the writes in cache.
    width = 16 * _TILE
    tile = np.empty((_TILE, width + 16), np.float32)
    row = np.empty(width, values.dtype)
    for first_edge in range(0, len(columns), width):
        chosen = columns[first_edge : first_edge + width]
        centre, factor = mean[first_edge:], inverse_scale[first_edge:]
        in_one_run = _is_run(chosen)
        for first_subject in range(0, len(rows), _TILE):
            height = min(_TILE, len(rows) - first_subject)
            for subject in range(height):
                _gather(values[rows[first_subject + subject]], chosen, in_one_run, row)
                for edge in range(len(chosen)):
                    value = (row[edge] - centre[edge]) * factor[edge]
                    tile[subject, edge] = value if value == value else 0.0
            for edge in range(len(chosen)):
                target = out[first_edge + edge, first_subject:]
                for subject in range(height):
                    target[subject] = tile[subject, edge]


@kernel
def _weighted_sums(
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    centre: np.ndarray,
    gain: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    sums = np.zeros(len(centre), values.dtype)
    last, zero = len(rows) - 1, values.dtype.type(0)
    # Four subjects to a pass; the last pass repeats a subject with no weight.
    for at in range(0, len(rows), 4):
        ra, rb = rows[at], rows[min(at + 1, last)]
        rc, rd = rows[min(at + 2, last)], rows[min(at + 3, last)]
        wa, wb = weights[at], weights[at + 1] if at + 1 <= last else zero
        wc = weights[at + 2] if at + 2 <= last else zero
        wd = weights[at + 3] if at + 3 <= last else zero
        for column in range(len(centre)):
            a, b = values[ra, column] - centre[column], values[rb, column] - centre[column]
            c, d = values[rc, column] - centre[column], values[rd, column] - centre[column]
            sums[column] += (
                wa * (a if a == a else zero)
                + wb * (b if b == b else zero)
                + wc * (c if c == c else zero)
                + wd * (d if d == d else zero)
            )
    result = np.empty(len(columns))
    for edge in range(len(columns)):
        result[edge] = gain[edge] * sums[columns[edge]]
    return result
