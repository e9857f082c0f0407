"""From the files that connectome tools write, and a participants table, to a Cohort."""
