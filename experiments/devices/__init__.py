"""The screen, keys and recorders, and this computer's display profiles. Only this folder imports PsychoPy."""
