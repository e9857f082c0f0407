"""Choose the penalty and the pruning on held-out subjects."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._utils.parallel import map_tasks
from ..cohort.scaling import EdgeScaler
from ..prediction.training import Fit, HeldOut, Split, Training
from ..prediction.validation import ONE_SIDED_5_PERCENT, Validation, penalty_fractions
from .checks import LEAST_HELD_OUT_T, LEAST_OWN_T, clique_scores, predict_new_subjects
from .descent import Penalty
from .folds import Path, extend_paths
from .path import PATH_ROUNDS, Settings, finish, to_fit
from .restructure import consolidate
from .solver import Model, Solver

# The log-likelihood that a region must add to stay in a clique: from next to nothing, past
# Akaike's criterion (1), to about the Bayesian one for a few thousand subjects (4).
_L0_LEVELS = np.array([0.125, 0.25, 0.5, 1.0, 2.0, 4.0])
# A resample prunes lightly, at fixed levels, since the consensus removes most chance regions.
# On simulations, higher levels lost true edges and lower ones let false edges in.
_RESAMPLE_L0_LEVELS = _L0_LEVELS[_L0_LEVELS <= 0.5]
# A few subjects hold too little likelihood to pay for every region of even a perfect clique.
_SUBJECTS_PER_L0 = 100
# With fewer held-out subjects, the standard error that ends a path is itself too uncertain.
_FEWEST_TO_STOP = 30


class Tuning(NamedTuple):
    """The penalties to try, of which ``l1_ratios`` fall, and how to run."""

    settings: Settings
    l1_ratios: np.ndarray
    n_alphas: int
    eps: float | str
    prune: bool
    n_jobs: int
    verbose: int


class _Choice(NamedTuple):
    """The penalty with the lowest held-out loss, which is candidate ``best`` of ``validation``.

    ``starts`` are the splits' models there, and ``unit`` is the loss that one unit of
    log-likelihood amounts to.
    """

    penalty: Penalty
    best: int
    validation: Validation
    alphas: np.ndarray
    paths: list[Path]
    starts: list[Model]
    unit: float


def fit_tuned(training: Training, splits: list[Split], tuning: Tuning) -> Fit:
    """Choose the penalty, prune if asked, and refit on everyone."""
    empty = tuning.settings.solver(training)
    choice = _choose_penalty(training, splits, empty, tuning)
    if not tuning.prune:
        fit = _conclude(_refit(empty, choice), choice.penalty, 0.0, tuning)
        fit.held_out = choice.validation.held_out(choice.best)
    elif _cliques_help(training, choice, tuning.settings.whole_brain):
        solver, l0, held_out = _choose_pruning(training, choice, tuning)
        fit = _conclude(solver, choice.penalty._replace(l0=l0), choice.unit, tuning)
        fit.held_out = held_out
    else:
        fit = _without_cliques(empty, choice, tuning.settings.whole_brain)
    _record_choice(fit, choice, tuning)
    return fit


def fit_resample(training: Training, split: Split, tuning: Tuning) -> tuple[list[Fit], EdgeScaler]:
    """Return a split's models at the best penalty and at the path's end, and their scaler.

    The first predicts with all its edges, but its cliques are pruned.
    """
    empty = tuning.settings.solver(training[split[0]])
    scaler = empty.problem.training.scaler
    choice = _choose_penalty(training, [split], empty, tuning)
    sparse = to_fit(choice.starts[0])
    levels = _RESAMPLE_L0_LEVELS[len(split[0]) >= _SUBJECTS_PER_L0 * _RESAMPLE_L0_LEVELS]
    if tuning.prune and len(levels):
        start = empty.moved_to(choice.starts[0])
        *_, solver = _pruned(start, choice.penalty, choice.unit * levels)
        sparse.found = to_fit(solver.model).found
    return [sparse, to_fit(choice.paths[0].steps[-1].models[0])], scaler


def _cliques_help(training: Training, choice: _Choice, whole_brain: bool) -> bool:
    if not choice.validation.beats_confounds(choice.best):
        return False
    tests, coefs = [p.split[1] for p in choice.paths], (to_fit(m).coef for m in choice.starts)
    return not whole_brain or predict_new_subjects(training, tests, coefs, True)


def _without_cliques(empty: Solver, choice: _Choice, whole_brain: bool) -> Fit:
    """Return the model of the confounds, with the whole-brain term if that clearly helps."""
    fit = replace(finish(empty, choice.penalty), held_out=choice.validation.held_out(0))
    if whole_brain:
        training, splits = empty.problem.training, [path.split for path in choice.paths]
        training = training.with_confound(training.mean_edge)
        predictors = [
            np.array([each.from_confounds, training.predict_from_design(*split)])
            for each, split in zip(fit.held_out, splits, strict=True)
        ]
        validation = Validation(training, splits, predictors)
        if validation.beats_confounds(1):
            linear = training.regress(training.design)
            fit.linear, fit.whole_brain = linear[:-1], linear[-1]
            fit.held_out = validation.held_out(1)
            loss = training.shares @ training.losses(training.design @ linear)
            fit.attributes["objective_"] = float(loss)
    return fit


def _choose_penalty(
    training: Training, splits: list[Split], empty: Solver, tuning: Tuning
) -> _Choice:
    """Follow the splits' paths down a grid that suits the subjects of ``empty``."""
    target, settings, ratios = empty.problem.training, tuning.settings, tuning.l1_ratios
    largest = empty.largest_l1(settings.penalty(0))
    l1s = largest * penalty_fractions(target, largest, tuning.n_alphas, tuning.eps)
    rows = [[settings.penalty(l1 / ratio, ratio) for ratio in ratios] for l1 in l1s]
    running: dict[str, Any] = {
        "stop_early": tuning.eps == "auto" and min(len(t) for _, t in splits) >= _FEWEST_TO_STOP,
        "n_jobs": tuning.n_jobs,
        "verbose": tuning.verbose,
    }
    paths, n_steps, step = [Path(split, []) for split in splits], 0, -1
    if target is not training:  # it is the one split's own
        paths = [Path(splits[0], [], target.scaler)]
    # If the mean loss is still falling where one split gave up, all go on from there.
    while step + 1 == n_steps < len(rows):
        paths = extend_paths(training, paths, settings, rows[n_steps:], **running)
        predictors = [np.vstack([each.predictors for each in path.steps]) for path in paths]
        validation = Validation(training, splits, predictors)
        best, n_steps = 1 + int(validation.loss[1:].argmin()), len(paths[0].steps) - 1
        step, column = divmod(best - 1, len(ratios))
    starts = [path.steps[1 + step].models[column] for path in paths]
    # A regression's log-likelihood is its loss over the noise variance.
    unit = (1.0 if training.logistic else 2 * validation.loss[best]) / target.effective_size
    return _Choice(rows[step][column], best, validation, l1s[:, None] / ratios, paths, starts, unit)


