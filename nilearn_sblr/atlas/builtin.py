"""The atlases that are available offline, by name."""

import functools
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd

from .regions import Atlas

DESIKAN_KILLIANY = tuple(
    f"desikan_killiany{order}" for order in ("", "_enigma82", "_abagen83", "_mrtrix84")
)
NILEARN_SPHERES = ("power_2011", "dosenbach_2010", "seitzman_2018")


def desikan_killiany(order: str) -> Atlas:
    """Return the shipped atlas in one of its orders."""
    atlas, table = _all_desikan_killiany()
    return atlas.subset(table[order].dropna().sort_values().index.to_numpy())


@functools.cache
def _all_desikan_killiany() -> tuple[Atlas, pd.DataFrame]:
    folder = resources.files(__package__) / "data"
    with (folder / "desikan_killiany.tsv").open("rb") as file:
        table = pd.read_csv(file, sep="\t").fillna({"hemisphere": "", "aliases": ""})
    with (folder / "desikan_killiany.npz").open("rb") as file, np.load(file) as stored:
        volume, affine = stored["volume"], stored["affine"]
    volume.flags.writeable = affine.flags.writeable = False  # every caller shares them
    atlas = Atlas(
        table["name"].tolist(),
        table[["x", "y", "z"]].to_numpy(),
        table["hemisphere"].tolist(),
        table["lobe"].tolist(),
        ids=table["id"].to_numpy(),
        volume=volume,
        affine=affine,
        aliases={alias: row.name for row in table.itertuples() for alias in row.aliases.split()},
        reference="Desikan RS et al. (2006). An automated labeling system for subdividing the "
        "human cerebral cortex on MRI scans into gyral based regions of interest. NeuroImage "
        "31:968–980.",
    )
    return atlas, table


def nilearn_spheres(name: str) -> Any:
    """Return one of the coordinate atlases inside nilearn, in nilearn's default order."""
    from nilearn import datasets

    return getattr(datasets, f"fetch_coords_{name}")()
