"""A study's folder: its records, what earlier releases stored there, and the outputs that were made from it."""
