"""Simulated cohorts."""

from .sblr_paper import make_sblr_simulation as make_sblr_simulation
from .sicers_paper import make_sicers_cohort as make_sicers_cohort
from .structural import make_structural_cohort as make_structural_cohort
