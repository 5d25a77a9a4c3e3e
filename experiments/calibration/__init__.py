"""Calibrating a display, and piloting its timing."""
