import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from nilearn_sblr import (
    Cohort,
    SBLRClassifier,
    SBLRClassifierCV,
    SBLRRegressorCV,
    StabilitySelection,
)
from nilearn_sblr._utils.parallel import draw_seed
from nilearn_sblr.baselines import ElasticNetClassifier
from nilearn_sblr.cohort.edges import edges_among, to_edges
from nilearn_sblr.prediction.data import PredictionData
from nilearn_sblr.prediction.splits import make_resamples
from nilearn_sblr.sblr.consensus import Selection, consensus_cliques, region_stability
from reference import cohorts
from reference.planted import CLIQUE, node_sets, planted
from reference.recovery import recovery


def stable(estimator=None, n_resamples=10, **options):
    return StabilitySelection(
        estimator or SBLRClassifierCV(), n_resamples, random_state=0, **options
    )


def test_reports_the_planted_clique_with_its_evidence():
    data = planted()
    model = stable(SBLRClassifierCV(atlas=data.names)).fit(data.X, data.y, data.confounds)
    (clique,) = model.subnetworks_
    assert clique.regions == [data.names[node] for node in CLIQUE] and clique.frequency > 0.8
    assert model.edge_probabilities_[1, 4] > 0.8 > model.edge_probabilities_[0, 2]
    assert np.flatnonzero(model.region_probabilities_ == 1).tolist() == CLIQUE
    assert model.held_out_scores_.shape == (5,) and model.held_out_scores_.mean() > 0.85
    assert (clique.stability > 0.8).all() and clique.sign == 1
    block = np.ix_(CLIQUE, CLIQUE)
    np.testing.assert_allclose(clique.edge_values["frequency"], model.edge_probabilities_[block])
    table = model.performance_.set_index("model")
    assert (
        len(table) == 5
        and (table.ci_low < table.score).all()
        and (table.score < table.ci_high).all()
    )
    assert table.score["Reported cliques alone"] == pytest.approx(model.clique_scores_.mean())
    sites = next(each.rows for each in model.evidence_.tables if each.name == "sites")
    assert dict(zip(sites.site, sites.n, strict=True)) == dict(data.confounds.site.value_counts())
    assert "selected in" in str(model.generate_report())


def test_scores_and_other_estimators_work_too():
    data = planted()
    model = stable(SBLRRegressorCV())
    assert is_regressor(model) and node_sets(model.fit(data.X, data.score)) == [CLIQUE]
    model = stable(ElasticNetClassifier(1.0, selection="1se"))
    assert is_classifier(model) and set(CLIQUE) <= set(node_sets(model.fit(data.X, data.y))[0])
    cohort = Cohort(data.X, data.confounds)
    assert cross_val_score(stable(), cohort, data.y, scoring="roc_auc", cv=3).mean() > 0.85
    with pytest.raises(ValueError, match="SBLRClassifierCV"):
        StabilitySelection(LogisticRegression()).fit(data.X, data.y)


def test_it_predicts_with_the_average_of_its_models():
    data, inner = planted(), SBLRClassifier(1, 0.05, cohesion=1.0, n_init=1, tol=1e-9)
    cohort = Cohort(3 * data.X + 7, data.confounds)
    model, logits = stable(inner, 4).fit(cohort, data.y), []
    for train, validation, _ in make_resamples(
        PredictionData.read(cohort, data.y, True), 4, draw_seed(0)
    ):
        rows = np.r_[train, validation]
        assert (len(train), len(validation)) == (180, 60)
        logits.append(inner.fit(cohort[rows], data.y[rows]).decision_function(cohort))
    np.testing.assert_allclose(model.decision_function(cohort), np.mean(logits, axis=0), atol=5e-3)


def test_consensus_needs_no_resample_to_hold_the_whole_clique():
    def selection(*cliques):
        coef = np.zeros(66)
        for sign, nodes in cliques:
            coef[edges_among(np.array(nodes))] += sign
        return Selection.of(coef)

    # Each resample misses one of six regions; a negative clique shares region 5.
    resamples = [
        selection((1, np.delete(np.arange(6), at)), (-1, [5, 8, 9] if at < 4 else [10, 11]))
        for at in range(6)
    ]
    first, second = consensus_cliques(resamples, 66, 0.5, 0.5, coherent=True)
    assert first.nodes.tolist() == list(range(6)) and second.nodes.tolist() == [5, 8, 9]
    np.testing.assert_allclose(to_edges(first.weights), 4 / 6)
    np.testing.assert_allclose(to_edges(second.weights), -4 / 6)
    np.testing.assert_allclose(region_stability(first, resamples, True), 5 / 6)