def _choose_pruning(
    training: Training, choice: _Choice, tuning: Tuning
) -> tuple[Solver, float, list[HeldOut]]:
    """Return the refit at the highest L0 penalty that predicts about as well as any."""
    settings = replace(tuning.settings, whole_brain=_whole_brain_helps(training, choice))
    levels = choice.unit * _L0_LEVELS
    predict = partial(_predict_pruned, settings, choice.penalty, levels)
    tasks = list(zip(choice.paths, choice.starts, strict=True))
    pruned = map_tasks(
        predict, training, tasks, n_jobs=tuning.n_jobs, verbose=tuning.verbose, label="Pruning"
    )
    solver = _refit(settings.solver(training), choice)  # while other workers prune
    predictors = [
        np.vstack([each.from_confounds, each.predicted, more])
        for each, more in zip(choice.validation.held_out(choice.best), pruned, strict=True)
    ]
    pruning = Validation(training, [path.split for path in choice.paths], predictors)
    chosen = _most_pruned(pruning)
    *_, solver = solver, *_pruned(solver, choice.penalty, levels[: chosen - 1])
    return solver, [0.0, *levels][chosen - 1], pruning.held_out(chosen)


def _whole_brain_helps(training: Training, choice: _Choice) -> bool:
    """Say whether the mean edge adds to the cliques in held-out subjects.

    If not, it is pruned first, or it would stand in for the cliques' weaker regions.
    """
    if not any(model.whole_brain for model in choice.starts):
        return False
    tests = [path.split[1] for path in choice.paths]
    pairs = zip(choice.starts, tests, strict=True)
    scores = np.concatenate([model.from_cliques[training.columns[test]] for model, test in pairs])
    held = training[np.concatenate(tests)]
    (t,) = held.with_confound(scores).t_values(held.mean_edge[None])
    return bool(abs(t) > LEAST_HELD_OUT_T)


