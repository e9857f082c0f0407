"""
SBLR against the baselines
==========================

SBLR assumes that the signal lies in cliques. If it predicts about as well as methods that assume
no such thing, the assumption suits the data. These are simulated, with two planted cliques.
"""

from nilearn_sblr.baselines import compare
from nilearn_sblr.datasets import make_structural_cohort

cohort = make_structural_cohort(200, random_state=3).cohort
comparison = compare(cohort, "group", confounds=["age"], cv=4, random_state=0)
comparison.to_frame().round(2)

# %%
# All methods see the same folds.

comparison.plot()
