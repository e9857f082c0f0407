"""
Structural cliques with stability selection
===========================================

The SBLR paper's analysis, on simulated streamline counts among the 68 Desikan-Killiany regions.
"""

from nilearn_sblr import SBLRClassifierCV, StabilitySelection, from_structural, plotting
from nilearn_sblr.datasets import make_structural_cohort

data = make_structural_cohort(random_state=0)
table = data.participants
cohort = from_structural(data.counts, confounds=table[["age", "sex", "site"]])

# %%
# A single fit changes with the split. Report the cliques that most of 30 splits agree on.

model = StabilitySelection(SBLRClassifierCV(atlas="desikan_killiany"), random_state=0)
model.fit(cohort, table["group"])
print(model.subnetworks_)
model.subnetworks_.plot()

# %%
# Each split also tests its model on subjects that it has not seen.

print(model.evidence_.certainty[0])
plotting.plot_held_out(model.evidence_)

# %%
# The report holds all of this, and a methods paragraph.

model.generate_report()
