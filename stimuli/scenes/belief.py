"""The belief task's screens. The earlier numbers of a trial stay in view, as in the paper's Figure 1."""

from collections.abc import Mapping

from ..belief_design import BeliefTrial
from ..wording import Wording
from .elements import Box, Element, Scene, Text
from .pages import hint

STEPS = ("ebr", "e1", "br", "e2")


def trial_scene(words: Wording, trial: BeliefTrial, numbers: Mapping[str, int], step: str) -> Scene:
    """`step` names the highlighted number; with any other name, none is highlighted."""
    asking = step in STEPS and step != "br"
    elements: list[Element] = [Text(trial.event.text, y=0.36, height=0.17, size=0.055)]
    elements += _rows(words, numbers, step, top=0.17, pitch=0.15)
    elements.append(hint(words("belief.hint") if asking else ""))
    return Scene(step, tuple(elements), {"session": trial.session, "trial": trial.number, **numbers})


def example(words: Wording) -> list[Element]:
    """A trial at its second step, for the instructions."""
    return [
        Box(0, -0.175, 1.26, 0.42, "faint"),
        Box(0, -0.175, 1.254, 0.414, "background"),
        Text(words("belief.example_event"), y=-0.035, size=0.042),
        *_rows(words, {"ebr": 40, "e1": 40}, "e1", top=-0.16, pitch=0.135),
    ]


def _rows(words: Wording, numbers: Mapping[str, int], step: str, top: float, pitch: float) -> list[Element]:
    elements: list[Element] = []
    for row, name in enumerate(name for name in STEPS if name in numbers):
        y, now = top - row * pitch, name == step
        colour = "ink" if name == "br" else "accent" if now else "faint"
        elements += [
            Text(words(f"belief.{name}"), -0.14, y, 0.88, pitch * 0.9, 0.032, "ink" if now else "faint", "left"),
            Text(words("belief.percent", number=numbers[name]), 0.46, y, 0.24, pitch * 0.9, 0.068, colour, "right"),
        ]
    return elements
