"""A study as tidy tables, and as a BIDS data set."""
