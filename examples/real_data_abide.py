"""
Real data: autism in ABIDE
==========================

This downloads preprocessed time series with nilearn, so it needs the network and is not run when
the manual is built. ABIDE I is by Di Martino et al. (2014), under CC BY-NC-SA.
"""

from nilearn.connectome import ConnectivityMeasure
from nilearn.datasets import fetch_abide_pcp

from nilearn_sblr import SICERS, SBLRClassifierCV, StabilitySelection, from_nilearn
from nilearn_sblr.reporting import build_report


def make_cohort(time_series, phenotypic):
    """Join the time series to ABIDE's table, in which diagnosis and sex are codes."""
    table = phenotypic.assign(
        group=phenotypic["DX_GROUP"].map({1: "autism", 2: "control"}),
        sex=phenotypic["SEX"].map({1: "male", 2: "female"}),
    ).reset_index(drop=True)
    measure = ConnectivityMeasure(kind="correlation")
    return from_nilearn(measure, time_series, participants=table)


def analyse(cohort):
    """Test subnetworks within sites, and find the cliques that predict the diagnosis."""
    tested = SICERS(random_state=0).fit(cohort, "group", ["AGE_AT_SCAN", "sex"], groups="SITE_ID")
    stable = StabilitySelection(SBLRClassifierCV(), random_state=0)
    stable.fit(cohort, "group", ["AGE_AT_SCAN", "sex", "SITE_ID"])
    return tested, stable


# %%
# The files do not name their regions, so the regions are numbered by column.

if __name__ == "__main__":
    abide = fetch_abide_pcp(derivatives=["rois_cc200"], band_pass_filtering=True)
    models = analyse(make_cohort(abide["rois_cc200"], abide["phenotypic"]))
    build_report([(m.subnetworks_, m.evidence_) for m in models]).save_as_html("abide.html")
