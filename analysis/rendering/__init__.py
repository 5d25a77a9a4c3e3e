"""Self-contained HTML reports, their wording and their figures."""
