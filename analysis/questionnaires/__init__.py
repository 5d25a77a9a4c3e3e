"""Questionnaires: their files, their scores, and the second paper's analysis of mood."""
