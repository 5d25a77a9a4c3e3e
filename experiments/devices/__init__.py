"""The screen and the keys: the only code that imports PsychoPy."""
