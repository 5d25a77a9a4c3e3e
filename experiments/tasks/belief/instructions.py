"""What the belief task tells a person before its passes. For a study's own design, the pages list its steps."""

from collections.abc import Sequence

from ....analysis.belief.task import BELIEF
from ....stimuli.belief import scenes
from ....stimuli.belief.steps import PROTOCOLS, RATINGS
from ...sitting.run import Run
from ...sitting.understanding import instruct


def give_instructions(run: Run) -> None:
    """Explain the task and its keys, and ask the comprehension questions."""
    design = run.study.belief
    words = run.words
    steps = design.sessions["practice"]
    if design.wording or design.every_pass[0] not in (PROTOCOLS["paper"][0], PROTOCOLS["classic"][0]):
        pages = _pages_with_steps(run, "belief_designs.instructions", steps)
    elif "ebr" not in steps:
        pages = words.each("belief.instructions_classic")
    elif any(event.valence != "negative" for event in run.record.materials.events):
        pages = words.each("belief.instructions_mixed")
    else:
        pages = words.each("belief.instructions")

    keys = words("belief.keys")
    if design.typing and run.study.keys.can_type:
        keys = keys.replace("\n\n", f" {words('belief.typing')}\n\n", 1)
    example = scenes.example(scenes.in_condition(words, run.study, _conditions(run)[0]), steps)
    checks = {"belief.check_whose": pages[1:] or pages, "belief.check_when": pages[:1]}
    if all("e1" in design.wording_of(condition) for condition in _conditions(run)):
        del checks["belief.check_whose"]  # it quotes a question that this study never asks
    instruct(run, [*pages, (keys, example)], design.deadline_s, checks)


def introduction(run: Run, session: str) -> list[str]:
    """The pages before a session."""
    design = run.study.belief
    steps = design.sessions[session]
    is_usual = {
        "practice": True,
        "main": True,
        "second": steps == ("e2",) and not design.wording,
        "recall": steps == ("recalled",),
        "ratings": set(steps) <= set(RATINGS) and steps == design.every_pass[-1],
    }
    if is_usual.get(session):
        return [run.words(f"belief.{session}")]
    return _pages_with_steps(run, "belief_designs.next_pass", steps)


def _pages_with_steps(run: Run, name: str, steps: Sequence[str]) -> list[str]:
    """The text of this name with the steps' wording, and then a page for each condition that words them otherwise."""
    listings = []
    for condition in _conditions(run):
        words = scenes.in_condition(run.words, run.study, condition)
        lines = [f"{number}. {words(f'step.{step}')}{' …' * (step == 'br')}" for number, step in enumerate(steps, 1)]
        listings.append("\n\n".join(lines))
    first, *others = dict.fromkeys(listings)
    return [
        *run.words.each(name, steps=first),
        *(run.words("belief_designs.other_wording", steps=one) for one in others),
    ]


def _conditions(run: Run) -> list[str]:
    """The conditions in this run, or [""] if it has none."""
    in_run = sorted({trial.condition or run.record.condition for trial in BELIEF.schedule(run.record)})
    return list(run.study.belief.conditions) or in_run
