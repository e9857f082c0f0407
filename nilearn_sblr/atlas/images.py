"""Atlases from label images and probabilistic maps."""

from dataclasses import replace
from typing import Any

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine

from .regions import Atlas
from .tables import atlas_from_table, name_ids, read_names

# A parcel with a smaller share of its voxels on one side belongs to both hemispheres.
_SHARE_ON_ONE_SIDE = 0.8


def from_image(image: Any, labels: Any, background: float = 0) -> Atlas:
    """Read a 3-D image of labels, or a 4-D image with one map per region."""
    if not isinstance(image, nibabel.spatialimages.SpatialImage):
        try:
            image = nibabel.load(image)
        except nibabel.filebasedimages.ImageFileError as error:
            raise ValueError(f"The atlas {image} is not a readable NIfTI image.") from error
    if len(image.shape) == 4 and image.shape[3] > 1:
        return _from_maps(image, labels)
    values = np.asarray(image.dataobj).reshape(image.shape[:3])
    volume = np.rint(np.nan_to_num(values)).astype(np.int32)
    if (np.abs(values - volume) > 1e-2).any():
        raise ValueError(
            "The atlas image holds fractions, so it is not a label image. If it was resampled, "
            "do that again with nearest-neighbour interpolation."
        )
    ids = np.setdiff1d(pd.unique(volume.ravel("K")), [background]).astype(int)
    if not len(ids):
        raise ValueError("The atlas image holds only background. Give an image of region labels.")
    atlas = atlas_from_table(name_ids(ids, labels, background).drop(columns="id"))
    coords, share_left = locate_parcels(volume, image.affine, ids)
    by_place = np.select(
        [share_left >= _SHARE_ON_ONE_SIDE, share_left <= 1 - _SHARE_ON_ONE_SIDE], ["L", "R"], ""
    )
    return replace(
        atlas,
        coords=coords,
        # Where names give the sides, a region named without one is on the midline.
        hemispheres=atlas.hemispheres if any(atlas.hemispheres) else by_place.tolist(),
        ids=ids,
        volume=volume,
        affine=np.array(image.affine),
    )


def locate_parcels(
    volume: np.ndarray, affine: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centroids (n_ids, 3) of ascending ids, and their shares of voxels at x < 0."""
    inside = np.isin(volume, ids)
    parcel = np.searchsorted(ids, volume[inside])
    points = apply_affine(affine, np.argwhere(inside))
    sums = [np.bincount(parcel, values) for values in (*points.T, points[:, 0] < 0)]
    means = np.column_stack(sums) / np.bincount(parcel)[:, None]
    return means[:, :3], means[:, 3]


def _from_maps(image: Any, labels: Any) -> Atlas:
    maps = np.asarray(image.dataobj)
    atlas = atlas_from_table(read_names(labels, maps.shape[3]))
    coords = np.empty((len(atlas), 3))
    for at, name in enumerate(atlas.labels):
        weights = np.abs(np.nan_to_num(maps[..., at]))
        if not weights.any():
            raise ValueError(f"The map of {name} is empty. Remove it from the atlas.")
        core = weights >= weights.max() / 2
        centre = np.average(np.argwhere(core), axis=0, weights=weights[core])
        coords[at] = apply_affine(image.affine, centre)
    return replace(atlas, coords=coords)
