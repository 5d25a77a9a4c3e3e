"""The judgement task's models, simulated participants, results and figures."""
