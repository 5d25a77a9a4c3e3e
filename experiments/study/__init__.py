"""Everything that writes to a study folder."""
