"""A study as a whole: reading it, fitting it, its contrasts, reports, status and exports."""
