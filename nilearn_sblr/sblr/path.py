"""Fits along a falling penalty, and the choice among them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..edges import edges_among, to_edges
from ..prediction.training import Fit, Found, Split, Training
from ..prediction.validation import Validation, penalty_fractions
from .descent import total_penalty
from .problem import EdgeStore, Problem
from .restructure import consolidate, restart
from .solver import Model, Penalty, Solver, predict

# Paths only rank penalties and seed the final fit, so they need less precision than it.
_PATH_TOL, _PATH_ROUNDS = 1e-4, 2
_WARM_UP_RATIO = 0.7
# Log-likelihood that a node must earn to stay, from lenient to strict.
_PRICES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
_ONE_SIDED_5_PERCENT = 1.645
_MOST_COHESION = 5.0


@dataclass(frozen=True)
class Settings:
    """What is fixed along a path."""

    n_components: int
    cohesion: float
    tol: float
    max_iter: int

    def solver(self, training: Training, start: Model | None = None) -> Solver:
        """Start a solver at the paths' precision."""
        tol = max(self.tol, _PATH_TOL)
        return Solver(Problem(training), self.n_components, tol, self.max_iter, start)


def automatic_cohesion(training: Training) -> float:
    """The fewer subjects there are per edge, the more a clique must pool its edges' evidence."""
    n_edges = np.count_nonzero(training.scaler.usable)
    return min(_MOST_COHESION, float(np.sqrt(n_edges / training.effective_size)))


def fit_one(
    training: Training, settings: Settings, penalty: Penalty, n_init: int, seed: int
) -> Fit:
    """Minimise the objective at one penalty, coming down to it from the largest."""
    solver = settings.solver(training)
    l1 = solver.largest_l1(penalty.cohesion)
    floor = max(penalty.l1, 1e-3 * l1)
    while (l1 := l1 * _WARM_UP_RATIO) > floor:
        solver.solve(penalty._replace(l1=l1), _PATH_ROUNDS)
    solver.solve(penalty)
    # Joining fragments frees components for new cliques.
    joined = consolidate(solver, penalty, 0.25 / training.effective_size)
    if joined is not solver:
        joined.solve(penalty)
        solver = min(solver, joined, key=lambda each: each.objective)
    solver = restart(solver, penalty, n_init - 1, np.random.default_rng(seed))
    solver.tol = settings.tol
    solver.solve(penalty)
    return _finish(consolidate(solver, penalty, 10 * settings.tol * solver.objective), penalty)


def fit_tuned(
    training: Training,
    splits: list[Split],
    settings: Settings,
    l1_ratios: np.ndarray,
    n_alphas: int,
    eps: float | str,
    prune: bool,
    run: Callable[..., Iterator],
) -> Fit:
    """Choose the penalty on held-out subjects, prune if asked, and refit on everyone.

    ``run`` maps a function over tasks.
    """
    empty = settings.solver(training)
    largest = empty.largest_l1(settings.cohesion)
    alphas = largest * penalty_fractions(training, largest, n_alphas, eps)[:, None] / l1_ratios
    grid = [
        [
            Penalty.of(alpha, ratio, settings.cohesion)
            for alpha, ratio in zip(row, l1_ratios, strict=True)
        ]
        for row in alphas
    ]
    paths = list(run(_fit_path, training, [(split, settings, grid) for split in splits]))
    validation = Validation(training, splits, [predicted for _, predicted, _ in paths])
    best = chosen = 1 + int(validation.loss[1:].argmin())
    step, column = divmod(best - 1, len(l1_ratios))
    penalty, prices = grid[step][column], np.empty(0)
    # A regression's log-likelihood is its loss over the noise variance.
    nat = (1.0 if training.logistic else 2 * validation.loss[best]) / training.effective_size

    deciding, gain = validation, validation.loss[0] - validation.loss[best]
    if prune and gain <= _ONE_SIDED_5_PERCENT * validation.standard_errors(best)[0]:
        chosen = 0
    elif prune:
        prices = nat * np.array(_PRICES)
        tasks = [
            (split, scaler, settings, models[best], penalty, prices)
            for split, (models, _, scaler) in zip(splits, paths, strict=True)
        ]
        pruned = run(_fit_prunings, training, tasks)
        deciding = Validation(
            training,
            splits,
            [
                np.vstack([path[1][[0, best]], more])
                for path, more in zip(paths, pruned, strict=True)
            ],
        )
        lowest = 1 + int(deciding.loss[1:].argmin())
        # Models differ less than their losses' standard error suggests, so the paired one counts too.
        paired = _ONE_SIDED_5_PERCENT * deciding.standard_errors(lowest)
        slack = np.minimum(paired, deciding.standard_errors()[lowest])
        close = deciding.loss <= deciding.loss[lowest] + slack
        chosen = int(np.flatnonzero(close)[-1])
        prices = prices[: chosen - 1]

    solver = empty
    if chosen:
        solver = Solver(
            empty.problem, settings.n_components, empty.tol, settings.max_iter, paths[0][0][best]
        )
        solver.descend(penalty)
        solver.solve(penalty)
        for price in prices:
            penalty = penalty._replace(price=price)
            solver.descend(penalty)
        solver = consolidate(solver, penalty, nat if prune else 0.0)
        solver.descend(penalty, settings.tol)
    fit = _finish(solver, penalty)
    fit.attributes |= {
        "alpha_": alphas[step, column],
        "l1_ratio_": l1_ratios[column],
        "alphas_": alphas.T,
        "cohesion_": settings.cohesion,
    }
    fit.tuning = validation.table(np.tile(l1_ratios, len(alphas)), alphas.ravel(), best)
    fit.held_out = deciding.held_out(chosen)
    return fit


