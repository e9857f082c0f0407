"""Atlases from tables, and the names that go with an image's values."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..names import listing, repeated
from .anatomy import hemisphere_in
from .regions import Atlas

# The headings that tools use for each column, the preferred one first.
_HEADINGS = {
    "id": ("index", "id", "roi label", "value", "roi", "label"),
    "name": ("name", "label", "labels", "names", "region", "region name", "roi name", "roi"),
    "hemisphere": ("hemisphere", "hemi"),
    "lobe": ("lobe",),
    "network": ("network", "network label"),
    "x": ("x", "mni x", "x mni", "r"),
    "y": ("y", "mni y", "y mni", "a"),
    "z": ("z", "mni z", "z mni", "s"),
}
_BACKGROUND = re.compile(r"background|unknown|\?\?\?", re.IGNORECASE)


def region_table(source: Any) -> pd.DataFrame:
    """Turn a file, a DataFrame, an id → name mapping or names into a table with our columns."""
    if isinstance(source, str | os.PathLike):
        source = _read_file(Path(source))
    elif isinstance(source, Mapping):
        by_id = all(str(key).isdigit() for key in source)
        source = pd.DataFrame({"id": list(source), "name": source.values()} if by_id else source)
    elif not isinstance(source, pd.DataFrame):
        names = [name.decode() if isinstance(name, bytes) else name for name in source]
        if not all(np.isscalar(name) for name in names):
            raise ValueError("Give one name per region, or a table with a 'name' column.")
        return pd.DataFrame({"name": [str(name) for name in names]})
    return _recognise_columns(source)


def _recognise_columns(source: pd.DataFrame) -> pd.DataFrame:
    given = {re.sub(r"[\W_]+", " ", str(head)).strip().casefold(): head for head in source}
    source = source.dropna(how="all").reset_index(drop=True)
    table = pd.DataFrame(index=source.index)
    for column, headings in _HEADINGS.items():
        for heading in filter(given.__contains__, headings):
            values = source[given[heading]]
            numbers = pd.to_numeric(values, errors="coerce")
            if column in ("x", "y", "z"):
                table[column] = numbers
            elif column == "id" and (numbers % 1 == 0).all():
                table[column] = numbers.astype(int)
            elif column == "id" or (column == "name" and numbers.notna().all()):
                continue  # "label" and "roi" head ids in some tools and names in others
            else:
                table[column] = values.astype("string").str.strip().fillna("").replace("n/a", "")
            break
    # R and A are also colour channels, which come without an S.
    if not {"x", "y", "z"} <= set(table):
        table = table.drop(columns=["x", "y", "z"], errors="ignore")
    if "name" not in table and "x" in table:
        table["name"] = _numbered(table.get("id", table.index + 1))
    if "name" not in table:
        raise ValueError(
            f"The atlas table has no column of names; its columns are {listing(source.columns)}. "
            "Start it with a row of headings: 'name', and optionally 'index', 'x', 'y' and 'z'."
        )
    if (table["name"] == "").any():
        rows = listing(table.index[table["name"] == ""] + 1)
        raise ValueError(f"The atlas table has no name in row {rows}. Name every region.")
    return table


def _read_file(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in (".tsv", ".csv"):
        return pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig")
    lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    # A look-up table: the id, then the name (MRtrix puts a short one before it), then any colours.
    rows = [re.fullmatch(r"(\d+)\s+(?:[LR]\.\S+\s+)?(.+?)((?:\s+\d+){3,4})?", s) for s in lines]
    if all(rows):
        return pd.DataFrame([(row[1], row[2]) for row in rows if row], columns=["id", "name"])
    return pd.DataFrame({"name": lines})


def read_names(source: Any, n_regions: int | None = None) -> pd.DataFrame:
    """Read a table whose rows, apart from the background, are the regions in order."""
    if source is None and n_regions is not None:
        return pd.DataFrame({"name": _numbered(range(1, n_regions + 1))})
    table = region_table(source)
    if len(table) and len(table) != n_regions and _BACKGROUND.fullmatch(table["name"].iloc[0]):
        table = table.iloc[1:]
    if "id" in table and not (np.diff(table["id"]) > 0).all():
        raise ValueError(
            "The atlas table's ids repeat or are out of order, so the order of the regions is "
            "unclear. Put one row per region in the connectomes' order, and remove the ids."
        )
    if n_regions not in (None, len(table)):
        raise ValueError(
            f"The atlas has {n_regions} regions but {len(table)} names. Give one name per "
            "region, or a table with the columns 'index' and 'name'."
        )
    return table


def name_ids(ids: np.ndarray, source: Any, background: float = 0) -> pd.DataFrame:
    """Return a row for each of an image's ascending ids, joined by id where the names have one."""
    if source is None:
        return pd.DataFrame({"id": ids, "name": _numbered(ids)})
    table = region_table(source)
    if "id" not in table:
        # Were the background's name kept, every name would move to its neighbour.
        if background == 0 and len(table) and table["name"].iloc[0].casefold() == "background":
            table = table.iloc[1:]
        return read_names(table, len(ids)).assign(id=ids)
    table = table[table["id"].isin(ids)]
    unnamed, twice = np.setdiff1d(ids, table["id"]), repeated(table["id"])
    if len(unnamed) or twice:
        problem = "no name" if len(unnamed) else "several names"
        raise ValueError(
            f"The atlas table has {problem} for the image's values "
            f"{listing(unnamed if len(unnamed) else twice)}. Give each value one row."
        )
    return table.sort_values("id")


def atlas_from_table(table: pd.DataFrame) -> Atlas:
    """Make an atlas of every row of a table with our columns."""
    if not len(table):
        raise ValueError("The atlas has no regions. Give one name per region.")
    names = table["name"].tolist()
    sides = [hemisphere_in(side) for side in table.get("hemisphere", [])]
    if sides and repeated(names):
        names = [
            f"{side}_{name}" if side else name for side, name in zip(sides, names, strict=True)
        ]
    return Atlas(
        names,
        table[["x", "y", "z"]].to_numpy(float) if "x" in table else None,
        sides if any(sides) else [],
        list(table.get("lobe", [])),
        list(table.get("network", [])),
    )


def _numbered(numbers: Any) -> list[str]:
    return [f"ROI {number}" for number in numbers]
