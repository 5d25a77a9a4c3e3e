"""Screens that every task uses: pages of text, and questions."""

from collections.abc import Sequence
from dataclasses import replace

from .elements import Box, Element, Scene, Text


class Hint(Text):
    """The text of a screen that names its keys."""


def hint(text: str) -> Hint:
    """The line at the foot of a screen that names its keys."""
    return Hint(text, y=-0.445, height=0.08, size=0.026, colour="faint")


def with_hint_lit(scene: Scene) -> Scene:
    """Highlight the scene's hint, for someone who has pressed a key that does nothing."""
    lit = [
        replace(one, size=1.15 * one.size, colour="accent") if isinstance(one, Hint) and one.text else one
        for one in scene.elements
    ]
    return replace(scene, elements=tuple(lit))


def page(text: str, footer: str = "", picture: Sequence[Element] = (), kind: str = "page") -> Scene:
    """A page of text. Any picture has the space from y = -0.39 to 0.04 to itself."""
    y, height = (0.255, 0.39) if picture else (0.015, 0.79)
    align = "left" if len(text) > 200 or picture else "center"
    return Scene(kind, (Text(text, y=y, width=1.16, height=height, size=0.032, align=align), *picture, hint(footer)))


def stop(text: str, footer: str, picture: Sequence[Element], keys: Sequence[str]) -> Scene:
    """A page that is turned with an unusual key, so its hint is larger."""
    *body, _ = page(text, "", picture).elements
    return Scene("stop", (*body, replace(hint(footer), size=0.04, colour="ink")), {"keys": list(keys)})


def options(question: str, answers: Sequence[str], chosen: int | None, footer: str) -> Scene:
    """A question above a list of answers. `chosen` counts from 0."""
    step = min(0.1, 0.56 / len(answers))
    elements: list[Element] = [Text(question, y=0.32, height=0.24, size=0.038), hint(footer)]
    for index, answer in enumerate(answers):
        y = 0.13 - step * index
        colour = "accent" if index == chosen else "ink"
        elements += [
            Text("●" if index == chosen else "○", x=-0.53, y=y, width=0.06, height=step * 0.9, colour=colour),
            Text(answer, x=0.05, y=y, width=1.06, height=step * 0.9, size=0.031, colour=colour, align="left"),
        ]
    return Scene("options", tuple(elements), {"chosen": chosen, "answers": list(answers)})


def heading(text: str) -> Text:
    """The line at the top of a screen that says where one is. Above y = 0.45, a MacBook's notch would cover it."""
    return Text(text, y=0.43, height=0.04, size=0.026, colour="faint")


def with_heading(scene: Scene, text: str) -> Scene:
    return replace(scene, elements=(*scene.elements, heading(text)))


def with_problem(scene: Scene, text: str, y: float) -> Scene:
    """Add to the scene the reason why an entry is not accepted."""
    problem = Text(text, y=y, height=0.05, size=0.028, colour="accent")
    return Scene(scene.kind, (*scene.elements, problem), {**scene.facts, "problem": text})


def rating(question: str, item: str, labels: Sequence[str], chosen: float | None, footer: str, counter: str) -> Scene:
    """A row of numbered boxes, each over its label. `chosen` counts from 1."""
    pitch = min(0.245, 1.25 / len(labels))
    side = min(0.1, 0.8 * pitch)
    label_width = max(pitch - 0.015, 0 if any(labels[1:-1]) else 0.19)  # where only the ends have labels, there is room
    elements: list[Element] = [
        Text(question, y=0.34, height=0.135),
        Text(item, y=0.16, height=0.22, size=0.065 if len(item) < 30 else 0.045),
        hint(footer),
        heading(counter),
    ]
    for index, label in enumerate(labels):
        x = (index - (len(labels) - 1) / 2) * pitch
        here = index + 1 == chosen
        ink = "background" if here else "ink"
        elements += [
            Box(x=x, y=-0.06, width=side, height=side, colour="accent" if here else "faint"),
            Box(x=x, y=-0.06, width=side - 0.008, height=side - 0.008, colour="accent" if here else "background"),
            Text(str(index + 1), x=x, y=-0.06, width=0.8 * side, height=0.8 * side, size=0.045, colour=ink),
            Text(label, x=x, y=-0.2, width=label_width, height=0.15, size=0.026),
        ]
    return Scene("rating", tuple(elements), {"chosen": chosen, "item": item})


def skip_option(scene: Scene, text: str, chosen: bool) -> Scene:
    """Add the option not to answer below a rating."""
    option = Text(
        f"{'●' if chosen else '○'} {text}", y=-0.34, height=0.07, size=0.028, colour="accent" if chosen else "faint"
    )
    return Scene(scene.kind, (*scene.elements, option), scene.facts)
