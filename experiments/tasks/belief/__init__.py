"""The belief task in the window. Start with procedure.py."""
