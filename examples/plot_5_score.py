"""
A continuous score
==================

A score needs no cutting into high and low groups. Here it is a simulated symptom severity.
"""

from nilearn_sblr import SICERS, SBLRRegressorCV, StabilitySelection, plotting
from nilearn_sblr.datasets import make_structural_cohort

cohort = make_structural_cohort(random_state=2).cohort.with_confounds(["age", "site"])

# %%
# Which cliques predict it, and how well?

model = StabilitySelection(SBLRRegressorCV(atlas="desikan_killiany"), random_state=0)
model.fit(cohort, "score")
print(model.subnetworks_)
model.subnetworks_.plot()
plotting.plot_held_out(model.evidence_)

# %%
# SICERS takes the same score, and gives p-values.

print(SICERS(atlas="desikan_killiany", random_state=0).fit(cohort, "score").subnetworks_)
