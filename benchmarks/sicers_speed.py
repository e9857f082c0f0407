"""SICERS's time per permutation, whole fit included, beside the NBS of tfnbs, on one thread."""

import timeit

from threadpoolctl import threadpool_limits

from nilearn_sblr import SICERS
from nilearn_sblr.datasets import make_sicers_cohort

from .sicers_cohorts import options, print_row

PEER_PERMUTATIONS = 100


def seconds_per_permutation(n_subjects, n_regions, n_perm, runs):
    """Return the best of some runs for SICERS and for tfnbs, on a cohort with one subnetwork."""
    from tfnbs import nbs_bct

    data = make_sicers_cohort(n_subjects, n_regions, effect_size=0.8, random_state=0)
    groups = [data.cohort.matrices[data.y == label].astype(float) for label in (0, 1)]
    model = SICERS(n_perm, random_state=0, verbose=0).fit(data.cohort, data.y)  # compiles
    peer = {"n_permutations": PEER_PERMUTATIONS, "test_type": "two-sample", "use_mp": False}
    with threadpool_limits(1):
        ours = timeit.repeat(lambda: model.fit(data.cohort, data.y), number=1, repeat=runs)
        theirs = timeit.repeat(lambda: nbs_bct(*groups, 3.1, **peer), number=1, repeat=runs)
    return min(ours) / n_perm, min(theirs) / PEER_PERMUTATIONS


def main():
    args = options(__doc__, 3, 1000, regions=[100, 200, 400], subjects=[60, 240, 1000])
    print_row("Regions", "Subjects", "SICERS (µs)", "tfnbs (µs)", "Ratio", header=True)
    for n_regions in map(int, args.regions):
        for n_subjects in map(int, args.subjects):
            ours, theirs = seconds_per_permutation(n_subjects, n_regions, args.n_perm, args.runs)
            print_row(n_regions, n_subjects, *map(round, (ours * 1e6, theirs * 1e6, theirs / ours)))


if __name__ == "__main__":
    main()
