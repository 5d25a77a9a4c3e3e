"""The tasks' scripts, the window and keyboard, recording, enrolment, calibration and the commands."""
