"""The belief task's models, simulated participants, results and figures."""
