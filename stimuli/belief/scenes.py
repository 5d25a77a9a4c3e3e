"""The belief task's screens. The earlier numbers of a trial stay in view, as in the paper's Figure 1."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..questions import TrialQuestion
from ..scenes.elements import Box, Element, Scene, Text
from ..scenes.pages import heading, hint
from ..study import Study
from ..wording import Wording
from .schedule import BeliefTrial
from .steps import RATINGS, STEPS

CODES = {name: step.code for name, step in STEPS.items()} | {"wait": 15}
Numbers = Mapping[str, float | None]


def in_condition(words: Wording, study: Study, condition: str) -> Wording:
    """Add each step's text in this condition to the wording, as "step.NAME".

    A second estimate without a text of its own in the condition gets that of the first.
    """
    design = study.belief
    own = design.wording_of(condition)
    texts = {name: question.text for name, question in study.questions_in("belief").items()}
    for name in (name for name in design.steps if name not in texts):
        usual = "belief_designs.ebr2" if name == "ebr2" else f"belief.{name}"
        if name in STEPS and design.is_reversed(condition):
            usual = f"belief_designs.{name}_reversed"
        texts[name] = words.written(usual)[0]
    texts |= {name: str(own[step.repeats]) for name, step in STEPS.items() if step.repeats in own}
    texts |= {name: text for name, text in own.items() if isinstance(text, str)}
    return replace(words, entries={**words.entries, **{f"step.{name}": text for name, text in texts.items()}})


def rating_labels(words: Wording, study: Study, name: str) -> list[str]:
    """The label of each box of one of our ratings, or of a study's own question."""
    if name not in RATINGS:
        return study.questions[name].labels
    return TrialQuestion(text=name, ends=tuple(words.each(f"belief.{name}")[1:])).labels


def trial_scene(
    words: Wording, trial: BeliefTrial, numbers: Numbers, step: str, footer: str = "", typed: str = "", title: str = ""
) -> Scene:
    """A trial's screen. The number of `step`, if it has one, is highlighted, and replaced by anything `typed`.

    `words` must come from `in_condition`.
    """
    shown = {name: f"{number:g}" if number is not None else "__" for name, number in numbers.items()}
    if typed:
        shown[step] = typed
    elements: list[Element] = [Text(trial.event, y=0.33, height=0.16, size=0.055), heading(title)]
    elements += _rows(words, shown, step, top=0.17, pitch=0.15 if len(shown) < 5 else 0.112)
    facts = {"session": trial.session, "trial": trial.number, "event": trial.event, **numbers}
    return Scene(step, (*elements, hint(footer)), facts)


def example(words: Wording, steps: Sequence[str]) -> list[Element]:
    """A trial with these steps at the last estimate before the rate, for the instructions."""
    numbers = {step: 40 for step in steps if step in ("ebr", "e1")}
    return [
        Box(y=-0.175, width=1.26, height=0.42, colour="faint"),
        Box(y=-0.175, width=1.254, height=0.414, colour="background"),
        Text(words("belief.example_event"), y=-0.035, size=0.042),
        *_rows(words, numbers, list(numbers)[-1], top=-0.16, pitch=0.135),
    ]


def _rows(words: Wording, numbers: Mapping[str, object], step: str, top: float, pitch: float) -> list[Element]:
    elements: list[Element] = []
    for row, name in enumerate(numbers):
        y = top - row * pitch
        height = pitch * 0.9
        label_colour = "ink" if name == step else "faint"
        number_colour = "accent" if name == step else "faint"
        if name == "br":
            number_colour = "ink"
        label = words(f"step.{name}")
        number = words("belief.percent", number=numbers[name])
        elements += [
            Text(label, x=-0.14, y=y, width=0.88, height=height, size=0.032, colour=label_colour, align="left"),
            Text(number, x=0.46, y=y, width=0.24, height=height, size=0.068, colour=number_colour, align="right"),
        ]
    return elements
