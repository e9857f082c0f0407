"""Region names and positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Atlas:
    labels: list[str]
    coords: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def matched_to(self, regions: list[str] | None, n_regions: int) -> "Atlas":
        if n_regions != len(self):
            raise ValueError("The atlas has the wrong size.")
        return self


def load_atlas(spec: Any) -> Atlas:
    return spec if isinstance(spec, Atlas) else Atlas(list(spec))
