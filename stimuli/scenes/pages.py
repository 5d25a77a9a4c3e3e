"""Screens that both tasks use: pages of text, and questions."""

from collections.abc import Sequence

from ..mood import GRID_SIZE, RATINGS
from ..wording import Wording
from .elements import Box, Element, Scene, Text


def hint(text: str) -> Text:
    return Text(text, y=-0.445, height=0.08, size=0.026, colour="faint")


def page(text: str, footer: str = "", picture: Sequence[Element] = (), kind: str = "page") -> Scene:
    """A picture has the space from y = -0.39 to 0.04 to itself."""
    y, height = (0.265, 0.41) if picture else (0.035, 0.83)
    align = "left" if len(text) > 200 or picture else "center"
    return Scene(kind, (Text(text, 0, y, 1.16, height, 0.032, align=align), *picture, hint(footer)))


def options(question: str, answers: Sequence[str], chosen: int | None, footer: str) -> Scene:
    step = min(0.1, 0.56 / len(answers))
    elements: list[Element] = [Text(question, y=0.32, height=0.24, size=0.038), hint(footer)]
    for index, answer in enumerate(answers):
        y, colour = 0.13 - step * index, "accent" if index == chosen else "ink"
        elements.append(Text("●" if index == chosen else "○", -0.53, y, 0.06, step * 0.9, colour=colour))
        elements.append(Text(answer, 0.05, y, 1.06, step * 0.9, 0.031, colour, "left"))
    return Scene("options", tuple(elements), {"chosen": chosen})


def rating(words: Wording, item: str, chosen: int | None) -> Scene:
    elements: list[Element] = [
        Text(words("mood.ask_item"), y=0.34, height=0.16),
        Text(item, y=0.15, height=0.18, size=0.065),
        hint(words("mood.item_hint")),
    ]
    for index, label in enumerate(words.each("mood.ratings")):
        x, here = (index - (RATINGS - 1) / 2) * 0.245, index == chosen
        elements += [
            Box(x, -0.06, 0.1, 0.1, "accent" if here else "faint"),
            Box(x, -0.06, 0.092, 0.092, "accent" if here else "background"),
            Text(str(index + 1), x, -0.06, 0.08, 0.08, 0.045, "background" if here else "ink"),
            Text(label, x, -0.19, 0.23, 0.13, 0.026),
        ]
    return Scene("rating", tuple(elements), {"chosen": chosen, "item": item})


def affect_grid(words: Wording, valence: int, activation: int) -> Scene:
    """Both run from 1 to 9: valence to the right, activation upwards."""
    cell, centre_y = 0.06, -0.03
    half, middle = GRID_SIZE * cell / 2, (GRID_SIZE + 1) / 2
    elements: list[Element] = [Text(words("mood.ask_grid"), y=0.42, height=0.1), hint(words("mood.grid_hint"))]
    for offset in (line * cell - half for line in range(GRID_SIZE + 1)):
        elements += [
            Box(offset, centre_y, 0.002, 2 * half, "faint"),
            Box(0, centre_y + offset, 2 * half, 0.002, "faint"),
        ]
    places = [(column, row) for row in (1, 0, -1) for column in (-1, 0, 1) if row or column]
    for (column, row), label in zip(places, words.each("mood.grid_labels"), strict=True):
        align = ("right", "center", "left")[column + 1]
        x, y = column * (half + 0.185), centre_y + row * (half + 0.045)
        elements.append(Text(label, x, y, 0.33 if column else 0.5, 0.075, 0.027, align=align))
    elements.append(Box((valence - middle) * cell, centre_y + (activation - middle) * cell, 0.046, 0.046, "accent"))
    return Scene("grid", tuple(elements), {"valence": valence, "activation": activation})
