"""
SICERS with confounds and sites
===============================

Which subnetworks differ between patients and controls, in a simulated study at three sites?
"""

from nilearn_sblr import SICERS, plotting
from nilearn_sblr.datasets import make_structural_cohort

cohort = make_structural_cohort(random_state=1).cohort

# %%
# Age and sex are adjusted for, and labels are only exchanged within a site.

model = SICERS(atlas="desikan_killiany", random_state=0)
model.fit(cohort, "group", confounds=["age", "sex"], groups="site")
print(model.subnetworks_)
model.subnetworks_.plot()

# %%
# The p-values compare each subnetwork with the best that each permutation could find.

plotting.plot_null(model.evidence_)

# %%
# With the regions reordered, the subnetworks are blocks among all edges' statistics.

plotting.plot_matrix(model.subnetworks_, model.evidence_)
