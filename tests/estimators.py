"""Every estimator, set up to be quick."""

import pytest

import nilearn_sblr as ns
from nilearn_sblr import baselines

_SEEDED = {"random_state": 0}
_ALL = [
    ns.SBLRClassifier(cohesion=1.0, **_SEEDED),
    ns.SBLRClassifierCV(**_SEEDED),
    ns.SBLRRegressor(cohesion=1.0, **_SEEDED),
    ns.SBLRRegressorCV(**_SEEDED),
    ns.StabilitySelection(ns.SBLRClassifierCV(), 5, **_SEEDED),
    ns.SICERS(200, **_SEEDED),
    baselines.ElasticNetClassifier(1.0, n_alphas=5, cv=3, **_SEEDED),
    baselines.GraphClassifier(0.5, n_alphas=5, cv=3, **_SEEDED),
    baselines.ScreeningClassifier(),
    baselines.TensorClassifier(4),
    baselines.NBS(n_perm=200, equal_variance=True, **_SEEDED),
]
every_estimator = pytest.mark.parametrize("estimator", _ALL, ids=lambda each: type(each).__name__)
