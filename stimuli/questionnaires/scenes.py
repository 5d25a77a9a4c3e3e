"""The Affect Grid (Russell, Weiss & Mendelsohn 1989)."""

from ..scenes.elements import Box, Element, Scene, Text
from ..scenes.pages import hint
from ..wording import Wording
from .design import GRID_SIZE


def affect_grid(words: Wording, keys_hint: str, valence: int, activation: int) -> Scene:
    """The grid's screen. Valence runs rightwards and activation upwards, from 1 to 9. `keys_hint` names a text."""
    cell = 0.06
    centre_y = -0.03
    half = GRID_SIZE * cell / 2
    middle = (GRID_SIZE + 1) / 2
    elements: list[Element] = [Text(words("mood.ask_grid"), y=0.395, height=0.1), hint(words(keys_hint))]
    for line in range(GRID_SIZE + 1):
        offset = line * cell - half
        elements += [
            Box(x=offset, y=centre_y, width=0.002, height=2 * half, colour="faint"),
            Box(y=centre_y + offset, width=2 * half, height=0.002, colour="faint"),
        ]
    places = [(column, row) for row in (1, 0, -1) for column in (-1, 0, 1) if row or column]
    for (column, row), label in zip(places, words.each("mood.grid_labels"), strict=True):
        align = ("right", "center", "left")[column + 1]
        x = column * (half + 0.185)
        y = centre_y + row * (half + 0.045)
        elements.append(Text(label, x=x, y=y, width=0.33 if column else 0.5, height=0.075, size=0.027, align=align))
    x = (valence - middle) * cell
    y = centre_y + (activation - middle) * cell
    elements.append(Box(x=x, y=y, width=0.046, height=0.046, colour="accent"))
    return Scene("grid", tuple(elements), {"valence": valence, "activation": activation})
