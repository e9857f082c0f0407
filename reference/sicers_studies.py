"""Real noise with planted effects, subsamples with real outcomes, and how findings are scored."""

import functools

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from nilearn_sblr import Cohort
from nilearn_sblr.cohort.edges import edges_among, to_edges
from nilearn_sblr.datasets import make_sicers_cohort

from . import cohorts
from .sicers_paper import jaccard

MATCH = 0.5


@functools.cache
def _real_edges(source):
    cohort = cohorts.abide() if source == "abide" else cohorts.cni()
    return cohort.edges, cohort.n_regions, cohort.participants


def real_noise(source, rng, n_subjects=120, n_regions=90):
    """Draw subjects and regions of "cni" or "abide": edges of unit variance, and their table."""
    edges, n_all, table = _real_edges(source)
    subjects = rng.choice(len(edges), n_subjects, replace=False)
    # AAL's first 90 regions are the cerebrum; Schaefer's 200 are sampled.
    pool = max(90, n_regions) if source == "cni" else n_all
    chosen = edges_among(rng.choice(pool, n_regions, replace=False))
    mean, scale = _moments(source)
    noise = (edges.take(subjects[:, None] * edges.shape[1] + chosen) - mean[chosen]) / scale[chosen]
    return noise, table.iloc[subjects].reset_index(drop=True)


@functools.cache
def _moments(source):
    edges = _real_edges(source)[0]
    return edges.mean(axis=0), edges.std(axis=0)


def shape_edges(shape, nodes):
    """Return the edges of a "clique", "star", "bipartite" block or "chain" on some nodes."""
    first, second = np.tril_indices(len(nodes), -1)
    third = len(nodes) // 3
    keep = {
        "clique": first > second,
        "star": second == 0,
        "bipartite": (second < third) & (first >= third),
        "chain": first == second + 1,
    }
    return edges_among(nodes)[keep[shape]]


def overlaps(found, planted):
    """Return each found subnetwork's best Jaccard index with a planted one."""
    return np.array([max((jaccard(s.nodes, nodes) for nodes in planted), default=0) for s in found])


def edges_of(subnetwork):
    return edges_among(subnetwork.nodes)[to_edges(subnetwork.weights) != 0]


def dice(first, second):
    return 2 * len(np.intersect1d(first, second)) / (len(first) + len(second))


PLANTED = [
    ("clique", 20, 0.3),
    ("clique", 10, 0.4),
    ("clique", 5, 0.65),
    ("star", 20, 0.6),
    ("bipartite", 18, 0.4),
    ("chain", 20, 0.8),
]


def planted_fits(model, source, case, runs, seed=0):
    """Fit 120 subjects and 90 regions of real noise with one effect; yield it with its edges."""
    shape, size, effect = case
    for run in range(runs):
        rng = np.random.default_rng([seed, run, *shape.encode(), size])
        edges, y = real_noise(source, rng)[0], np.arange(120) % 2 == 1
        true = shape_edges(shape, rng.choice(90, size, replace=False))
        edges[np.ix_(y, true)] += effect
        yield model.set_params(random_state=run, verbose=0).fit(Cohort(edges, regions=90), y), true


def planted_power(model, source, case, runs, seed=0):
    """Return the share of runs with a subnetwork whose edges match the planted ones."""
    return np.mean(
        [
            any(dice(edges_of(found), true) >= MATCH for found in fitted.subnetworks_)
            for fitted, true in planted_fits(model, source, case, runs, seed)
        ]
    )


def simulated_fits(model, runs, seed=0, **simulation):
    """Fit the paper's simulation; yield the model with the planted nodes."""
    for run in range(runs):
        state = [seed, run, *simulation["sizes"], round(100 * simulation.get("scattered", 0))]
        data = make_sicers_cohort(**simulation, random_state=state)
        yield (
            model.set_params(random_state=run, verbose=0).fit(data.cohort, data.y),
            data.subnetworks,
        )


@functools.cache
def _complete(source):
    """One connectome of each subject whose variables are all known."""
    if source == "CNI":
        edges, _, table = _real_edges("cni")
        table = table[["Sex", "Age", "DX", "WISC_FSIQ"]].assign(ADHD=table["DX"] == "ADHD")
        cohort = Cohort(edges, regions=116, participants=table)
    else:
        cohort = cohorts.abide() if source == "ABIDE" else cohorts.swu4()
    table = cohort.participants
    return cohort[(table.notna().all(axis=1) & (table.get("session", 1) == 1)).to_numpy()]


# The method's constants were chosen on the first three, in other subsamples.
OUTCOMES = {
    "ABIDE, autism": ("ABIDE", "group", ["site", "sex", "mean_fd", "age"], 200),
    "ABIDE, age": ("ABIDE", "age", ["site", "sex", "mean_fd", "group"], 250),
    "SWU4, sex": ("SWU4", "sex", ["age"], 150),
    "ABIDE, sex": ("ABIDE", "sex", ["site", "age", "mean_fd", "group"], 500),
    "ABIDE, motion": ("ABIDE", "mean_fd", ["site", "sex", "age", "group"], 120),
    "CNI, age": ("CNI", "Age", ["Sex", "DX"], 250),
    "CNI, sex": ("CNI", "Sex", ["Age", "DX"], 250),
}


def real_fits(model, name, runs, seed=0):
    """Fit random subsamples; yield the model with the subjects who were left out."""
    source, outcome, confounds, size = OUTCOMES[name]
    cohort = _complete(source).with_confounds(confounds)
    for run in range(runs):
        order = np.random.default_rng([seed, run, *name.encode()]).permutation(len(cohort))
        model.set_params(random_state=run, verbose=0)
        yield model.fit(cohort[order[:size]], outcome), cohort[order[size:]]


def replicates(model, name, others):
    """Tell whether the strongest subnetwork has its sign, at p < 0.05, in other subjects."""
    _, outcome, confounds, _ = OUTCOMES[name]
    found, table = model.subnetworks_[0], others.participants
    nuisance, y = (
        pd.get_dummies(table[names], drop_first=True).to_numpy(float)
        for names in (confounds, [outcome])
    )
    nuisance = np.column_stack([np.ones(len(y)), nuisance])
    both = np.column_stack([model.transform(others)[:, 0] * (found.details["sign"] or 1), y])
    test = pearsonr(*(both - nuisance @ np.linalg.lstsq(nuisance, both)[0]).T)
    return test.statistic > 0 and test.pvalue < 0.05
