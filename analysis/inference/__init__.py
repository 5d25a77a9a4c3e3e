"""Inference that knows nothing of the tasks. Everything takes all people at once, as the first axis."""
