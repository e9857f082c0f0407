"""Choose the penalty and the pruning on held-out subjects."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..prediction.training import Fit, Split, Training
from ..prediction.validation import ONE_SIDED_5_PERCENT, Validation, penalty_fractions
from ..scaling import EdgeScaler
from .path import PATH_ROUNDS, Settings, finish, to_cliques
from .problem import EdgeStore
from .restructure import consolidate
from .solver import Model, Penalty, Solver, predict

# The log-likelihood that a node must earn to stay in a clique, from lenient to strict.
_PRICES = np.array([0.125, 0.25, 0.5, 1.0, 2.0, 4.0])
_RESAMPLE_PRICE = 2.0
_OVERFIT_ERRORS, _FEWEST_TO_STOP = 2.5, 30


class Grid(NamedTuple):
    """The penalties to try; ``l1_ratios`` fall."""

    l1_ratios: np.ndarray
    n_alphas: int
    eps: float | str


class _Path(NamedTuple):
    """One split's models from the empty one on, and their held-out predictors."""

    models: list[Model]
    predictors: np.ndarray
    scaler: EdgeScaler


def fit_tuned(
    training: Training,
    splits: list[Split],
    settings: Settings,
    grid: Grid,
    run: Callable[..., Iterator],
    *,
    prune: bool,
    for_average: bool,
) -> Fit:
    """Choose the penalty, prune if asked, and refit on everyone. ``run`` maps over tasks.

    A fit ``for_average`` prunes at a fixed price, since one validation set is too small to choose
    it. It predicts with the unpruned cliques, and leaves it to the average to show that the
    connectomes help at all.
    """
    empty = settings.solver(training)
    largest = empty.largest_l1(settings.cohesion)
    l1s = largest * penalty_fractions(training, largest, grid.n_alphas, grid.eps)
    alphas = l1s[:, None] / grid.l1_ratios
    rows = [[Penalty.of(l1 / r, r, settings.cohesion) for r in grid.l1_ratios] for l1 in l1s]
    may_stop = grid.eps == "auto" and all(len(test) >= _FEWEST_TO_STOP for _, test in splits)
    for stop_early in may_stop, False:
        tasks: list[tuple] = [(split, settings, rows, stop_early) for split in splits]
        paths: list[_Path] = list(run(_fit_path, training, tasks))
        reached = min(len(path.models) for path in paths)
        validation = Validation(training, splits, [path.predictors[:reached] for path in paths])
        best, n_steps = 1 + int(validation.loss[1:].argmin()), (reached - 1) // len(grid.l1_ratios)
        step, column = divmod(best - 1, len(grid.l1_ratios))
        # If the mean loss is still falling where one split gave up, that was too soon.
        if step + 1 < n_steps or n_steps == len(rows):
            break
    penalty = rows[step][column]

    # A regression's log-likelihood is its loss over the noise variance.
    nat = (1.0 if training.logistic else 2 * validation.loss[best]) / training.effective_size
    if prune and not for_average and not validation.beats_confounds(best):
        fit = finish(empty, penalty)
        fit.held_out = validation.held_out(0)
    else:
        prices, held_out = nat * _PRICES if prune else _PRICES[:0], validation.held_out(best)
        if prune and for_average:
            prices = prices[_PRICES <= _RESAMPLE_PRICE]
        elif prune:
            tasks = [
                (split, path.scaler, settings, path.models[best], penalty, prices)
                for split, path in zip(splits, paths, strict=True)
            ]
            pruned = zip(paths, run(_fit_prunings, training, tasks), strict=True)
            prunings = [np.vstack([path.predictors[[0, best]], more]) for path, more in pruned]
            chosen = _most_pruned(pruning := Validation(training, splits, prunings))
            prices, held_out = prices[: chosen - 1], pruning.held_out(chosen)
        start = empty.moved_to(paths[0].models[best])
        fit, unpruned = _refit(start, penalty, prices, nat if prune else 0.0, settings.tol)
        fit.held_out = held_out
        if for_average:
            fit.coef, fit.linear = to_cliques(unpruned)[0], unpruned.linear

    fit.attributes |= {
        "alpha_": alphas[step, column],
        "l1_ratio_": grid.l1_ratios[column],
        "alphas_": alphas.T,
        "cohesion_": settings.cohesion,
    }
    fit.tuning = validation.table(np.tile(grid.l1_ratios, n_steps), alphas[:n_steps].ravel(), best)
    return fit


def _refit(
    solver: Solver, penalty: Penalty, prices: np.ndarray, allowance: float, tol: float
) -> tuple[Fit, Model]:
    """Return the fit after pruning at rising prices and merging, and the model before both."""
    solver.descend(penalty)
    solver.solve(penalty)
    unpruned = solver.model
    for price in prices:
        penalty = penalty._replace(price=price)
        solver.descend(penalty)
    solver = consolidate(solver, penalty, allowance)
    solver.descend(penalty, tol)
    return finish(solver, penalty), unpruned


def _most_pruned(pruning: Validation) -> int:
    """Return the last candidate within one standard error of the best, and not clearly worse."""
    lowest = 1 + int(pruning.loss[1:].argmin())
    paired = ONE_SIDED_5_PERCENT * pruning.standard_errors(lowest)
    slack = np.minimum(paired, pruning.standard_errors()[lowest])
    return int(np.flatnonzero(pruning.loss <= pruning.loss[lowest] + slack)[-1])


def _fit_path(training: Training, task: tuple) -> _Path:
    (train, test), settings, rows, stop_early = task
    part, held = training[train], training[test]
    solver, store = settings.solver(part), EdgeStore(held.cohort, part.scaler)
    models = [solver.model]
    predictors = [predict(models, store, held.design)]
    for first, *others in rows:
        solver.solve(first, PATH_ROUNDS)
        models.append(solver.model)
        # A row's penalties share their L1 part, so each is a short step from the one before.
        neighbour = solver.copy() if others else solver
        for penalty in others:
            neighbour.solve(penalty, 1, births=False)
            models.append(neighbour.model)
        predictors.append(predict(models[-1 - len(others) :], store, held.design))
        if stop_early and _clearly_overfits(held, np.vstack(predictors)):
            break
    return _Path(models, np.vstack(predictors), part.scaler)


def _clearly_overfits(held: Training, predictors: np.ndarray) -> bool:
    """Say whether the last model is so much worse than the best that no later one will do."""
    losses = held.losses(predictors)
    excess = losses[-1] - losses[np.argmin(losses @ held.shares)]
    rise = excess @ held.shares
    return bool(rise > _OVERFIT_ERRORS * np.linalg.norm((excess - rise) * held.shares))


def _fit_prunings(training: Training, task: tuple) -> np.ndarray:
    """Return one split's held-out predictors at each price per node."""
    (train, test), scaler, settings, start, penalty, prices = task
    part, held = training[train], training[test]
    part.scaler = scaler
    solver, models = settings.solver(part).moved_to(start), []
    for price in prices:
        solver.descend(penalty._replace(price=price * len(training.y) / len(train)))
        models.append(solver.model)
    return predict(models, EdgeStore(held.cohort, scaler), held.design)
