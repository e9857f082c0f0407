"""Whether stable cliques carry the prediction, replicate, and stay away when there is none.

Run with: python -m benchmarks.sblr_cliques [section ...]
"""

import argparse
import itertools
import warnings

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

from nilearn_sblr import Cohort, SBLRClassifierCV, SBLRRegressorCV, baselines
from nilearn_sblr.cohort.edges import edges_among, to_edges
from nilearn_sblr.datasets import make_sblr_simulation
from reference.cohorts import abide
from reference.sblr_studies import is_continuous, outcome, replications, stable, studies
from reference.sicers_studies import real_noise


def prediction(seed, repeats):
    """Five outer folds, with all selection inside them."""
    print(
        "outcome: cliques, clique_scores_, full model, ridge, one fit, mixed; cliques, those of 3+"
    )
    for study, name, cohort in studies():
        continuous = is_continuous(name)
        y, rows, quiet = outcome(cohort, name), [], {"random_state": seed, "verbose": 0}
        metric, kind = (r2_score, KFold) if continuous else (roc_auc_score, StratifiedKFold)
        ridge = baselines.RidgeRegressor if continuous else baselines.RidgeClassifier
        single = SBLRRegressorCV if continuous else SBLRClassifierCV
        for at in range(repeats):
            for train, test in kind(5, shuffle=True, random_state=seed + at).split(y, y):
                models = (
                    stable(continuous, seed + at),
                    ridge(random_state=seed),
                    single(**quiet),
                    single(coherent=False, **quiet),
                )
                scores = []
                for model in models:
                    model.fit(cohort[train], y[train])
                    predict = model.predict if continuous else model.decision_function
                    scores.append(metric(y[test], predict(cohort[test])))
                model = models[0]
                summed = model.transform(cohort[test]).sum(axis=1) + model.intercept_
                sizes = np.array([len(each.nodes) for each in model.subnetworks_])
                assert all(each.sign for each in model.subnetworks_)
                own = metric(y[test], summed), model.clique_scores_.mean()
                rows.append([*own, *scores, len(sizes), (sizes > 2).sum()])
        print(study, name, np.mean(rows, axis=0).round(3).tolist(), flush=True)


def replication(seed, repeats):
    """Find cliques in each half of a study, and test them in the other."""
    for study, name, cohort in studies():
        table = replications(study, name, cohort, range(seed, seed + 4 * repeats))
        n_empty = 8 * repeats - len(table.groupby(["seed", "half"]))
        print(f"{study} {name}: {n_empty} of {8 * repeats} fits without a clique")
        if table.empty:
            continue
        counts = table.assign(found=1).groupby("sign")[["found", "same_sign", "replicated"]].sum()
        rates = table.groupby("seed")["replicated"].mean()
        print(f"{counts}\nBy split, from {rates.min():.2f} to {rates.max():.2f}", flush=True)


def noise(kind, seed):
    """Edges without an effect: independent, the paper's, or 200 of ABIDE's in 60 regions."""
    rng = np.random.default_rng(seed)
    if kind == "independent":
        return rng.normal(size=(200, 435)), 30
    if kind == "paper":
        return to_edges(make_sblr_simulation(500, random_state=seed).matrices), 20
    regions = np.sort(rng.choice(200, 60, replace=False))
    return abide()[rng.choice(820, 200, replace=False)].edges[:, edges_among(regions)], 60


def errors(seed, repeats):
    """How often anything is found without a clique, and what is found beside a planted one."""
    for kind in "independent", "paper", "ABIDE":
        for effect in "none", "uniform", "clique":
            rows = []
            for at in range(seed, seed + 50 * repeats):
                edges, n_regions = noise(kind, at)
                y, change = np.arange(len(edges)) % 2, np.zeros(edges.shape[1])
                if effect == "uniform":
                    change += 0.5 * edges.std(axis=0).mean()
                if effect == "clique":
                    inside = edges_among(np.arange(6))
                    change[inside] = 0.6 * edges.std(axis=0)[inside]
                cohort = Cohort(edges + np.outer(y, change), regions=n_regions)
                found = stable(False, at).fit(cohort, y).subnetworks_
                single = SBLRClassifierCV(random_state=at, verbose=0).fit(cohort, y).subnetworks_
                n_false = sum((each.nodes < 6).sum() < 2 for each in found)
                chosen, true = to_edges(found.to_matrix()) != 0, change != 0
                dice = 2 * (chosen & true).sum() / max(1, chosen.sum() + true.sum())
                rows.append([bool(found), bool(single), n_false, dice])
            means = np.mean(rows, axis=0).round(3).tolist()
            print(
                kind, effect, "any stable, any in one fit, false cliques, Dice:", means, flush=True
            )


def large_cliques(seed, repeats):
    """How much comes back of a large clique with a weak effect on each edge, in real noise."""
    for source, size in itertools.product(("cni", "abide"), (15, 25)):
        rows, y, true = [], np.arange(300) % 2, edges_among(np.arange(size))
        for at in range(seed, seed + 10 * repeats):
            edges, _ = real_noise(source, np.random.default_rng(at), len(y), 90)
            edges[:, true] += 0.3 * y[:, None]
            found = stable(False, at).fit(Cohort(edges, regions=90), y).subnetworks_
            inside = [((each.nodes < size).sum(), len(each.nodes)) for each in found]
            regions = max((2 * hits / (size + n) for hits, n in inside), default=0)
            chosen = to_edges(found.to_matrix()) != 0
            dice = 2 * chosen[true].sum() / (chosen.sum() + len(true))
            rows.append([regions, dice, sum(2 * hits < n for hits, n in inside)])
        means = np.mean(rows, axis=0).round(2).tolist()
        print(source, size, "Dice of regions and of edges, false cliques:", means, flush=True)


def main():
    sections = {each.__name__: each for each in (prediction, replication, errors, large_cliques)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(sections))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # sites that are unseen in training
    for name in args.sections or sections:
        sections[name](args.seed, args.repeats)


if __name__ == "__main__":
    main()
