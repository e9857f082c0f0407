"""The real cohorts that benchmarks and tests use, from the folder in NILEARN_SBLR_TEST_DATA."""

import functools
import os
from pathlib import Path

import numpy as np
import pandas as pd

from nilearn_sblr import Cohort


def data_folder():
    folder = os.environ.get("NILEARN_SBLR_TEST_DATA")
    if not folder:
        raise SystemExit("Skipped: NILEARN_SBLR_TEST_DATA does not point at the reference data.")
    return Path(folder)


@functools.cache
def abide():
    """ABIDE I as Fisher z: 820 subjects, 200 Schaefer regions."""
    folder = data_folder() / "abide_schaefer200"
    table = pd.read_csv(folder / "participants.tsv", sep="\t")
    with np.load(folder / "correlations.npz") as stored:
        edges = np.arctanh(np.clip(stored["edges"].astype(np.float32), -0.999, 0.999))
        regions = stored["regions"]
    return Cohort(edges, regions=regions, subjects=table["participant_id"], participants=table)


@functools.cache
def cni_time_series():
    """The CNI challenge's 457 children: time × 116 AAL regions each, and their table."""
    folder = data_folder() / "cni_aal"
    table = pd.read_csv(folder / "participants.tsv", sep="\t")
    with np.load(folder / "timeseries.npz") as stored:
        return [stored[subject].astype(float) for subject in table["participant_id"]], table
