"""
A paired design
===============

Twenty simulated subjects are scanned before and after training, which strengthens a motor circuit.
Subjects differ far more than sessions do, so the pairing is what makes the change visible.
"""

import numpy as np
import pandas as pd

from nilearn_sblr import SICERS, Cohort, load_atlas

atlas, rng = load_atlas("desikan_killiany"), np.random.default_rng(0)
motor = [f"{side}_{name}" for side in "LR" for name in ("precentral", "postcentral", "paracentral")]
nodes = [atlas.labels.index(name) for name in motor]

own = rng.normal(0, 3, (20, 68, 68))
before, after = own + rng.normal(size=(2, 20, 68, 68))
after[np.ix_(range(20), nodes, nodes)] += 1.2
subjects = [f"sub-{number:02}" for number in range(20)]
cohort = Cohort(np.triu(np.concatenate([before, after])), subjects=2 * subjects)
session = pd.Series(
    ["before"] * 20 + ["after"] * 20, dtype=pd.CategoricalDtype(["before", "after"])
)

# %%
# ``groups`` names the pairs. Without it, the repeated ids would be an error.

model = SICERS(atlas=atlas, random_state=0).fit(cohort, session, groups=cohort.subjects)
print(model.subnetworks_)
model.subnetworks_.plot()
