"""The judgement task's screens."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..basics import Side
from ..payment import Payment
from ..scenes.elements import Box, Canvas, Colour, Element, Scene, Sprite, Text
from ..scenes.pages import Hint, heading, hint, page
from ..wording import Wording
from .design import JudgementDesign
from .gabor import luminance
from .payment import PaymentRules
from .schedule import JudgementTrial

CODES = {"stakes": 20, "gabor": 21, "choice": 22, "feedback": 23, "REW": 24, "SAFE": 25}
_EXAGGERATED_DEG = 12


@dataclass(frozen=True)
class Example:
    """A small Gabor for the instructions, faded into whatever background it stands on."""

    x: float
    y: float
    size: float
    tilt_deg: float

    def sprite(self, canvas: Canvas) -> Sprite:
        axis = np.linspace(-3.5, 3.5, round(self.size * canvas.unit_px))
        grey = canvas.theme.background[0]
        light = luminance(axis, -axis, self.tilt_deg, 1, 1, 1)
        greys = np.minimum(grey * (2 * light) ** (1 / 2.2), 255).round().astype(np.uint8)
        return canvas.place(Image.fromarray(greys).convert("RGB"), self.x, self.y)


def stakes(
    words: Wording,
    design: JudgementDesign,
    rules: PaymentRules,
    trial: JudgementTrial,
    title: str = "",
    footer: str = "",
) -> Scene:
    """The bars for the possible win and loss, which stand until the person starts the flash."""
    bars = _bars(words, rules, trial.win, trial.loss, scale=0.3 / design.largest_stake, y=0)
    return Scene("stakes", (*bars, hint(footer or words("judgement.start_hint")), heading(title)), _facts(trial))


def choice(words: Wording, trial: JudgementTrial) -> Scene:
    """The screen that waits for the choice after the flash. Its centre is empty, so that nothing masks the Gabor."""
    keys = Hint(words("judgement.choice_hint"), y=-0.4, height=0.14, size=0.04)
    return Scene("choice", (keys,), _facts(trial) | {"wins": trial.leans_to_win})


def feedback(words: Wording, rules: PaymentRules, trial: JudgementTrial, chosen: str) -> Scene:
    """The screen that shows what the choice won or lost, and which way the Gabor leaned."""
    side = "win" if trial.leans_to_win else "loss"
    outcome = trial.outcome(chosen)
    colour: Colour = side if outcome else "ink"
    explanation = words(f"judgement.{chosen.lower()}_on_{side}", amount=rules.stake(abs(outcome)))
    amount = Text(rules.signed_stake(outcome), y=0.1, height=0.14, size=0.08, colour=colour)
    return Scene("feedback", (amount, Text(explanation, y=-0.08, height=0.2)), _facts(trial))


def sides(words: Wording, win_side: Side) -> list[Element]:
    """The picture of the two leans, shown in the instructions and again before each session."""
    elements: list[Element] = []
    for column, side in ((-1, "left"), (1, "right")):
        colour = "win" if side == win_side else "loss"
        label = words(f"judgement.{colour}_example")
        elements += [
            Example(x=0.3 * column, y=-0.125, size=0.33, tilt_deg=_EXAGGERATED_DEG * column),
            Text(label, x=0.3 * column, y=-0.34, width=0.56, height=0.09, size=0.032, colour=colour),
        ]
    return elements


def instructions(
    words: Wording, design: JudgementDesign, rules: PaymentRules, win_side: Side
) -> dict[str, list[tuple[str, list[Element]]]]:
    """Pages of text, each with its picture, by the name of the text."""
    win = round(0.4 * design.largest_stake)
    loss = round(0.75 * design.largest_stake)
    pictures: dict[str, list[Element]] = {
        "welcome": [Example(x=0, y=-0.175, size=0.42, tilt_deg=0)],
        "sides": sides(words, win_side),
        "choices": _outcomes(words, win_side),
        "stakes": _bars(words, rules, win, loss, scale=0.2 / design.largest_stake, y=-0.14),
        "pay": [],
        "summary": sides(words, win_side),
    }
    return {name: [(text, picture) for text in words.each(f"judgement.{name}")] for name, picture in pictures.items()}


def paid(words: Wording, rules: PaymentRules, payment: Payment) -> Scene:
    """The screen that lists the trials drawn for payment, and the total."""
    rows = max((len(payment.trials) + 1) // 2, 1)
    pitch = min(0.06, 0.4 / rows)
    lines: list[Element] = []
    for index, trial in enumerate(payment.trials):
        x = -0.31 + 0.62 * (index // rows)
        y = -pitch * (index % rows)
        label = words("judgement.paid_trial", session=trial.session, trial=trial.trial)
        amount = rules.signed_stake(trial.outcome)
        lines += [
            Text(label, x=x - 0.09, y=y, width=0.36, height=pitch * 0.95, size=0.028, align="left"),
            Text(amount, x=x + 0.17, y=y, width=0.14, height=pitch * 0.95, size=0.028, align="right"),
        ]
    drawn = rules.signed_stake(sum(trial.outcome for trial in payment.trials))
    text = words("judgement.paid", sum=drawn, total=rules.money(payment.total, words("common.decimal_mark")))
    return page(text, words("common.go_on"), lines)


def _outcomes(words: Wording, win_side: Side) -> list[Element]:
    """The table of what each choice gives on each side."""
    table: list[Element] = [Box(y=y, width=1.16, height=0.002, colour="faint") for y in (-0.085, -0.225)]
    for x, side in ((-0.04, "left"), (0.38, "right")):
        colour = "win" if side == win_side else "loss"
        table += [
            Text(words(f"judgement.{colour}_example"), x=x, y=-0.025, width=0.4, size=0.028),
            Text(words(f"judgement.table_{colour}"), x=x, y=-0.155, width=0.4, height=0.12, size=0.03, colour=colour),
            Text(words("judgement.table_safe"), x=x, y=-0.295, width=0.4, height=0.12, size=0.03),
        ]
    for y, key in ((-0.155, "rew"), (-0.295, "safe")):
        label = words(f"judgement.{key}_label")
        table.append(Text(label, x=-0.42, y=y, width=0.32, height=0.12, size=0.032, align="left"))
    return table


def _bars(words: Wording, rules: PaymentRules, win: int, loss: int, scale: float, y: float) -> list[Element]:
    elements: list[Element] = []
    for amount, sign in ((win, 1), (loss, -1)):
        colour = "win" if sign > 0 else "loss"
        length = amount * scale
        if amount:
            elements.append(Box(y=y + sign * length / 2, width=0.1, height=length, colour=colour))
        label = words(f"judgement.{colour}_bar", amount=rules.stake(amount))
        elements.append(Text(label, y=y + sign * (length + 0.045), width=0.8, height=0.07, size=0.042, colour=colour))
    return [*elements, Box(y=y, width=0.26, height=0.004)]


def _facts(trial: JudgementTrial) -> dict[str, object]:
    return {"session": trial.session, "trial": trial.number}
