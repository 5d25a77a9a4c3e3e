"""Making sure that a person has understood: the instructions with their questions, and the debriefing with its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ...analysis.store.records import Attempt
from ...stimuli.basics import generator
from .run import Run
from .script import DebriefingTexts
from .stage import Page, Stage

MOST_ATTEMPTS = 3
_WORDS_A_SECOND = 6  # a fast reader's
Pages = Sequence[str | Page]


def instruct(run: Run, instructions: Pages, deadline_s: float, checks: Mapping[str, Pages]) -> None:
    """Show the instructions: at the start with their comprehension questions, and on request after a resume.

    `checks` has each question, with the pages that answer it.
    """
    stage = run.stage
    words = run.words
    done = len(run.recording.trials)
    if done >= run.record.planned_trials:
        return
    if done and stage.option(words("common.welcome_back"), words.each("common.welcome_back_options")):
        return
    length = run.optional("common.length", minutes=_rounded_minutes(run.study.minutes(run.record.task)))
    if length and not done and not stage.demo:
        instructions = [*instructions, length]
    if deadline_s:
        limit = f"{deadline_s:g}".replace(".", words("common.decimal_mark"))
        instructions = [*instructions, words("common.deadline", deadline=limit)]
    stage.read(*instructions)
    if not done:
        check(run, checks, intro=True)


def _rounded_minutes(minutes: float) -> int:
    return math.ceil(minutes) if minutes < 10 else 5 * round(minutes / 5)


def check(run: Run, checks: Mapping[str, Pages], intro: bool = False, label: str = "") -> None:
    """Ask each question that has not been passed. `label` tells it from the same one asked earlier in the run."""
    if not run.study.comprehension:
        return

    def keep(attempt: Attempt) -> None:
        run.record.attempts.append(attempt.model_copy(update={"check": attempt.check + label}))
        run.save()

    passed = {attempt.check for attempt in run.record.attempts if attempt.passed}
    left = [name for name in checks if name + label not in passed]
    if left and intro:
        run.stage.read(run.words("common.check_intro"))
    for name in left:
        explain = partial(run.stage.read, *checks[name])
        _ask_until_right(run.stage, name, explain, run.record.seed, keep, run.pilot_hint)


def debrief(stage: Stage, texts: DebriefingTexts, seed: int, keep: Callable[[Attempt], None] = lambda _: None) -> bool:
    """Show the debriefing, and return whether its question was answered rightly. If not, it is still owed."""

    def show() -> None:
        stage.read(*stage.words.each(texts.pages), words_a_second=_WORDS_A_SECOND)

    show()
    return _ask_until_right(stage, texts.question, show, seed, keep)


def _ask_until_right(
    stage: Stage, name: str, explain: Callable[[], None], seed: int, keep: Callable[[Attempt], None], hint: str = ""
) -> bool:
    """Ask a question, explaining again after a wrong answer. If every attempt fails, fetch the experimenter."""
    question, *options = stage.words.each(name)
    for attempt in range(MOST_ATTEMPTS):
        if attempt:
            stage.read(stage.words("common.not_quite"))
            explain()
        order = generator(seed, name, attempt).permutation(len(options)).tolist()
        chosen = order[stage.option(question, [options[index] for index in order], right=order.index(0))]
        keep(Attempt(check=name, passed=chosen == 0, detail=options[chosen]))
        if chosen == 0:
            return True
    note = stage.words("experimenter.failed_question", question=question, answer=options[0])
    stage.fetch_experimenter(stage.words("common.ask_for_help"), "help", hint, note)
    return False
