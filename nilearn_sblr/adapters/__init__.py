"""From what other tools produce to a Cohort."""
