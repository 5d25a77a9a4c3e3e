"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in a file, setting or command. Its message names the place and the remedy."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, or lists them all."""
    known = list(known)
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(known)}."
