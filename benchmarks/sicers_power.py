"""The power of SICERS beside NBS on real noise, and its recovery of subnetworks of any size."""

import numpy as np

from nilearn_sblr import SICERS, Cohort
from nilearn_sblr.baselines import NBS
from nilearn_sblr.datasets import make_sicers_cohort

from .sicers_cohorts import MATCH, options, overlaps, print_row, real_noise, shape_edges

CASES = [
    ("clique", 20, 0.35),
    ("clique", 10, 0.5),
    ("clique", 5, 0.8),
    ("star", 20, 0.6),
    ("chain", 20, 0.8),
]
NBS_THRESHOLDS = (2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0)


def planted(source, shape, size, effect, seed):
    """Return 120 subjects and 90 regions of real noise with one effect added, y, and its nodes."""
    rng = np.random.default_rng(seed)
    edges, y = real_noise(source, rng)[0], np.arange(120) % 2 == 1
    nodes = rng.choice(90, size, replace=False)
    edges[np.ix_(y, shape_edges(shape, nodes))] += effect
    return Cohort(edges, regions=90), y, nodes


def power(model, source, case, runs, seed=0):
    """Return the share of runs that match the planted nodes, and that report anything."""
    results = []
    for run in range(runs):
        cohort, y, nodes = planted(source, *case, [seed, run, *case[0].encode(), case[1]])
        found = model.set_params(random_state=run, verbose=0).fit(cohort, y).subnetworks_
        results.append([(overlaps(found, [nodes]) >= MATCH).any(), len(found) > 0])
    return np.mean(results, axis=0)


def recovery(runs, n_perm, seed=0, **simulation):
    """Return the share of runs with exactly the planted subnetworks, a shift, and either."""
    results = []
    for run in range(runs):
        data = make_sicers_cohort(**simulation, random_state=[seed, run, *simulation["sizes"]])
        model = SICERS(n_perm, random_state=run, verbose=0).fit(data.cohort, data.y)
        matches = overlaps(model.subnetworks_, data.subnetworks)
        exact = len(matches) == len(data.subnetworks) and (matches >= 0.9).all()
        shift = model.shift_p_value_ <= 0.05
        results.append([exact, shift, (matches >= MATCH).any() or shift])
    return np.mean(results, axis=0)


def main():
    args = options(__doc__, 100, 99, only=["real", "sizes"])
    if "real" in args.only:
        columns = "SICERS", "NBS", "at t >", "SICERS, any", "NBS, any"
        print_row("Noise", "Shape", "Nodes", "d", *columns, header=True)
        for source in ("cni", "abide"):
            for case in CASES:
                setting = source, case, args.runs, args.seed
                ours = power(SICERS(args.n_perm), *setting)
                nbs = np.array(
                    [power(NBS(args.n_perm, threshold=t), *setting) for t in NBS_THRESHOLDS]
                )
                best = NBS_THRESHOLDS[np.argmax(nbs[:, 0])], ours[1], nbs[:, 1].max()
                print_row(source.upper(), *case, ours[0], nbs[:, 0].max(), *best)
    if "sizes" in args.only:
        print_row(
            "Regions", "Planted", "d", "Exactly those", "Shift", "Found or shift", header=True
        )
        for n_regions, sizes, effect in [
            (200, (50, 25), 0.8),
            (100, (20, 20), 0.5),
            *((100, (size,), 0.8) for size in (3, 60, 75, 90)),
        ]:
            simulation = {"n_regions": n_regions, "sizes": sizes, "effect_size": effect}
            shares = recovery(args.runs, args.n_perm, args.seed, **simulation)
            print_row(n_regions, " and ".join(map(str, sizes)), effect, *shares)


if __name__ == "__main__":
    main()
