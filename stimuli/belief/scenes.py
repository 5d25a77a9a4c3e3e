"""The belief task's screens. The earlier numbers of a trial stay in view, as in the paper's Figure 1."""

from collections.abc import Mapping

from ..scenes.elements import Box, Element, Scene, Text
from ..scenes.pages import heading, hint
from ..wording import Wording
from .schedule import BeliefTrial

CODES = {"ebr": 10, "e1": 11, "br": 12, "e2": 13, "recalled": 14, "wait": 15}
_STEPS = ("ebr", "e1", "br", "e2", "recalled")
Numbers = Mapping[str, float | None]


def trial_scene(
    words: Wording, trial: BeliefTrial, numbers: Numbers, step: str, footer: str = "", typed: str = "", title: str = ""
) -> Scene:
    """`step` names the highlighted number; with any other name, none is. What is `typed` stands in its place."""
    shown = {name: f"{number:g}" if number is not None else "__" for name, number in numbers.items()}
    if typed:
        shown[step] = typed
    elements: list[Element] = [Text(trial.event, y=0.36, height=0.17, size=0.055), heading(title)]
    elements += _rows(words, shown, step, top=0.17, pitch=0.15)
    facts = {"session": trial.session, "trial": trial.number, "event": trial.event, **numbers}
    return Scene(step, (*elements, hint(footer)), facts)


def example(words: Wording, numbers: Numbers) -> list[Element]:
    """A trial at the first estimate, for the instructions."""
    return [
        Box(y=-0.175, width=1.26, height=0.42, colour="faint"),
        Box(y=-0.175, width=1.254, height=0.414, colour="background"),
        Text(words("belief.example_event"), y=-0.035, size=0.042),
        *_rows(words, numbers, "e1", top=-0.16, pitch=0.135),
    ]


def _rows(words: Wording, numbers: Mapping[str, object], step: str, top: float, pitch: float) -> list[Element]:
    elements: list[Element] = []
    shown = [name for name in _STEPS if name in numbers]
    for row, name in enumerate(shown):
        y = top - row * pitch
        height = pitch * 0.9
        label_colour = "ink" if name == step else "faint"
        number_colour = "accent" if name == step else "faint"
        if name == "br":
            number_colour = "ink"
        label = words(f"belief.{name}")
        number = words("belief.percent", number=numbers[name])
        elements += [
            Text(label, x=-0.14, y=y, width=0.88, height=height, size=0.032, colour=label_colour, align="left"),
            Text(number, x=0.46, y=y, width=0.24, height=height, size=0.068, colour=number_colour, align="right"),
        ]
    return elements
