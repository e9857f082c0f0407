"""Which of the resamples' consensus cliques are reported."""

from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np
from scipy.stats import norm

from ..prediction.training import Found, Training
from ..prediction.validation import ONE_SIDED_5_PERCENT
from .checks import LEAST_OWN_T, clique_scores, held_out_t, summed_edges
from .consensus import consensus_cliques, direction
from .refitting import rebalance, refit_alone
from .resampling import Fold, ResampleFit, choices


class Rule(NamedTuple):
    """Which model of each resample counts, and what a clique must reach.

    ``core`` is a frequency for its best edge, and ``threshold`` one for each further region's
    edges.
    """

    model: int
    core: float
    threshold: float


# A few strong cliques win the majority of the sparse models.
MAJORITY: Final[Rule] = Rule(model=0, core=0.5, threshold=0.5)
# A weak, widespread effect is shared among interchangeable edges, so that hardly any wins a
# majority; its cliques show in the dense models. These bounds were chosen on ABIDE's autism, where
# stricter ones gave dozens of small cliques, which predicted less well and failed at other sites.
WIDESPREAD: Final[Rule] = Rule(model=-1, core=0.25, threshold=0.05)
# By this many standard errors the second must predict better. On simulations with true cliques it
# hardly ever does.
_CLEARLY_BETTER = 1.25


class Chosen(NamedTuple):
    """A rule and its cliques; each fold's own as summed edges, and their test predictors."""

    rule: Rule
    cliques: list[Found]
    coefs: list[np.ndarray]
    predictors: list[np.ndarray]


class _Sample(NamedTuple):
    """A ``share`` of the cohort, and the resamples that were drawn from it.

    ``given_mean`` has the whole-brain mean as a further confound, if the model has that term.
    """

    training: Training
    given_mean: Training
    resamples: list[list[ResampleFit]]
    share: float


def choose_cliques(
    training: Training, folds: list[Fold], coherent: bool, whole_brain: bool
) -> Chosen:
    """Follow the majority rule, unless the other's cliques predict clearly better."""
    parts = [(training, [each for fold in folds for each in fold.resamples])]
    parts += [(training[fold.seen], fold.resamples) for fold in folds]
    samples = []
    for part, resamples in parts:
        given_mean = part.with_confound(part.mean_edge) if whole_brain else part
        part.scaler = given_mean.scaler = training.scaler  # the scale of the models
        share = part.effective_size / training.effective_size
        samples.append(_Sample(part, given_mean, resamples, share))
    majority = [_stable_cliques(each, MAJORITY, coherent) for each in samples]
    widespread = _widespread_cliques(samples, [fold.test for fold in folds], coherent)

    n_edges = len(training.scaler.mean)
    coefs = [
        [summed_edges(cliques, n_edges) for cliques in by_rule]
        for by_rule in zip(majority[1:], widespread[1:], strict=True)
    ]
    scores = np.array([[training.edges.combine(2 * coef) for coef in own] for own in coefs])
    scores = scores[..., training.columns]
    comparable = _comparable(training, folds, scores, whole_brain)
    chosen, *by_fold = choices(training, folds, comparable, _CLEARLY_BETTER)
    predictors = [
        own[at, test] + np.average((training.y - own[at])[seen], weights=training.weights[seen])
        for (test, seen, _), own, at in zip(folds, scores, by_fold, strict=True)
    ]
    return Chosen(
        (MAJORITY, WIDESPREAD)[chosen],
        (majority, widespread)[chosen][0],
        [own[at] for own, at in zip(coefs, by_fold, strict=True)],
        predictors,
    )


def _stable_cliques(sample: _Sample, rule: Rule, coherent: bool) -> list[Found]:
    """Return the consensus cliques that follow the outcome on their own, the strongest first.

    The resamples share subjects, so the largest chance difference recurs in most of them. A
    clique must therefore pass Bonferroni's bound for one edge, as it is or given the whole-brain
    mean, whose noise can hide it. The bounds are scaled to the same effect size in every sample.
    """
    training, given_mean, resamples, share = sample
    selections = [models[rule.model].cliques for models in resamples]
    n_edges = len(training.scaler.mean)
    cliques = consensus_cliques(selections, n_edges, rule.core, rule.threshold, coherent)
    if rule == WIDESPREAD:
        cliques = [found for each in cliques if (found := refit_alone(given_mean, each))]
    scores = clique_scores(training, cliques)
    own, added = (each.t_values(scores) / np.sqrt(share) for each in (training, given_mean))
    bound = norm.isf(0.025 / np.count_nonzero(training.scaler.usable))
    kept = (np.maximum(own, added) > bound) & (own > LEAST_OWN_T)
    return [cliques[at] for at in np.argsort(-own, kind="stable") if kept[at]]


def _widespread_cliques(
    samples: list[_Sample], tests: list[np.ndarray], coherent: bool
) -> list[list[Found]]:
    """Return as many cliques of the cohort, and of each fold, as the test subjects can back.

    Independent cliques add their squared t, so weak evidence backs only a few. Each direction
    needs its own evidence, or cliques that only cancel noise would pass on that of the others.
    """
    training = samples[0].training
    candidates = [_stable_cliques(each, WIDESPREAD, coherent) for each in samples]
    backed: list[list[Found]] = [[] for _ in samples]
    for sign in (1, -1) if coherent else (0,):
        own = [
            [each for each in found if direction(each, coherent) == sign] for found in candidates
        ]
        coefs = [summed_edges(each, len(training.scaler.mean)) for each in own[1:]]
        for kept, found, t in zip(backed, own, held_out_t(training, tests, coefs), strict=True):
            kept += found[: int((max(t, 0.0) / ONE_SIDED_5_PERCENT) ** 2)]
    return [
        rebalance(sample.training, sorted(kept, key=found.index))
        for sample, kept, found in zip(samples, backed, candidates, strict=True)
    ]


def _comparable(
    training: Training, folds: list[Fold], scores: np.ndarray, whole_brain: bool
) -> list[list[np.ndarray]]:
    """Turn scores of shape (n_folds, n_rules, n_subjects) into test predictors that rank the rules.

    They lose the whole-brain mean, under whose noise a clique predicts no better than a part of
    it. Each rule gets its best scale, so that R², like AUC, does not judge its shrinkage.
    """
    levels = np.column_stack([np.ones(len(training.y)), whole_brain * training.mean_edge])
    scores = replace(training, design=levels).without_confounds(scores)
    tested = [own[:, fold.test] for own, fold in zip(scores, folds, strict=True)]
    pooled, y = np.hstack(tested), training.y[np.concatenate([fold.test for fold in folds])]
    slopes = np.maximum(pooled @ y, 1e-12) / np.maximum((pooled**2).sum(axis=1), 1e-12)
    return [list(slopes[:, None] * own) for own in tested]
