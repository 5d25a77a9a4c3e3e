"""The belief-updating task (Kuzmanovic & Rigoux 2017, Procedure), and its classic form (Sharot et al. 2011).

Each kind of trial returns whether every answer came in time. A missed one ends the trial.
"""

from collections.abc import Callable
from functools import partial

from ....analysis.belief.task import BELIEF
from ....stimuli.belief import scenes
from ...sitting.run import Run
from ...sitting.understanding import instruct
from .news import News, remember_earlier_rates
from .trial import Result, TrialScreen


def present(run: Run) -> None:
    """Instructions, the practice, the main trials, and then any further passes over the same events."""
    design = run.study.belief
    _instruct(run)
    remember_earlier_rates(run)
    for session, length in design.lengths.items():
        if length:
            _session(run, session)


def _session(run: Run, session: str) -> None:
    design = run.study.belief
    trials = [trial for trial in BELIEF.schedule(run.record) if trial.session == session]
    news = News(run, trials)
    intro = [run.words(f"belief.{session}")]
    for trial in run.remaining(trials, intro, design.break_every, scanned=session != "practice"):
        screen = TrialScreen(run, trial)
        if session == "second":
            in_time = _second_pass(screen)
        elif session == "recall":
            in_time = _recall(screen)
        elif session == "ratings":
            in_time = _ratings(screen)
        elif design.protocol == "classic":
            in_time = _first_pass(screen, news)
        else:
            in_time = _whole_trial(screen, news)
        news.count(trial, screen.row)
        run.finish(trial, screen.row | {"status": "ok" if in_time else "missed"}, in_time)


def _whole_trial(screen: TrialScreen, news: News) -> bool:
    """eBR, E1, BR, E2. eBR starts in the middle of the scale, and each later estimate at the one before."""
    numbers = screen.numbers
    in_time = _in_turn(
        lambda: screen.estimate("ebr", start=screen.middle, then_wait_s=screen.trial.first_wait_s),
        lambda: screen.estimate("e1", start=numbers["ebr"], then_wait_s=screen.trial.second_wait_s, can_go_back=True),
    )
    if not in_time:
        return False
    screen.show_rate(news.rate(screen.trial, ebr=numbers["ebr"], e1=numbers["e1"]))
    return screen.estimate("e2", start=numbers["e1"]) == "given"


def _first_pass(screen: TrialScreen, news: News) -> bool:
    """E1, BR. Without eBR, the rate is set against the person's own risk."""
    numbers = screen.numbers
    in_time = screen.estimate("e1", start=None, then_wait_s=screen.trial.second_wait_s) == "given"
    if in_time:
        screen.show_rate(news.rate(screen.trial, ebr=numbers["e1"], e1=numbers["e1"]))
    return in_time


def _second_pass(screen: TrialScreen) -> bool:
    """E2, with no number to start from."""
    return screen.estimate("e2", start=None) == "given"


def _recall(screen: TrialScreen) -> bool:
    """The rate that was shown, from memory."""
    return screen.estimate("recalled", start=None, ends=(1, 99)) == "given"


def _ratings(screen: TrialScreen) -> bool:
    """Each of the study's ratings of the event, with no deadline."""
    names = screen.design.ratings
    return _in_turn(*(partial(screen.rate, name, can_go_back=name != names[0]) for name in names))


def _in_turn(*steps: Callable[[], Result]) -> bool:
    """Take the steps in order, going back one when the person asks. False if an answer was missed."""
    place = 0
    while place < len(steps):
        result = steps[place]()
        if result == "missed":
            return False
        place += -1 if result == "back" else 1
    return True


def _instruct(run: Run) -> None:
    design = run.study.belief
    if design.protocol == "classic":
        pages = run.words.each("belief.instructions_classic")
    elif any(event.valence != "negative" for event in run.record.materials.events):
        pages = run.words.each("belief.instructions_mixed")
    else:
        pages = run.words.each("belief.instructions")

    keys = run.words("belief.keys")
    if design.typing and run.study.keys.can_type:
        keys = keys.replace("\n\n", f" {run.words('belief.typing')}\n\n", 1)
    example = {"e1": 40} if design.protocol == "classic" else {"ebr": 40, "e1": 40}
    checks = {"belief.check_whose": pages[-1:], "belief.check_when": pages[:1]}
    instruct(run, [*pages, (keys, scenes.example(run.words, example))], design.deadline_s, checks)
