"""One entrance for every kind of atlas."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import builtin
from .regions import Atlas
from .tables import atlas_from_table, name_ids, read_names

_IMAGE_SUFFIXES = (".nii", ".nii.gz", ".mgz", ".mgh")


def load_atlas(spec: Any, labels: Any = None) -> Atlas:
    """Get the names and positions of a connectome's regions.

    Parameters
    ----------
    spec : str, path-like, image, DataFrame, sequence or object
        One of:

        - ``"desikan_killiany"`` (68 regions), ``"desikan_killiany_enigma82"``,
          ``"desikan_killiany_abagen83"`` or ``"desikan_killiany_mrtrix84"``;
        - ``"power_2011"``, ``"dosenbach_2010"`` or ``"seitzman_2018"``;
        - a nilearn atlas or masker;
        - an image of labels or of probabilistic maps in MNI space, or its path;
        - a FreeSurfer ``.annot`` file, or a list of them;
        - an MNE montage, or a list of MNE labels;
        - a table or its path, with the column ``name`` and optionally ``x``, ``y``, ``z``,
          ``hemisphere``, ``lobe`` and ``network``;
        - MNI coordinates of shape (n_regions, 3), or names alone.
    labels : path-like, DataFrame, dict or sequence of str, optional
        Names for an image, a masker or coordinates. A table with ``index`` and ``name``, a
        look-up table or a dict is joined to the image's values by id. A plain list names the
        values in ascending order. By default, the ``.tsv`` beside an image file, as in BIDS.

    Returns
    -------
    Atlas

    Examples
    --------
    >>> load_atlas("desikan_killiany").labels[33]
    'L_insula'
    """
    if isinstance(spec, Atlas) and labels is None:
        return spec
    atlas = _read(spec, labels)
    if atlas.coords is None or _plausibly_mni(atlas.coords):
        return atlas
    warnings.warn(
        "The atlas's positions are not millimetres in MNI space, so they are left out, and "
        "circle plots stand in for glass brains. For those, give the atlas in MNI space.",
        stacklevel=2,
    )
    return replace(atlas, coords=None)


def _plausibly_mni(coords: np.ndarray) -> bool:
    """Notice metres, voxel indices and far-off origins, while leaving room for scalp sensors."""
    reach = np.abs(coords).max()
    return bool(1 < reach < 150) and not (coords.min() >= 0 and len(coords) > 20)


def _read(spec: Any, labels: Any) -> Atlas:
    if isinstance(spec, str) and spec in builtin.NILEARN_SPHERES:
        spec = builtin.nilearn_spheres(spec)
    if _is_image(spec):
        return _from_image(spec, labels)
    if hasattr(spec, "get_params"):
        return _from_masker(spec, labels)
    if _are_coords(spec):
        return replace(atlas_from_table(read_names(labels, len(spec))), coords=spec)
    if isinstance(spec, Mapping) and spec.keys() & {"maps", "rois", "map_left"}:
        return _from_nilearn_atlas(spec, labels)
    if labels is not None:
        raise ValueError("This atlas has its own names. Labels go with an image or coordinates.")
    if isinstance(spec, str) and spec in builtin.DESIKAN_KILLIANY:
        return builtin.desikan_killiany(spec)
    return _from_named_regions(spec)


def _from_named_regions(spec: Any) -> Atlas:
    from . import surfaces

    if hasattr(spec, "get_positions"):
        return surfaces.from_montage(spec)
    is_path = isinstance(spec, str | os.PathLike)
    if not is_path and not np.iterable(spec):
        raise ValueError(
            f"{spec!r} is not an atlas, and a number of regions does not identify one. "
            "Give the atlas's name, file or object, or the names of its regions."
        )
    items = [_existing(spec)] if is_path else spec if isinstance(spec, list | tuple) else []
    if items and all(str(item).endswith(".annot") for item in items):
        return surfaces.from_annotations([_existing(item) for item in items])
    if items and all(hasattr(item, "hemi") for item in items):
        return surfaces.from_mne_labels(items)
    return atlas_from_table(read_names(spec))


def _from_image(image: Any, labels: Any, background: float = 0) -> Atlas:
    from .images import from_image

    if isinstance(image, str | os.PathLike):
        image = _existing(image)
        sidecar = image.with_name(image.name.removesuffix(".gz")).with_suffix(".tsv")
        if labels is None and sidecar.exists():
            labels = sidecar
    return from_image(image, labels, background)


def _from_nilearn_atlas(bunch: Mapping[str, Any], labels: Any) -> Atlas:
    if "map_left" in bunch:
        from .surfaces import from_vertices

        names = list(bunch["labels"])
        return from_vertices([("L", bunch["map_left"], names), ("R", bunch["map_right"], names)])
    if labels is None:
        labels = bunch.get("lut", bunch.get("labels"))
    if "rois" in bunch:
        coords = bunch["rois"][["x", "y", "z"]].to_numpy()
        atlas = _read(coords, labels)
    else:
        if isinstance(labels, pd.DataFrame) and "difumo_names" in labels:
            labels = labels["difumo_names"]
        atlas = _from_image(bunch["maps"], labels)
        coords = bunch.get("region_coords", atlas.coords)
    networks = bunch.get("networks", ())
    # Some atlases list their networks once each, and not by region.
    networks = list(map(str, networks)) if len(networks) == len(atlas) else atlas.networks
    return replace(atlas, coords=coords, networks=networks)


def _from_masker(masker: Any, labels: Any) -> Atlas:
    """Read the masker's parameters, which survive cloning, and keep the regions it extracted."""
    given = masker.get_params(deep=False)
    if given.get("seeds") is not None:
        return _read(np.array(given["seeds"], float), labels)
    if _is_image(given.get("maps_img")):
        return _from_image(given["maps_img"], labels)
    image = given.get("labels_img")
    if image is None:
        raise ValueError(
            f"This {type(masker).__name__} defines no regions. Use a masker with labels, maps "
            "or spheres, or give the names of the regions."
        )
    labels = next((x for x in (labels, given.get("lut"), given["labels"]) if x is not None), None)
    background = given["background_label"]
    if _is_image(image):
        atlas = _from_image(image, labels, background)
    else:
        ids = np.setdiff1d(np.concatenate(list(image.data.parts.values())), [background])
        atlas = replace(atlas_from_table(name_ids(ids.astype(int), labels, background)), ids=ids)
    if not hasattr(masker, "lut_"):
        return atlas
    position = {region: at for at, region in enumerate(np.asarray(atlas.ids))}
    return atlas.subset([position[region] for region in masker.labels_ if region != background])


def _is_image(spec: Any) -> bool:
    if isinstance(spec, str | os.PathLike):
        return str(spec).lower().endswith(_IMAGE_SUFFIXES)
    return hasattr(spec, "dataobj")


def _are_coords(spec: Any) -> bool:
    rows = isinstance(spec, list | tuple | np.ndarray) and len(spec) > 0
    return rows and np.shape(spec[0]) == (3,) and np.asarray(spec).dtype.kind in "iuf"


def _existing(path: Any) -> Path:
    if not Path(path).is_file():
        names = ", ".join(builtin.DESIKAN_KILLIANY + builtin.NILEARN_SPHERES)
        raise ValueError(f"The atlas '{path}' is neither a file nor one of {names}.")
    return Path(path)
