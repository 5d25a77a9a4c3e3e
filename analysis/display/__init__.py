"""What calibration and the timing pilot measure, and their reports."""