def test_the_papers_simulation():
    means = recovery(lambda seed: stable(n_resamples=30), "cliques", 10).mean()
    assert means.FDR <= 0.12 and means.F1 >= 0.8


def test_a_fold_is_unseen_by_all_of_its_resamples():
    data = planted(103)
    resamples = make_resamples(PredictionData.read(Cohort(data.X), data.y, True), 32, 0)
    tests = {tuple(test) for *_, test in resamples}
    assert len(resamples) == 32 and sorted(sum(tests, ())) == list(range(103))
    assert len({tuple(train) for train, *_ in resamples}) == 32


def test_clique_scores_foretell_new_subjects():
    data, new = planted(500, strength=0.4), planted(4000, seed=1, strength=0.4)
    model = stable(n_resamples=20).fit(data.X, data.y, data.confounds)
    truth = roc_auc_score(new.y, model.transform(new.X).sum(axis=1))
    row = model.performance_.set_index("model").loc["Reported cliques alone"]
    assert 0.5 < row.ci_low < truth < row.ci_high


@pytest.mark.parametrize("estimator", [stable(), SBLRClassifierCV(random_state=0)])
@pytest.mark.parametrize("shared_noise", [0, 0.5])
def test_a_uniform_shift_is_the_whole_brain_term_and_no_clique(estimator, shared_noise):
    y, n_found = np.arange(150) % 2, 0
    for seed in range(5):
        level = shared_noise * np.random.default_rng([seed, 1]).normal(size=150) - 0.5 * y
        X = planted(150, 20, seed).X + level[:, None, None]
        n_found += bool(estimator.fit(X, y).subnetworks_)
        assert estimator.whole_brain_coef_ < 0 and estimator.score(X, y) > 0.6
        assert "On its own it is lower in group 1" in " ".join(estimator.evidence_.certainty)
    assert n_found <= 1


@pytest.mark.parametrize(("n_subjects", "effect"), [(16, 10), (12, -6), (24, 3)])
def test_a_huge_clique_in_a_few_animals(n_subjects, effect):
    X, y, nodes = planted(n_subjects, 24, 3).X, np.arange(n_subjects) % 2, [0, 3, 8, 13, 17]
    X[np.ix_(y == 1, nodes, nodes)] += effect
    model = stable(n_resamples=30).fit(X, y)
    assert node_sets(model) == [nodes] and model.subnetworks_[0].sign == np.sign(effect)
    assert model.performance_.set_index("model").ci_low["Full model"] < 0.9


def test_nothing_is_reported_at_a_negative_r2():
    data, site = planted(300), np.arange(300) % 5
    for model in stable(SBLRRegressorCV()), SBLRRegressorCV(random_state=0):
        model.fit(data.X, data.score + 25 * site, groups=site)
        assert model.held_out_scores_.mean() < 0 and not model.subnetworks_
        assert "negative R²" in " ".join(model.evidence_.certainty)


def test_abide_gives_several_cliques_of_one_sign_that_predict(data_dir):
    cohort = cohorts.abide().with_confounds(["site", "age", "sex"])
    model = stable(n_resamples=30).fit(cohort, "group")
    assert sum(len(each.nodes) > 2 for each in model.subnetworks_) >= 3
    assert all(each.sign for each in model.subnetworks_)
    assert model.clique_scores_.mean() > 0.69 and model.ridge_scores_.mean() > 0.75


def test_shuffled_labels_give_nothing_and_chance():
    models = []
    for seed in range(60):
        data = planted(100, seed=seed)
        models.append(stable().fit(data.X, np.random.default_rng(seed).permutation(data.y)))
    assert sum(bool(model.subnetworks_) for model in models) <= 3
    assert np.mean([model.held_out_scores_ for model in models]) == pytest.approx(0.5, abs=0.04)


def test_the_permutation_p_value_tests_the_connectomes_and_not_the_confounds():
    data = planted(150)
    model = stable(n_resamples=5, n_perm=19).fit(data.X, data.y, data.confounds)
    assert model.p_value_ == 1 / 20 and "p = 0.05 from 19" in model.evidence_.certainty[0]
    data = planted(150, strength=0)
    model.fit(data.X, data.y, data.confounds)
    assert model.p_value_ > 0.05 and model.null_scores_.mean() > 0.6


def test_the_inner_estimator_may_skip_pruning():
    data = planted()
    pruned, unpruned = (
        stable(SBLRClassifierCV(selection=selection)).fit(data.X, data.y)
        for selection in ("1se", "min")
    )
    assert set(CLIQUE) <= set(node_sets(unpruned)[0])
    assert unpruned.edge_probabilities_.sum() > pruned.edge_probabilities_.sum()
    np.testing.assert_array_equal(unpruned.coef_, pruned.coef_)
