"""Minimise the objective at one penalty, from a warm start."""

import copy
from typing import NamedTuple

import numpy as np

from .descent import descend, predict_models
from .problem import EdgeStore, Problem
from .screening import give_births, grow_clique, mark_entrants

# Multiply-adds per kernel call: about a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 4e9
_MAX_ROUNDS = 100


class Penalty(NamedTuple):
    """δη and δ(1 − η) of equation 3, the cohesion factor, and a price per node of a clique."""

    l1: float
    l2: float
    cohesion: float
    price: float = 0.0

    @classmethod
    def of(cls, alpha: float, l1_ratio: float, cohesion: float) -> "Penalty":
        """Convert from the estimators' parameters."""
        return cls(float(alpha * l1_ratio), float(alpha * (1 - l1_ratio)), float(cohesion))


class Model(NamedTuple):
    """β (n_components, n_regions), λ (n_components,) and the design's coefficients."""

    components: np.ndarray
    weights: np.ndarray
    linear: np.ndarray


def predict(models: list[Model], store: EdgeStore, design: np.ndarray) -> np.ndarray:
    """Return the predictors, (n_models, n_subjects), for the subjects of a store and design."""
    components, weights, linear = (np.array(parts) for parts in zip(*models, strict=True))
    stacked = components.reshape(-1, components.shape[-1])
    store.load(stacked, np.zeros(stacked.shape, bool))
    return linear @ design.T + predict_models(store.rows, store.slots, components, weights)


class Solver:
    """The parameters of one fit, and the moves that lower their objective.

    It starts from the best model without connectomes.
    """

    def __init__(self, problem: Problem, n_components: int, tol: float, max_iter: int) -> None:
        self.problem, self.tol, self.max_iter = problem, float(tol), int(max_iter)
        self._marks = np.zeros((n_components, problem.n_regions), bool)
        self._scores = np.empty((n_components, len(problem.y)), np.float32)
        self._residual = np.empty(len(problem.y), np.float32)
        self._bind(np.zeros(self._marks.size + n_components + len(problem.design)))
        self.objective, self.n_sweeps, self.converged = np.inf, 0, True
        self._gradient: np.ndarray | None = None
        self.descend(Penalty(0.0, 0.0, 0.0), min(self.tol, 1e-5))

    def _bind(self, parameters: np.ndarray) -> None:
        n_components, size = len(self._marks), self._marks.size
        self._parameters = parameters
        self.components = parameters[:size].reshape(self._marks.shape)
        self.weights = parameters[size : size + n_components]
        self._linear = parameters[size + n_components :]

    def copy(self) -> "Solver":
        """Return an independent fit of the same problem."""
        twin = copy.copy(self)
        twin._bind(self._parameters.copy())
        twin._residual = self._residual.copy()
        return twin

    def moved_to(self, model: Model) -> "Solver":
        """Return a solver of this problem at another fit's parameters, ready to descend."""
        moved, problem = self.copy(), self.problem
        moved.components[:], moved.weights[:] = model.components, model.weights
        moved._linear[:] = problem.design @ (
            problem.training.design @ model.linear * problem.shares
        )
        return moved

    @property
    def model(self) -> Model:
        """A copy of the current parameters."""
        return Model(
            self.components.copy(), self.weights.copy(), self.problem.to_linear @ self._linear
        )

    @property
    def gradient(self) -> np.ndarray:
        """The loss's downhill slope along each edge's coefficient after the last descent."""
        if self._gradient is None:
            self._gradient = self.problem.store.sums(2 * self._residual)
        return self._gradient

    def largest_l1(self, cohesion: float) -> float:
        """Return the δη at and above which no component is born."""
        steepest, scratch = int(np.abs(self.gradient).argmax()), np.empty(self.problem.n_regions)
        return max(grow_clique(self.gradient, steepest, float(cohesion), scratch), 1e-12)

    def solve(self, penalty: Penalty, max_rounds: int = _MAX_ROUNDS, births: bool = True) -> None:
        """Let nodes and components in, descend, and repeat until nothing more is gained."""
        before, n_sweeps = np.inf, 0
        for round_ in range(max_rounds):
            state = (self.gradient, self.components, self.weights)
            n_new = mark_entrants(*state, penalty.l1, self._marks)
            if births:
                n_new += give_births(*state, penalty.l1, penalty.l2, penalty.cohesion)
            if round_ and not n_new:
                break
            self.descend(penalty)
            n_sweeps += self.n_sweeps
            if before - self.objective <= self.tol * self.objective or not self.converged:
                break
            before = self.objective
        self.n_sweeps = n_sweeps

    def descend(self, penalty: Penalty, tol: float | None = None) -> None:
        """Minimise over the current nodes, for at most ``max_iter`` sweeps."""
        problem, store = self.problem, self.problem.store
        store.load(self.components, self._marks)
        per_call = 1 + int(_WORK_PER_CALL / ((1 + store.n_stored) * len(problem.y)))
        self._gradient, self.converged, self.n_sweeps = None, False, 0
        while not self.converged and self.n_sweeps < self.max_iter:
            self.objective, n_sweeps, self.converged = descend(
                store.rows, store.slots, problem.design, problem.y, problem.shares,
                problem.training.logistic, self._parameters, self._scores, self._marks, *penalty,
                tol or self.tol, min(per_call, self.max_iter - self.n_sweeps), self._residual,
            )  # fmt: skip
            self.n_sweeps += n_sweeps
        self._marks[:] = False
