"""The belief task: its columns, models, simulated people, results and parts of reports."""