def _fit_path(training: Training, task: tuple) -> tuple:
    """Return one split's models from the empty one on, their held-out predictors and its scaler."""
    (train, test), settings, grid = task
    part = training[train]
    solver = settings.solver(part)
    models = [solver.model]
    for first, *others in grid:
        solver.solve(first, _PATH_ROUNDS)
        models.append(solver.model)
        # A row's penalties share their L1 part, so each is a short step from the one before.
        neighbour = solver.copy() if others else solver
        for penalty in others:
            neighbour.solve(penalty, 1, births=False)
            models.append(neighbour.model)
    return models, _predict_held_out(models, part, training[test]), part.scaler


def _fit_prunings(training: Training, task: tuple) -> np.ndarray:
    """Return one split's held-out predictors at each price per node."""
    (train, test), scaler, settings, start, penalty, prices = task
    part = training[train]
    part.scaler = scaler
    solver, models = settings.solver(part, start), []
    for price in prices:
        solver.descend(penalty._replace(price=price * len(training.y) / len(train)))
        models.append(solver.model)
    return _predict_held_out(models, part, training[test])


def _predict_held_out(models: list[Model], train: Training, test: Training) -> np.ndarray:
    return predict(models, EdgeStore(test.cohort, train.scaler), test.design)


def _finish(solver: Solver, penalty: Penalty) -> Fit:
    """Order the components by size, scale each β to a largest entry of 1, and evaluate (4)."""
    training, (components, weights, linear) = solver.problem.training, solver.model
    peaks = np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1)
    components, weights = components / np.where(peaks, peaks, 1.0), weights * peaks[:, 0] ** 2
    sizes = np.abs(weights) * (np.abs(components).sum(axis=1) ** 2 - (components**2).sum(axis=1))
    order = np.argsort(-sizes, kind="stable")
    components, weights = components[order], weights[order]

    coef, found = np.zeros(training.cohort.shape[1]), []
    for beta, weight in zip(components[weights != 0], weights[weights != 0], strict=True):
        nodes = np.flatnonzero(beta)
        found.append(Found(nodes, weight * np.outer(beta[nodes], beta[nodes])))
        coef[edges_among(nodes)] += to_edges(found[-1].weights)
    store = solver.problem.store
    predictor = predict([Model(components, weights, linear)], store, training.design)[0]
    objective = training.shares @ training.losses(predictor)
    objective += total_penalty(components, weights, penalty.l1, penalty.l2, 0.0)
    attributes = {
        "components_": components,
        "weights_": weights,
        "objective_": float(objective),
        "n_iter_": max(1, solver.n_sweeps),
    }
    return Fit(coef, linear, found, attributes, converged=solver.converged)
