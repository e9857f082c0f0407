"""The estimator that repeats a fit over many splits."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._utils import references
from .._utils.parallel import map_tasks, useful_jobs
from .._utils.parameters import check_count
from ..cohort.edges import to_matrix
from ..inference.replication import Replicable
from ..prediction.data import PredictionData
from ..prediction.model import PredictiveEstimator
from ..prediction.splits import make_resamples
from ..prediction.training import Fit, HeldOut, Split, Training
from ..prediction.validation import ONE_SIDED_5_PERCENT
from . import resampling
from .checks import LEAST_OWN_T, predict_new_subjects
from .consensus import average, region_frequencies, region_stability
from .resampling import Fold, mean_score
from .rules import MAJORITY, WIDESPREAD, choose_cliques

_WORDING = {
    MAJORITY: (
        f"Cliques were grown from edges that over {MAJORITY.core:.0%} of the chosen models "
        "selected, by regions whose edges to the members had a mean frequency over "
        f"{MAJORITY.threshold:.0%}."
    ),
    WIDESPREAD: (
        f"Cliques were grown from edges that over {WIDESPREAD.core:.0%} of the least penalised "
        "models selected, by regions whose edges to the members had a mean frequency over "
        f"{WIDESPREAD.threshold:.0%} and over four times that of all edges (at most "
        f"{WIDESPREAD.core:.0%}). Each clique was then refitted alone by an elastic net that kept "
        f"its edges' signs. At most (t / {ONE_SIDED_5_PERCENT:.3f})² cliques of each direction "
        "were reported, with t that of the direction's test scores."
    ),
}


class StabilitySelection(Replicable, PredictiveEstimator):
    """Report the cliques that recur over many splits, and predict with the models' average.

    The subjects are divided into five stratified, group-aware folds. Each resample sets one fold
    aside, fits 60% of the subjects and chooses its penalty on the other 20%. A stable clique is a
    set of regions that the resamples often select together, and that follows the outcome on its
    own. The resamples that set aside the same fold are tested on it, both their average and their
    own stable cliques. No clique is reported unless those cliques predict.

    Parameters
    ----------
    estimator : SBLRClassifierCV, SBLRRegressorCV or another predictive estimator of this package
        Its atlas and class weights are used; its ``cv``, ``n_jobs`` and ``random_state`` are not.
    n_resamples : int, default=30
    n_perm : int, default=0
        Permutations for a p-value of the held-out score. Each repeats the whole run with the
        connectomes shuffled against the outcome and confounds.
    n_jobs : int, optional
        Resamples to fit at once. The result does not depend on it.
    random_state : int, optional
    verbose : int, default=1
        Whether a long run shows a progress bar.

    Attributes
    ----------
    subnetworks_ : Subnetworks
        The stable cliques. Their weights are the mean coefficients or, for a widespread effect,
        refitted for each clique alone. Each has the ``frequency`` of its edges on average, and of
        each in ``edge_values``, and its regions' ``stability``.
    threshold_ : float
        The mean frequency that a region needed to join a clique: 0.5, or at least 0.05 for a
        widespread effect, where the frequencies are those of the least penalised models.
    edge_probabilities_ : ndarray of shape (n_regions, n_regions)
    region_probabilities_ : ndarray of shape (n_regions,)
        The share of resamples that select each edge and region.
    clique_scores_ : ndarray of shape (n_folds,)
        The AUC or R² of stable cliques alone, without confounds, in subjects that took no part in
        finding them.
    held_out_scores_, confound_scores_, ridge_scores_ : ndarray of shape (n_folds,)
        The same for the average model, the confounds alone, and ridge regression on all edges.
    performance_ : DataFrame
        The means of these scores, with 95% confidence intervals.
    p_value_ : float
    null_scores_ : ndarray of shape (n_perm,)
        Only with ``n_perm``.
    coef_, intercept_, confound_coef_, whole_brain_coef_
        The average model, which also has the edges that are not stable.
    """

    _tuned_on_held_out = False
    threshold_: Any

    def __init__(
        self,
        estimator: PredictiveEstimator,
        n_resamples: int = 30,
        *,
        n_perm: int = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 1,
    ) -> None:
        self.estimator = estimator
        self.n_resamples = n_resamples
        self.n_perm = n_perm
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def _logistic(self) -> bool:  # type: ignore[override]
        return getattr(self.estimator, "_logistic", True)

    @property
    def _method(self) -> str:  # type: ignore[override]
        return f"{self.estimator._method} with stability selection"

    def _setting(self, name: str) -> Any:
        return self.random_state if name == "random_state" else self.estimator._setting(name)

    def _check_parameters(self) -> None:
        if not isinstance(self.estimator, PredictiveEstimator) or isinstance(
            self.estimator, type(self)
        ):
            raise ValueError(
                "estimator must be one of this package's classifiers or regressors, such as "
                f"SBLRClassifierCV(), not {self.estimator!r}."
            )
        self.estimator._check_parameters()
        check_count("n_resamples", self.n_resamples, 2)
        check_count("n_perm", self.n_perm, 0)

    def _splits(self, data: PredictionData, seed: int) -> list[Split]:
        return make_resamples(data, self.n_resamples, seed)

    def _fit_contrast(self, training: Training, splits: list[Split], seed: int) -> Fit:
        estimator = self.estimator._for_worker()
        n_jobs = useful_jobs(self.n_jobs, training.n_values)
        options: dict[str, Any] = {"n_jobs": n_jobs, "verbose": self.verbose}
        tasks = [(estimator, split, seed + at) for at, split in enumerate(splits)]
        models = map_tasks(resampling.fit_resample, training, tasks, label="Resamples", **options)
        # Other workers have started on the resamples, which ridge does not need.
        empty = resampling.group_by_fold(splits, ([] for _ in splits))
        from_ridge = resampling.ridge_predictors(training, empty)
        folds = resampling.group_by_fold(splits, models)

        fit, from_average = resampling.average_model(training, folds)
        fit.has_whole_brain = estimator._extensions(training.cohort.n_regions)[1]
        from_cliques = self._find_cliques(training, folds, fit)
        with_mean = training.with_confound(training.mean_edge)
        for at, (test, seen, _) in enumerate(folds):
            simple = [each.predict_from_design(seen, test) for each in (training, with_mean)]
            fit.held_out.append(
                HeldOut(
                    test, from_average[at], simple[0], simple[1], from_cliques[at], from_ridge[at]
                )
            )
        if self.n_perm:
            shuffles = [(tasks, [seed, at]) for at in range(self.n_perm)]
            scores = map_tasks(
                resampling.null_score, training, shuffles, label="Permutations", **options
            )
            null, observed = np.array(list(scores)), mean_score(training, folds, from_average)
            p_value = (1 + np.count_nonzero(~(null < observed))) / (1 + self.n_perm)
            fit.attributes |= {"null_scores_": null, "p_value_": p_value}
        return fit

    def _find_cliques(self, training: Training, folds: list[Fold], fit: Fit) -> list[np.ndarray]:
        """Put the stable cliques into ``fit``, and return each fold's predictors from its own."""
        coherent, whole_brain = self.estimator._extensions(training.cohort.n_regions)
        rule, cliques, coefs, predictors = choose_cliques(training, folds, coherent, whole_brain)
        selections = [models[rule.model].cliques for fold in folds for models in fold.resamples]
        fit.attributes |= {
            "threshold_": rule.threshold,
            "edge_probabilities_": to_matrix(average(selections, len(fit.coef))[0]),
            "region_probabilities_": region_frequencies(selections, training.cohort.n_regions),
        }
        if not predict_new_subjects(training, [fold.test for fold in folds], coefs, whole_brain):
            beyond = "the confounds and a shift of the whole brain" if whole_brain else "confounds"
            fit.remarks.append(
                "No clique is reported: those that recurred did not predict held-out subjects "
                f"beyond {beyond}."
            )
        elif mean_score(training, folds, predictors) < 0:
            fit.remarks.append("No clique is reported: their held-out R² is negative.")
        else:
            fit.found = [
                replace(each, stability=region_stability(each, selections, coherent))
                for each in cliques
            ]
            if rule == WIDESPREAD:
                fit.remarks.append(
                    "The effect is spread over many interchangeable edges, so cliques were grown "
                    "from edges that a quarter of the resamples select, not a majority. They show "
                    "where it is strongest; their outlines are uncertain, as the frequencies say. "
                    "Each keeps only the edges that follow the outcome without the other cliques."
                )
        return predictors

    def _describe(self, resampled: bool = False) -> tuple[str, list[str]]:
        text, cited = self.estimator._describe(resampled=True)
        used = [each for each in _WORDING if each.threshold in np.ravel(self.threshold_)]
        rules = " For other classes: ".join(_WORDING[each] for each in used)
        _, whole_brain = self.estimator._extensions(len(self.atlas_))
        either = ", with or without the whole-brain mean" * whole_brain
        text += (
            f" This was repeated on {self.n_resamples} resamples (Meinshausen and Bühlmann, 2010), "
            "each of which set aside one of up to five test folds and split the other subjects "
            f"into training and validation sets. {rules} This rule was chosen from two by their "
            f"test scores. Given the confounds, a clique needed t > {LEAST_OWN_T:g}, and t over "
            f"the Bonferroni bound for one edge{either}. The same steps within each fold's "
            "resamples gave the cliques' test score, and no clique was reported unless those "
            "cliques predicted the test subjects. The full model was the average of the "
            "resamples' models, and ridge regression on all edges (Hoerl and Kennard, 1970) was "
            "scored on the same folds."
        )
        if self.n_perm:
            text += (
                f" The full model's test score was compared with {self.n_perm} repeats in which "
                "the connectomes were permuted against the outcome and confounds; any groups were "
                "permuted within themselves and exchanged with others of their size."
            )
        return text, [*cited, references.MEINSHAUSEN, references.HOERL]
