"""The steps of a belief trial, and the orders of them that make sense.

A session is a list of passes over the events, and a pass is a list of steps. The screens, the columns, the markers,
the BIDS events and the Methods all follow from that list.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

Rating = Literal["vividness", "familiarity", "experience", "arousal", "negativity"]
RATINGS: tuple[Rating, ...] = get_args(Rating)
Pass = tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """A step that shows or asks for a percentage. Any other step is a rating on a row of boxes."""

    label: str
    meaning: str  # the description of its column
    code: int  # its marker code
    starts_at: str = ""  # the step whose number it starts from, if that is on the screen
    repeats: str = ""  # the step that it asks again


STEPS = {
    "ebr": Step("eBR", "Estimated base rate: the risk of an average person. Empty in the classic protocol", 10),
    "e1": Step("E1", "First estimate of one's own risk", 11, starts_at="ebr"),
    "br": Step("BR", "Base rate shown", 12),
    "e2": Step("E2", "Second estimate of one's own risk", 13, starts_at="e1", repeats="e1"),
    "ebr2": Step("the second eBR", "Second estimate of the base rate", 16, starts_at="ebr", repeats="ebr"),
    "recalled": Step("the recalled rate", "The base rate as it was remembered", 14),
}
PROTOCOLS: dict[str, tuple[Pass, ...]] = {"paper": (("ebr", "e1", "br", "e2"),), "classic": (("e1", "br"), ("e2",))}


def check_passes(passes: Sequence[Pass]) -> None:
    """Raise a ValueError that gives the reason, if these passes make no sense."""
    steps = [step for one in passes for step in one]
    if not all(passes):
        raise ValueError("passes has an empty pass. Remove it")
    if doubled := [step for step in steps if steps.count(step) > 1]:
        raise ValueError(
            f"'{doubled[0]}' is asked twice, and has only one column. The second estimates are called e2 and ebr2. "
            "To repeat a question of your own, declare it again under another name"
        )
    if lacking := [step for step in ("e1", "br", "e2") if step not in steps]:
        raise ValueError(f"passes lacks '{lacking[0]}'. An update needs e1, the rate br, and e2")
    before, after = steps[: steps.index("br")], steps[steps.index("br") :]
    for first, second in (("e1", "e2"), ("ebr", "ebr2")):
        if first in after:
            raise ValueError(f"'{first}' must come before the rate br, which would change it. After br it is {second}")
    for step in ("e2", "ebr2", "recalled"):
        if step in before:
            raise ValueError(f"'{step}' must come after the rate br, since it shows what the person made of that")
    if "ebr2" in steps and "ebr" not in steps:
        raise ValueError("'ebr2' is a second estimate, and needs ebr before the rate")
    if any({"br", "recalled"} <= set(one) for one in passes):
        raise ValueError("'recalled' must be in a later pass than br, since the rate stays on the screen in its own")


def named_passes(passes: Sequence[Pass]) -> dict[str, Pass]:
    """The passes, keyed by the names that they have in the column `session`."""
    named = {"main": passes[0]}
    for number, steps in enumerate(passes[1:], 2):
        name = f"pass{number}"
        if "e2" in steps:
            name = "second"
        elif "recalled" in steps:
            name = "recall"
        elif not STEPS.keys() & steps and "ratings" not in named:
            name = "ratings"
        named[name] = steps
    return named


def reverse_if(percent: int, is_reversed: object) -> int:
    """100 minus the percentage in a reversed condition, which asks about an event not happening; else unchanged."""
    return 100 - percent if is_reversed else percent
