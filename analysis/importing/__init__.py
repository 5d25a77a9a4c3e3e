"""Converting other programs' tables to ours by the user's options, and advising which options to give."""
