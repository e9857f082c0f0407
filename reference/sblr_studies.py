"""Real outcomes for stability selection, and whether its cliques hold in the other half."""

import itertools

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import GroupKFold

from nilearn_sblr import SBLRClassifierCV, SBLRRegressorCV, StabilitySelection
from nilearn_sblr.cohort.confounds import ConfoundEncoder

from .cohorts import abide, cni, swu4


def stable(continuous, seed):
    inner = SBLRRegressorCV() if continuous else SBLRClassifierCV()
    return StabilitySelection(inner, random_state=seed, verbose=0)


def studies():
    """Yield each study's name, its outcome's column, and its cohort with confounds."""
    cohort = abide()[abide().participants["mean_fd"].notna().to_numpy()]
    yield "ABIDE", "group", cohort.with_confounds(["site", "age", "sex", "mean_fd"])
    yield "ABIDE", "age", cohort.with_confounds(["site", "sex", "mean_fd"])
    yield "SWU4", "sex", swu4_session(0)
    yield "CNI", "Age", cni().with_confounds(["Sex", "DX"])
    yield "CNI", "Sex", cni().with_confounds(["Age", "DX"])


def swu4_session(at):
    table = swu4().participants
    session = np.unique(table["session"])[at]
    return swu4()[(table["sex"].notna() & (table["session"] == session)).to_numpy()]


def outcome(cohort, name):
    values = cohort.participants[name].to_numpy()
    return values if is_continuous(name) else np.unique(values, return_inverse=True)[1]


def is_continuous(name):
    return name.lower() == "age"


def halves(study, cohort, seed):
    """Divide ABIDE by its sites, SWU4 by its sessions, and any other study at random."""
    if study == "SWU4":
        return [swu4_session(0), swu4_session(1)]
    groups = cohort.participants["site"] if study == "ABIDE" else cohort.subjects
    splitter = GroupKFold(2, shuffle=True, random_state=seed)
    return [cohort[rows] for rows in next(splitter.split(cohort.subjects, groups=groups))]


def retest(model, cohort, y):
    """Return each clique's sign, whether it keeps it, and whether it does at two-sided p < 0.05."""
    design = np.column_stack([np.ones(len(y)), ConfoundEncoder.learn(cohort).encode(cohort)])
    values = np.column_stack([y, model.transform(cohort)])
    r = np.atleast_2d(np.corrcoef((values - design @ np.linalg.lstsq(design, values)[0]).T))[0, 1:]
    df = len(y) - design.shape[1] - 1
    significant = r * np.sqrt(df / (1 - r**2)) > stats.t.isf(0.025, df)
    return zip([each.sign for each in model.subnetworks_], r > 0, significant, strict=True)


def replications(study, name, cohort, seeds):
    """Find cliques in each half of each seed's split; return a row for each, from the other."""
    rows = []
    for seed in seeds:
        pairs = itertools.permutations(halves(study, cohort, seed))
        for half, (first, second) in enumerate(pairs):
            model = stable(is_continuous(name), seed).fit(first, outcome(first, name))
            rows += [(seed, half, *row) for row in retest(model, second, outcome(second, name))]
    return pd.DataFrame(rows, columns=["seed", "half", "sign", "same_sign", "replicated"])
