"""The judgement task's screens."""

from ..basics import Side
from ..judgement_design import JudgementDesign, JudgementTrial
from ..payment import Payment, PaymentRules
from ..wording import Wording
from .elements import Box, Element, Example, Scene, Text
from .pages import hint, page

_EXAGGERATED_DEG = 12


def stakes(words: Wording, design: JudgementDesign, rules: PaymentRules, trial: JudgementTrial) -> Scene:
    bars = _bars(words, rules, trial.win, trial.loss, 0.3 / design.largest_stake, y=0)
    return Scene("stakes", (*bars, hint(words("judgement.start_hint"))), _facts(trial))


def choice(words: Wording, trial: JudgementTrial) -> Scene:
    """After the flash. The centre stays empty, so that nothing masks the Gabor."""
    return Scene("choice", (hint(words("judgement.choice_hint")),), _facts(trial))


def feedback(words: Wording, rules: PaymentRules, trial: JudgementTrial, chosen: str) -> Scene:
    side, outcome = "win" if trial.leans_to_win else "loss", trial.outcome(chosen)
    colour = "win" if outcome > 0 else "loss" if outcome < 0 else "ink"
    explanation = words(f"judgement.{chosen.lower()}_on_{side}", amount=rules.stake(abs(outcome)))
    amount = Text(rules.signed_stake(outcome), y=0.1, height=0.14, size=0.08, colour=colour)
    return Scene("feedback", (amount, Text(explanation, y=-0.08, height=0.2)), _facts(trial))


def instructions(
    words: Wording, design: JudgementDesign, rules: PaymentRules, win_side: Side
) -> list[tuple[str, list[Element]]]:
    """Pages of text, each with its picture."""
    sides: list[Element] = []
    outcomes: list[Element] = [Box(0, -0.085, 1.16, 0.002, "faint"), Box(0, -0.225, 1.16, 0.002, "faint")]
    for column, side in ((-1, "left"), (1, "right")):
        colour = "win" if side == win_side else "loss"
        label = words(f"judgement.{colour}_example")
        sides += [
            Example(0.3 * column, -0.125, 0.33, _EXAGGERATED_DEG * column),
            Text(label, 0.3 * column, -0.34, 0.56, 0.09, 0.032, colour),
        ]
        outcomes.append(Text(label, 0.17 + 0.21 * column, -0.025, 0.4, 0.1, 0.028))
        outcomes.append(Text(words(f"judgement.table_{colour}"), 0.17 + 0.21 * column, -0.155, 0.4, 0.12, 0.03, colour))
        outcomes.append(Text(words("judgement.table_safe"), 0.17 + 0.21 * column, -0.295, 0.4, 0.12, 0.03))
    for y, key in ((-0.155, "rew"), (-0.295, "safe")):
        outcomes.append(Text(words(f"judgement.{key}_label"), -0.42, y, 0.32, 0.12, 0.032, align="left"))
    win, loss = round(0.4 * design.largest_stake), round(0.75 * design.largest_stake)
    pictures = {
        "welcome": [Example(0, -0.175, 0.42, 0)],
        "sides": sides,
        "choices": outcomes,
        "stakes": _bars(words, rules, win, loss, 0.2 / design.largest_stake, y=-0.14),
        "pay": [],
        "summary": sides,
    }
    return [(text, picture) for name, picture in pictures.items() for text in words.each(f"judgement.{name}")]


def reminder(words: Wording, design: JudgementDesign, rules: PaymentRules, win_side: Side) -> list[Element]:
    """The picture of the two sides, shown again before each session."""
    return instructions(words, design, rules, win_side)[-1][1]


def paid(words: Wording, rules: PaymentRules, payment: Payment) -> Scene:
    rows = max((len(payment.trials) + 1) // 2, 1)
    pitch = min(0.06, 0.4 / rows)
    lines: list[Element] = []
    for index, trial in enumerate(payment.trials):
        x, y = -0.31 + 0.62 * (index // rows), -pitch * (index % rows)
        label = words("judgement.paid_trial", session=trial.session, trial=trial.trial)
        lines += [
            Text(label, x - 0.09, y, 0.36, pitch * 0.95, 0.028, align="left"),
            Text(rules.signed_stake(trial.outcome), x + 0.17, y, 0.14, pitch * 0.95, 0.028, align="right"),
        ]
    drawn = rules.signed_stake(sum(trial.outcome for trial in payment.trials))
    text = words("judgement.paid", sum=drawn, total=rules.money(payment.total, words("common.decimal_mark")))
    return page(text, words("common.go_on"), lines)


def _bars(words: Wording, rules: PaymentRules, win: int, loss: int, scale: float, y: float) -> list[Element]:
    elements: list[Element] = []
    for amount, sign in ((win, 1), (loss, -1)):
        colour = "win" if sign > 0 else "loss"
        length = amount * scale
        if amount:
            elements.append(Box(0, y + sign * length / 2, 0.1, length, colour))
        label = words(f"judgement.{colour}_bar", amount=rules.stake(amount))
        elements.append(Text(label, 0, y + sign * (length + 0.045), 0.8, 0.07, 0.042, colour))
    return [*elements, Box(0, y, 0.26, 0.004)]


def _facts(trial: JudgementTrial) -> dict[str, object]:
    return {"session": trial.session, "trial": trial.number}
