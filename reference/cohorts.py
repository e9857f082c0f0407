"""The real cohorts that benchmarks and tests use, from the folder in NILEARN_SBLR_TEST_DATA."""

import functools
import os
from pathlib import Path

import numpy as np
import pandas as pd

from nilearn_sblr import Cohort
from nilearn_sblr.cohort.edges import to_edges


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


@functools.cache
def cni():
    """The CNI challenge's children as Fisher z."""
    series, table = cni_time_series()
    correlations = to_edges(np.array([np.corrcoef(one.T) for one in series]))
    edges = np.arctanh(np.clip(correlations, -0.999, 0.999)).astype(np.float32)
    return Cohort(edges, regions=116, subjects=table["participant_id"], participants=table)


@functools.cache
def swu4():
    """SWU4 as log(1 + streamlines): 227 students in two sessions, 70 Desikan regions."""
    return _stored("swu4_desikan", "edges", np.log1p)


@functools.cache
def eegmat(band="alpha"):
    """EEG coherence of 36 people at rest and in mental arithmetic, 19 channels."""
    return _stored("eegmat", "edges" if band == "alpha" else f"edges_{band}", np.asarray)


def _stored(name, variable, transform):
    table = pd.read_csv(data_folder() / name / "participants.tsv", sep="\t")
    with np.load(data_folder() / name / "edges.npz") as stored:
        edges, regions = transform(stored[variable].astype(np.float32)), stored["regions"]
    return Cohort(edges, regions=regions, subjects=table["participant_id"], participants=table)
