"""The judgement-bias task (Iigaya et al. 2016, Procedure)."""

import math

from ...analysis.formats.records import Row
from ...stimuli.judgement_design import SESSIONS, WITH_FEEDBACK, JudgementTrial, schedule
from ...stimuli.keys import MENU
from ...stimuli.scenes import judgement as scenes
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Scene
from ..flash import Flash, Flasher
from ..stage import Stop
from . import questionnaires
from .run import Run


def present(run: Run, flasher: Flasher, display_name: str) -> None:
    design, words, record = run.study.judgement, run.words, run.record
    pictured = words, design, run.study.payment, record.win_side
    if "practice" in record.stops_made or "practice" not in design.stop_after:
        _check_room(run, flasher)
    questionnaires.mood(run, "start")
    run.instruct(scenes.instructions(*pictured), design.deadline_s)
    for session in SESSIONS:
        trials = schedule(design, session, run.study.seed, record.seed)
        intro = [words(f"judgement.session_{session}", count=len(trials))]
        if design.low_contrast and session == ("2" if design.session2_trials else "3"):
            intro.append(words("judgement.two_contrasts"))
        for trial in run.remaining(trials, intro, design.break_every, scenes.reminder(*pictured)):
            _trial(run, flasher, trial, display_name)
        if trials and session in ("1", "3"):
            questionnaires.mood(run, f"after_{session}")
        if session in design.stop_after and session not in record.stops_made:
            _planned_stop(run, session)
            _check_room(run, flasher)


def stakes_then_flash(flasher: Flasher, stakes: Scene, tilt_deg: float, contrast: float) -> Flash:
    """The Gabor is ready before the stakes appear, so that it follows the key at once."""
    gabor = flasher.prepare(tilt_deg, contrast)
    return flasher.flash(gabor, flasher.stage.press(stakes).time)


def _trial(run: Run, flasher: Flasher, trial: JudgementTrial, display_name: str) -> None:
    stage, design, rules, keys = run.stage, run.study.judgement, run.study.payment, run.study.keys
    tilt_deg = design.tilt_deg(trial.ambiguity, run.record.win_side)
    flash = stakes_then_flash(flasher, scenes.stakes(run.words, design, rules, trial), tilt_deg, trial.contrast)
    stakes_onset = stage.onset

    choices, asking = {keys.rew: "REW", keys.safe: "SAFE"}, scenes.choice(run.words, trial)
    events = stage.watch(lambda _: asking, design.deadline_s or math.inf, since=flash.onset)
    press = next((event for event in events if event.down and event.key in choices), None)
    choice = choices[press.key] if press else None

    row: Row = {
        **trial.columns(design, run.record.win_side, choice),
        "rt": round(press.time - flash.onset, 4) if press else None,
        "stakes_onset": run.onset(stakes_onset),
        "flash_onset": run.onset(flash.onset),
        "display": display_name,
    }
    run.finish(trial, row | flash.columns, in_time=choice is not None)
    if choice and trial.session in WITH_FEEDBACK:
        stage.hold(scenes.feedback(run.words, rules, trial, choice), design.feedback_s)


def _check_room(run: Run, flasher: Flasher) -> None:
    """Asked once in each sitting of a real run, while the assistant is still in the room."""
    if run.record.pilot or run.sitting.confirmed or len(run.recording.trials) >= run.record.planned_trials:
        return
    checks = run.words.each("experimenter.checks", distance=f"{flasher.display.distance_cm:g}")
    for number, check in enumerate(checks, 1):
        heading = run.words("experimenter.checklist", done=number, total=len(checks))
        run.stage.press(
            pages.page(f"{heading}\n\n{check}", run.words("experimenter.check_hint"), kind="check"), ["space"]
        )
    run.sitting.confirmed = checks
    run.save()


def _planned_stop(run: Run, session: str) -> None:
    """Saved as planned at once, so that it is no interruption even if the computer is simply switched off."""
    run.record.stops_made.append(session)
    run.sitting.ending = "planned stop"
    run.save()
    hint = run.words("common.pilot_hint") * run.record.pilot
    run.stage.wait_for_experimenter(pages.page(run.words("common.fetch"), hint, kind="fetch"), [MENU])
    try:
        run.stage.menu()
    except Stop as stop:
        raise Stop("planned stop" if stop.ending == "paused" else stop.ending) from None
    run.sitting.ending = None
