"""The judgement task in the window. Start with procedure.py."""
