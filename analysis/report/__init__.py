"""The terminal's summary, the study's report, each person's page and the manuscript. Each renders a result alone."""
