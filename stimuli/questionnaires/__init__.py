"""Questionnaires and the Affect Grid: what a file holds, when it is asked, and the screens."""
