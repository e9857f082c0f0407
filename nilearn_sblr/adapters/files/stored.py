"""What a reader finds in one file."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Stored:
    """One matrix or vector or, if ``stacked``, one per subject along the first axis."""

    values: np.ndarray
    regions: list[str] | None = None
    stacked: bool = False
    subjects: list[str] | None = None
    is_fisher_z: bool = False
    notes: list[str] = field(default_factory=list)
