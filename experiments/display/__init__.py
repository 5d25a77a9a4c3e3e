"""Calibrating a display, checking it, and piloting its timing."""
