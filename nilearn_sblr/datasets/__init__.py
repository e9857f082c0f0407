"""Simulated cohorts."""

from .structural import make_structural_cohort as make_structural_cohort