def _refit(empty: Solver, choice: _Choice) -> Solver:
    """Return the fit to everyone, started from the first split's model."""
    solver = empty.moved_to(choice.starts[0])
    solver.descend(choice.penalty)
    solver.solve(choice.penalty, PATH_ROUNDS + 1)
    return solver


def _pruned(solver: Solver, penalty: Penalty, levels: np.ndarray) -> Iterator[Solver]:
    """Yield the fit after each of the rising L0 penalties."""
    for l0 in levels:
        solver = solver.copy()
        solver.descend(penalty._replace(l0=l0))
        yield solver


def _predict_pruned(
    settings: Settings,
    penalty: Penalty,
    levels: np.ndarray,
    training: Training,
    task: tuple[Path, Model],
) -> np.ndarray:
    """Return one split's held-out predictors at each L0 penalty."""
    path, model = task
    part, held = path.parts(training)
    start, levels = settings.solver(part).moved_to(model), levels * len(training.y) / len(part.y)
    if model.whole_brain and not settings.whole_brain:
        start.descend(penalty)
        start.solve(penalty, PATH_ROUNDS)
    return np.array([solver.model.predict(held) for solver in _pruned(start, penalty, levels)])


def _most_pruned(pruning: Validation) -> int:
    """Return the last candidate within one standard error of the best, and not clearly worse."""
    lowest = 1 + int(pruning.loss[1:].argmin())
    paired = ONE_SIDED_5_PERCENT * pruning.standard_errors(lowest)
    slack = np.minimum(paired, pruning.standard_errors()[lowest])
    return int(np.flatnonzero(pruning.loss <= pruning.loss[lowest] + slack)[-1])


def _conclude(solver: Solver, penalty: Penalty, allowance: float, tuning: Tuning) -> Fit:
    """Merge components where the fit allows, and descend at full precision."""
    solver = consolidate(solver.copy(), penalty, allowance)
    solver.descend(penalty, tuning.settings.tol)
    while penalty.coherent and tuning.prune and _drop_contrary(solver):
        solver.descend(penalty, tuning.settings.tol)
    return finish(solver, penalty)


def _drop_contrary(solver: Solver) -> bool:
    """Clear the components that do not follow the outcome on their own; say if there were any."""
    training, used = solver.problem.training, np.flatnonzero(solver.weights)
    scores = clique_scores(training, to_fit(solver.model).found)
    kept = training.t_values(scores) > LEAST_OWN_T
    if kept.all():
        return False
    solver.components[used[~kept]] = solver.weights[used[~kept]] = 0
    # With their noise no longer cancelled, the others may be so far too large as to be pruned.
    total = training.with_confound(2 * scores[kept].sum(axis=0))
    solver.weights[:] *= np.clip(total.regress(total.design)[-1], 1e-3, 1)
    return True


def _record_choice(fit: Fit, choice: _Choice, tuning: Tuning) -> None:
    step, column = divmod(choice.best - 1, len(tuning.l1_ratios))
    fit.has_whole_brain = tuning.settings.whole_brain
    fit.attributes |= {
        "alpha_": choice.alphas[step, column],
        "l1_ratio_": tuning.l1_ratios[column],
        "alphas_": choice.alphas.T,
        "cohesion_": tuning.settings.cohesion,
    }
    n_steps = len(choice.paths[0].steps) - 1
    ratios, alphas = np.tile(tuning.l1_ratios, n_steps), choice.alphas[:n_steps].ravel()
    fit.tuning = choice.validation.table(ratios, alphas, choice.best)
