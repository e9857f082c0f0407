"""Fit many subsamples, and score their average on subjects that none saw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..prediction.model import PredictiveEstimator
from ..prediction.ridge import RidgePaths
from ..prediction.scores import Predictions, estimate, score
from ..prediction.training import Fit, Split, Training
from .checks import summed_edges
from .consensus import Selection, average

Task = tuple[PredictiveEstimator, Split, int]


class ResampleFit(NamedTuple):
    """One model of a resample, on the whole cohort's scale. ``cliques`` may be pruned of edges."""

    edges: Selection
    linear: np.ndarray
    whole_brain: float
    cliques: Selection
    converged: bool


class Fold(NamedTuple):
    """Test subjects, the others, and the models of each resample drawn from the others."""

    test: np.ndarray
    seen: np.ndarray
    resamples: list[list[ResampleFit]]


def fit_resample(training: Training, task: Task) -> list[ResampleFit]:
    """Return one resample's models, sparsest first."""
    estimator, (train, validation, _), seed = task
    fits, scaler = estimator._fit_resample(training, (train, validation), seed)
    whole, models = training.scaler, []
    for fit in fits:
        per_unit, linear = fit.coef * scaler.gain, fit.linear.copy()
        linear[0] += 2 * per_unit @ (whole.mean - scaler.mean)
        edges = Selection.of(per_unit * whole.scale)
        cliques = Selection.of(summed_edges(fit.found, len(per_unit)) * whole.usable)
        models.append(ResampleFit(edges, linear, fit.whole_brain, cliques, fit.converged))
    return models


def group_by_fold(splits: Sequence[Split], resamples: Iterable[list[ResampleFit]]) -> list[Fold]:
    """Gather the resamples that share their test subjects."""
    folds: dict[int, Fold] = {}
    for (train, validation, test), models in zip(splits, resamples, strict=True):
        fold = folds.setdefault(test[0], Fold(test, np.concatenate([train, validation]), []))
        fold.resamples.append(models)
    return list(folds.values())


def average_model(training: Training, folds: list[Fold]) -> tuple[Fit, list[np.ndarray]]:
    """Average the sparse or the dense models, whichever predict better.

    Also returns each fold's predictors. Averaging removes much of a dense model's overfitting.
    """
    candidates = range(len(folds[0].resamples[0]))
    predictors = [
        [
            _average(training, [each[at] for each in fold.resamples]).predict(training, held)
            for at in candidates
        ]
        for fold, held in ((fold, training[fold.test]) for fold in folds)
    ]
    chosen, held_out = _choose(training, folds, predictors, 0.0)
    return _average(training, [each[chosen] for f in folds for each in f.resamples]), held_out


def _average(training: Training, models: list[ResampleFit]) -> Fit:
    return Fit(
        average([each.edges for each in models], len(training.scaler.mean))[1],
        np.mean([each.linear for each in models], axis=0),
        [],
        converged=all(each.converged for each in models),
        whole_brain=float(np.mean([each.whole_brain for each in models])),
    )


def ridge_predictors(training: Training, folds: list[Fold]) -> list[np.ndarray]:
    """Return each fold's predictors by ridge regression on all edges."""
    paths = RidgePaths(training, [fold.seen for fold in folds])
    predictors = [list(paths.predictors(at, fold.test)[1:]) for at, fold in enumerate(folds)]
    return _choose(training, folds, predictors, 0.0)[1]


def _choose(
    training: Training, folds: list[Fold], predictors: list[list[np.ndarray]], n_errors: float
) -> tuple[int, list[np.ndarray]]:
    chosen, *by_fold = choices(training, folds, predictors, n_errors)
    return chosen, [own[at] for own, at in zip(predictors, by_fold, strict=True)]


def choices(
    training: Training, folds: list[Fold], predictors: list[list[np.ndarray]], n_errors: float
) -> list[int]:
    """Pick the first candidate within ``n_errors`` standard errors of the best score.

    Returns the choice of all folds, and then each fold's, which the other folds make for it.
    """
    ys, logistic = [training.y[fold.test] for fold in folds], training.logistic
    scores = np.nan_to_num(
        [[score(y, each, logistic) for each in own] for y, own in zip(ys, predictors, strict=True)]
    )
    slack = 0.0
    if n_errors:
        best = scores.mean(axis=0).argmax()
        tests = [
            Predictions(y, own[best], training.groups[fold.test])
            for y, own, fold in zip(ys, predictors, folds, strict=True)
        ]
        slack = n_errors * np.nan_to_num(estimate(tests, logistic).standard_error)
    means = [scores.mean(axis=0), *((scores.sum(axis=0) - scores) / (len(folds) - 1))]
    return [int(np.argmax(each >= each.max() - slack)) for each in means]


def mean_score(training: Training, folds: list[Fold], predictors: list[np.ndarray]) -> float:
    """Return the mean over the folds of their predictors' AUC or R²."""
    pairs = zip(folds, predictors, strict=True)
    return float(np.nanmean([score(training.y[f.test], p, training.logistic) for f, p in pairs]))


def null_score(training: Training, task: tuple[list[Task], list[int]]) -> float:
    """Return the average model's score with the connectomes shuffled."""
    tasks, seed = task
    moved = training[_shuffle(training, np.random.default_rng(seed))]
    shuffled = replace(training, cohort=moved.cohort, columns=moved.columns)
    resamples = (fit_resample(shuffled, each) for each in tasks)
    folds = group_by_fold([split for _, split, _ in tasks], resamples)
    return mean_score(shuffled, folds, average_model(shuffled, folds)[1])


def _shuffle(training: Training, rng: np.random.Generator) -> np.ndarray:
    """Reassign the connectomes: within each group, and between whole groups of one size."""
    by_group = np.argsort(training.groups, kind="stable")
    sizes = np.bincount(training.groups)[training.groups[by_group]]
    order = np.empty(len(by_group), np.intp)
    for size in np.unique(sizes):
        blocks = by_group[sizes == size].reshape(-1, size)
        order[blocks] = rng.permuted(rng.permutation(blocks), axis=1)
    return order
