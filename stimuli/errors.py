"""The one exception that stands for a user's mistake."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, Literal

Action = Literal["", "calibrate", "timing", "settings"]


class UserError(Exception):
    """A mistake in a file, setting or command. Its message names the place and the remedy.

    `action` is what mends it, if the launcher has a button for that.
    """

    def __init__(self, message: str, action: Action = "") -> None:
        super().__init__(message)
        self.action: Action = action


def refuse_together(checks: Iterable[Callable[[], Any]]) -> list[Any]:
    """Run every check, and return their results. If any raise a UserError, raise one with all their messages."""
    results = []
    errors: dict[str, UserError] = {}
    for check in checks:
        try:
            results.append(check())
        except UserError as error:
            errors[str(error)] = error
    if len(errors) == 1:
        raise next(iter(errors.values()))
    if errors:
        raise UserError("\n\n".join(errors))
    return results


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known word that is most like this one, or None if none is alike enough (from 0 to 1)."""
    spelled = {name.casefold(): name for name in known}
    matches = get_close_matches(str(word).casefold(), spelled, n=1, cutoff=likeness)
    return spelled[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, or lists them."""
    known = list(known)
    if likely := nearest(word, known):
        return f"Did you mean '{likely}'?"
    return f"Choose from: {', '.join(known[:40])}." if known else "There are none."
