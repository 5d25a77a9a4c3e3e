"""What a design can show, found by simulating it through its own schedule and analysis."""
