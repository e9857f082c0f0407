import numpy as np
import pytest
from scipy import optimize, stats

from nilearn_sblr import Cohort
from nilearn_sblr.cohort.edges import count_edges, edges_among, to_edges, to_matrix
from nilearn_sblr.prediction.data import PredictionData
from nilearn_sblr.prediction.training import Found
from nilearn_sblr.sblr.checks import held_out_t
from nilearn_sblr.sblr.refitting import rebalance, refit_alone
from reference.sblr_studies import replications, stable, studies


def training_of(edges, n_regions, y, confounds=None):
    cohort = Cohort(edges, confounds, regions=n_regions)
    return PredictionData.read(cohort, y, False).trainings[0]


def clique(nodes, weights):
    return Found(np.array(nodes), to_matrix(weights), 0.5, to_matrix(np.abs(weights)))


@pytest.mark.parametrize("seed", range(4))
def test_a_refit_is_the_elastic_net_that_keeps_the_signs(seed):
    rng, n = np.random.default_rng(seed), 200
    y, age = rng.normal(size=(2, n))
    signs = rng.choice([-1, 1], 15)
    edges = (
        rng.normal(size=(n, 15)) + age[:, None] + np.outer(y, rng.uniform(-0.2, 0.4, 15) * signs)
    )
    old = signs * rng.uniform(0.1, 1, 15)
    found = refit_alone(training_of(edges, 6, y, age[:, None]), clique(range(6), old))

    design, values = np.column_stack([np.ones(n), age]), stats.zscore(np.column_stack([y, edges]))
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    target, columns = stats.zscore(residuals[:, 0]), residuals[:, 1:] * signs
    size = optimize.minimize(
        lambda w: np.mean((target - columns @ w) ** 2) / 2 + w.sum() / n**0.5 + 1.5 * w @ w,
        np.zeros(15),
        bounds=[(0, None)] * 15,
        tol=1e-12,
    ).x
    expected = to_matrix(signs * size * (columns @ np.abs(old)).std() / (columns @ size).std())
    assert 0 < np.count_nonzero(size) < 15
    np.testing.assert_allclose(found.weights, expected[np.ix_(found.nodes, found.nodes)], atol=5e-3)


def test_a_refit_drops_the_regions_that_go_against_the_outcome():
    rng = np.random.default_rng(0)
    y, effects = rng.normal(size=300), np.full(count_edges(8), -0.5)
    effects[edges_among(np.array([1, 4, 6]))] = 0.5
    training = training_of(rng.normal(size=(300, 28)) + np.outer(y, effects), 8, y)
    found = refit_alone(training, clique([1, 2, 4, 6], np.arange(1, 7) / 10))
    assert found.nodes.tolist() == [1, 4, 6] and (to_edges(found.weights) > 0).all()
    np.testing.assert_allclose(to_edges(found.edge_frequencies), [0.2, 0.4, 0.6])
    assert found.frequency == pytest.approx(0.4)
    assert refit_alone(training, clique([0, 2, 3], np.ones(3))) is None


def test_rebalancing_drops_a_clique_that_adds_nothing():
    rng = np.random.default_rng(0)
    y, edges = rng.normal(size=400), rng.normal(size=(400, 6))
    edges[:, 0] += y
    edges[:, 5] = 2 * edges[:, 0] - y  # less signal in the same noise
    cliques = [clique([0, 1], np.ones(1)), clique([2, 3], np.ones(1))]
    (kept,) = rebalance(training_of(edges, 4, y), cliques)
    assert kept.nodes.tolist() == [0, 1]


def test_a_folds_own_subjects_take_no_part_in_its_held_out_t():
    rng, tests = np.random.default_rng(0), np.split(np.arange(90), 3)
    y = rng.normal(size=90)
    edges = rng.normal(size=(90, 3)) + np.outer(y * (np.arange(90) < 30), [3, 0, 0])
    found = held_out_t(training_of(edges, 3, y), tests, [np.array([1.0, 0, 0])] * 3)
    fits = [stats.linregress(edges[first:, 0], y[first:]) for first in (0, 30)]
    expected = [fit.slope / fit.stderr for fit in fits]
    np.testing.assert_allclose(found[:2], [expected[0], expected[1] * 1.5**0.5], rtol=1e-3)
    assert found[1] < 2 < min(found[0], *found[2:])


@pytest.mark.parametrize("seed", range(3))
def test_a_large_weak_clique_under_noise_that_all_edges_share(seed):
    rng, y = np.random.default_rng(seed), np.arange(300) % 2
    edges = rng.normal(size=(300, count_edges(100))) + 0.6 * rng.normal(size=(300, 1))
    edges[:, edges_among(np.arange(20))] += 0.3 * y[:, None]
    model = stable(continuous=False, seed=0).fit(Cohort(edges, regions=100), y)
    first = model.subnetworks_[0]
    assert len(np.setxor1d(first.nodes, np.arange(20))) <= 1
    # The models cancel the shared noise with edges of the other sign, which are no finding.
    assert (model.coef_ < 0).any() and all(each.sign == 1 for each in model.subnetworks_)
    assert "refitted alone" in model.evidence_.methods


def test_autism_cliques_hold_at_other_sites(data_dir):
    # One split's rate is anywhere from a half to all, so this takes all twelve of the benchmark.
    table = replications(*next(studies()), seeds=range(12))
    assert len(table) >= 48 and table["replicated"].mean() >= 2 / 3
