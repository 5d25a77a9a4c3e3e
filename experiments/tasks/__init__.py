"""What a participant goes through, written to be read beside the papers' procedures."""
