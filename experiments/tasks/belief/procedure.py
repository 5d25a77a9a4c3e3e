"""The belief-updating task (Kuzmanovic & Rigoux 2017, Procedure), with the steps that the study has chosen.

In the paper there is one pass over the events, and its steps are eBR, E1, BR and E2. stimuli/belief/steps.py has them.
"""

from collections.abc import Sequence

from ....analysis.belief.task import BELIEF
from ....stimuli.belief.steps import STEPS
from ...sitting.run import Run
from .instructions import give_instructions, introduction
from .news import News, remember_earlier_rates
from .trial import TrialScreen


def present(run: Run) -> None:
    """Instructions, the practice, the main trials, and then any further passes over the same events."""
    design = run.study.belief
    give_instructions(run)
    remember_earlier_rates(run)
    for session, steps in design.sessions.items():
        trials = [trial for trial in BELIEF.schedule(run.record) if trial.session == session]
        if not trials:
            continue
        news = News(run, trials)
        intro = introduction(run, session)
        scanned = session != "practice"
        for trial in run.remaining(trials, intro, _trial_keys(run, steps), design.break_every, scanned=scanned):
            screen = TrialScreen(run, trial, steps)
            in_time = _trial(screen, steps, news)
            news.count(trial, screen.row)
            run.finish(trial, screen.row | {"status": "ok" if in_time else "missed"})
            if not in_time:
                run.too_slow()


def _trial_keys(run: Run, steps: Sequence[str]) -> list[str]:
    """The keys that answer these steps: up and down for estimates, left and right for ratings."""
    keys = run.study.keys
    return [key for step in steps for key in ((keys.up, keys.down) if step in STEPS else (keys.left, keys.right))]


def _trial(screen: TrialScreen, steps: Sequence[str], news: News) -> bool:
    """Take the steps in order, with a jittered wait between each two. False if an answer was missed, which ends it.

    The person can go back to the answer before, but never to one that they gave before they saw the rate.
    """
    place = 0
    while place < len(steps):
        step = steps[place]
        if step == "br":
            screen.show_rate(news.rate(screen.trial, screen.row))
        else:
            result = screen.ask(step, can_go_back=place > 0 and steps[place - 1] != "br")
            if result == "missed":
                return False
            if result == "back":
                place -= 1
                continue
        is_last = place == len(steps) - 1
        if is_last or screen.wait(screen.trial.waits_s[place], can_go_back=step != "br"):
            place += 1
    return True
