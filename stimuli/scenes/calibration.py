"""The calibration's screens. Only the assistant sees them."""

from functools import lru_cache

import numpy as np

from .elements import Box, Element, Pixels, Scene, Text
from .pages import hint

CARD_CM = 8.560, 5.398  # ISO/IEC 7810 ID-1


def entry(question: str, typed: str, problem: str, footer: str, grey: int | None = None) -> Scene:
    """The screen for typing a number. With `grey`, it also has a patch for the photometer."""
    if grey is None:
        elements = [Text(question, y=0.2, height=0.36), Text(f"{typed}_", y=-0.06, size=0.06, colour="accent")]
        elements.append(Text(problem, y=-0.25, height=0.2, size=0.028))
        return Scene("entry", (*elements, hint(footer)), {"question": question, "typed": typed})
    elements = [
        *patch(grey, question).elements,
        Text(f"{typed}_", y=-0.28, height=0.07, size=0.05, colour="accent"),
        Text(problem, y=-0.36, height=0.085, size=0.024),
    ]
    return Scene("reading", (*elements, hint(footer)), {"grey": grey, "typed": typed})


def patch(grey: int, text: str, kind: str = "patch") -> Scene:
    """The square that a colorimeter reads."""
    square = Box(width=0.44, height=0.44, colour=(grey, grey, grey))
    return Scene(kind, (square, Text(text, y=0.37, height=0.16, size=0.028)), {"grey": grey})


def card(unit_px: float, footer: str, width_px: int, height_px: int) -> Scene:
    """A rectangle to be matched to a bank card."""
    text = "Hold a bank card flat against the screen, and make the rectangle exactly as large."
    box = Box(y=-0.02, width=width_px / unit_px, height=height_px / unit_px, colour="accent")
    return Scene("card", (box, Text(text, y=0.39, height=0.12), hint(footer)), {"width": width_px, "height": height_px})


def level(footer: str) -> Scene:
    """Upright and flat lines, for levelling the monitor."""
    lines: list[Element] = [
        Box(x=x, width=0.002, height=2, colour="faint" if x else "accent") for x in (-0.62, 0, 0.62)
    ]
    lines += [Box(y=y, width=4, height=0.002, colour="faint" if y else "accent") for y in (-0.38, 0, 0.38)]
    text = (
        "Level the monitor. Hang a plumb line in front of the upright yellow line, or hold a spirit level along the "
        "flat one, and turn the monitor until they agree."
    )
    why = "The task's tilts are tiny: 1 mm off over the height of the screen is already 0.2 degrees."
    texts = (
        Text(text, x=-0.31, y=0.19, width=0.54, height=0.32, size=0.028, align="left"),
        Text(why, x=0.31, y=0.19, width=0.54, height=0.32, size=0.028, align="left"),
    )
    return Scene(
        "page", (*lines, *texts, Text(footer, x=-0.31, y=-0.44, width=0.56, height=0.08, size=0.026, colour="faint"))
    )


def match(unit_px: float, question: str, greys: tuple[int, int], stripe_px: int, grey: int) -> Scene:
    """The screen for matching a grey to stripes, which from afar have their mean luminance whatever the gamma."""
    elements = (
        _stripes(round(0.25 * unit_px / stripe_px), greys, stripe_px),
        Box(width=0.2, height=0.2, colour=(grey, grey, grey)),
    )
    texts = Text(question, y=0.355, height=0.19, size=0.028), hint("↑ brighter     ↓ darker     Enter: confirm")
    return Scene("match", (*elements, *texts), {"dark": greys[0], "light": greys[1], "grey": grey})


@lru_cache(maxsize=1)
def _stripes(pairs: int, greys: tuple[int, int], stripe_px: int) -> Pixels:
    return Pixels(np.tile(np.array(greys, np.uint8).repeat(stripe_px)[:, None], (pairs, 2 * pairs * stripe_px)))
