"""
After nilearn's masker and ConnectivityMeasure
==============================================

From 4-D images to a named circuit. The images are simulated: in patients, four parcels of a
coarse Desikan-Killiany volume share a signal.
"""

import nibabel
import numpy as np
from nilearn.connectome import ConnectivityMeasure
from nilearn.maskers import NiftiLabelsMasker
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from nilearn_sblr import SICERS, SBLRClassifierCV, from_nilearn, load_atlas

atlas = load_atlas("desikan_killiany")
parcels = np.zeros_like(atlas.volume[::2, ::2, ::2])
for number, value in enumerate(atlas.ids, 1):
    parcels[atlas.volume[::2, ::2, ::2] == value] = number
affine = atlas.affine @ np.diag([2, 2, 2, 1])
circuit = ["L_insula", "R_insula", "L_caudalanteriorcingulate", "R_caudalanteriorcingulate"]
rng = np.random.default_rng(0)


def simulate_image(group):
    signals = rng.normal(size=(1 + len(atlas), 40)) + 0.5 * rng.normal(size=40)
    if group == "patient":
        signals[[1 + atlas.labels.index(name) for name in circuit]] += 0.8 * rng.normal(size=40)
    return nibabel.Nifti1Image(signals.astype(np.float32)[parcels], affine)


# %%
# Extract time series as usual.

groups = np.array(["control", "patient"] * 25)
masker = NiftiLabelsMasker(
    nibabel.Nifti1Image(parcels, affine), labels=["Background", *atlas.labels], standardize=None
).fit()
time_series = [masker.transform(simulate_image(group)) for group in groups]

# %%
# The adapter computes Fisher-z connectomes, and the masker names and places the regions.

cohort = from_nilearn(ConnectivityMeasure(kind="correlation"), time_series)
model = SICERS(atlas=masker, random_state=0).fit(cohort, groups)
print(model.subnetworks_)
model.subnetworks_.plot()

# %%
# To predict, SBLR can be the last step of a pipeline, which keeps the tangent space's reference
# inside the cross-validation.

pipeline = make_pipeline(ConnectivityMeasure(kind="tangent"), SBLRClassifierCV(random_state=0))
print(f"AUC {cross_val_score(pipeline, time_series, groups, scoring='roc_auc', cv=3).mean():.2f}")
