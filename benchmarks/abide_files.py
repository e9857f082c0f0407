"""ABIDE as 820 XCP-D files: loading beside a bare pandas loop, then one command to a report.

Run with: python -m benchmarks.abide_files
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from nilearn_sblr import load_cohort

from .reference_data import abide


def write_tree(folder):
    """Write the correlations in full precision, as XCP-D does, and the participants table."""
    cohort = abide()
    for at, subject in enumerate(cohort.subjects):
        matrix = np.tanh(cohort[at].matrices[0].astype(float)) + np.eye(cohort.n_regions)
        name = f"sub-{subject}_task-rest_seg-Schaefer200_stat-pearsoncorrelation_relmat.tsv"
        path = folder / f"sub-{subject}" / "func" / name
        path.parent.mkdir(parents=True)
        table = pd.DataFrame(matrix, cohort.regions, cohort.regions)
        table.to_csv(path, sep="\t", index_label="Node", na_rep="n/a")
    cohort.participants.to_csv(folder / "participants.tsv", sep="\t", index=False, na_rep="n/a")


def pandas_loop(folder):
    files = sorted(folder.rglob("*_relmat.tsv"))
    return {path.parts[-3]: pd.read_csv(path, sep="\t", index_col=0).to_numpy() for path in files}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as scratch:
        tree, out = Path(scratch, "xcp_d"), Path(scratch, "results")
        write_tree(tree)
        table = tree / "participants.tsv"
        load_cohort(next(tree.rglob("*_relmat.tsv")))  # imports and compiled kernels
        matrices, bare = timed(pandas_loop, tree)
        cohort, ours = timed(load_cohort, tree, table, verbose=0)
        assert len(cohort) == len(matrices)
        lower = np.tril_indices(cohort.n_regions, -1)
        for subject, edges in zip(cohort.subjects, cohort.edges, strict=True):
            # The zeros of flat parcels are read as missing.
            np.testing.assert_allclose(np.nan_to_num(edges), matrices[f"sub-{subject}"][lower])
        print(f"pandas loop {bare:.1f} s, load_cohort {ours:.1f} s, ratio {ours / bare:.2f}")
        print(*cohort.notes, sep="\n", flush=True)

        command = [sys.executable, "-m", "nilearn_sblr", "sicers", tree, "--participants", table]
        command += ["--target", "group", "--confounds", "age", "sex", "site", "--fisher-z"]
        _, whole = timed(subprocess.run, [*command, "--out", out], check=True)
        size = (out / "report.html").stat().st_size / 1e6
        print(f"files to a report of {size:.1f} MB in {whole:.1f} s")


if __name__ == "__main__":
    main()
