"""The judgement-bias task (Iigaya et al. 2016, Procedure)."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import groupby
from typing import Any

from ...analysis.formats.records import Attempt, Payment, Row
from ...analysis.judgement.task import JUDGEMENT
from ...analysis.study.materials import wording
from ...analysis.task import SimulatedPeople, SimulationSetup
from ...stimuli.display import Display
from ...stimuli.judgement import gabor, payment, scenes
from ...stimuli.judgement.design import WITH_FEEDBACK, JudgementDesign
from ...stimuli.judgement.schedule import JudgementTrial, further_practice
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Pixels, Scene
from ...stimuli.study import Study
from ..sitting import questionnaires
from ..sitting.display_check import Checked
from ..sitting.flash import Flash, Flasher
from ..sitting.run import Answerer, Run, Script
from ..sitting.stage import Stage, Stop
from ..sitting.understanding import MOST_ATTEMPTS, check, instruct
from ..study.recording import Recording

_CLEAR_TILT, _FURTHER_PRACTICE = 0.75, 6
_FEWEST_PIXELS_A_CYCLE = 8


def present(run: Run) -> None:
    design, record = run.study.judgement, run.record
    if "practice" in record.stops_made or "practice" not in design.stop_after:
        _check_room(run)
    questionnaires.ask_at(run, "start")
    _instruct(run)
    for session in ("practice", "1", "2", "3"):
        parts = [
            trial
            for trial in JUDGEMENT.schedule(record)
            if trial.session in (session, "swap" if session == "3" else "")
        ]
        for _, trials in groupby(parts, key=lambda trial: trial.session):
            _block(run, list(trials))
        if parts and session in ("1", "3"):
            questionnaires.ask_at(run, f"after_{session}")
        if session in design.stop_after and session not in record.stops_made:
            _planned_stop(run, session)
            _check_room(run)


def stakes_then_flash(
    stage: Stage, design: JudgementDesign, display: Checked, stakes: Scene, look: tuple[float, float]
) -> Flash:
    """`look` is the tilt and the contrast.

    The Gabor is ready before the stakes appear, so that it follows the key at once.
    """
    flasher = Flasher(stage, display.refresh, design.flash_ms)
    scene = flasher.prepare("gabor", Pixels(gabor.pixels(design, display.display, *look)))
    return flasher.flash(scene, stage.press(stakes).time)


def _block(run: Run, trials: list[JudgementTrial]) -> None:
    """A session, half of session 3, or the practice between those halves."""
    design, first = run.study.judgement, trials[0]
    _use_sides_of(run, first)
    picture = scenes.sides(run.words, first.win_side(run.record.win_side))
    name = "after_swap" if first.swapped and first.session == "3" else f"session_{first.session}"
    intro = [run.words(f"judgement.{name}", count=design.lengths[first.session])]
    if design.low_contrast and not first.swapped and first.session == ("2" if design.session2_trials else "3"):
        intro.append(run.words("judgement.two_contrasts"))
    practice = first.session in ("practice", "swap")
    if first.session == "swap" and ("swap", 1) not in run.recording.trials:
        run.stage.read((intro[0], picture))
        check(run, {"judgement.check_side": [(intro.pop(), picture)]}, label=" after the swap")
    for trial in run.remaining(trials, intro, design.break_every, picture, scanned=not practice):
        _trial(run, trial)
    if practice and run.study.comprehension:
        _practise_until_right(run, trials)


def _trial(run: Run, trial: JudgementTrial) -> None:
    stage, design, rules, keys = run.stage, run.study.judgement, run.study.payment, run.study.keys
    assert run.display, "this task's display is checked before it starts"
    look = design.tilt_deg(trial.ambiguity, trial.win_side(run.record.win_side)), trial.contrast
    flash = stakes_then_flash(stage, design, run.display, scenes.stakes(run.words, design, rules, trial), look)
    stakes_onset = stage.onset

    choices, asking = {keys.rew: "REW", keys.safe: "SAFE"}, scenes.choice(run.words, trial)
    events = stage.watch(lambda _: asking, design.deadline_s or math.inf, since=flash.onset)
    press = next((event for event in events if event.down and event.key in choices), None)
    choice = choices[press.key] if press else None
    if choice:
        stage.announce(choice)

    row: Row = {
        **trial.columns(design, run.record.win_side, choice),
        "rt": round(press.time - flash.onset, 4) if press else None,
        "stakes_onset": run.onset(stakes_onset),
        "flash_onset": run.onset(flash.onset),
        "display": run.display.name,
    }
    run.finish(trial, row | flash.columns, in_time=choice is not None)
    if choice and trial.session in WITH_FEEDBACK:
        stage.hold(scenes.feedback(run.words, rules, trial, choice), design.feedback_s)


def _practise_until_right(run: Run, trials: list[JudgementTrial]) -> None:
    """A round is passed if every clear tilt in it is right. After the last round, the experimenter is fetched."""
    session, picture = trials[0].session, scenes.sides(run.words, trials[0].win_side(run.record.win_side))
    while True:
        rounds = [attempt for attempt in run.record.attempts if attempt.check == session]
        if rounds and (rounds[-1].passed or len(rounds) == MOST_ATTEMPTS):
            return
        clear = [
            trial
            for trial in (trials[-_FURTHER_PRACTICE:] if rounds else trials)
            if abs(trial.ambiguity) >= _CLEAR_TILT
        ]
        chosen = [run.recording.trials[session, trial.number].get("choice") for trial in clear]
        right = sum(
            choice == ("REW" if trial.leans_to_win else "SAFE") for trial, choice in zip(clear, chosen, strict=True)
        )
        run.record.attempts.append(
            Attempt(check=session, passed=right == len(clear), detail=f"{right} of {len(clear)}")
        )
        if right < len(clear) and len(rounds) + 1 == MOST_ATTEMPTS:
            run.save()
            run.fetch_experimenter("common.ask_for_help")
        elif right < len(clear):
            trials = further_practice(trials[-1], _FURTHER_PRACTICE, run.record.seed)
            run.add_to_schedule(trials)
            run.save()
            for trial in run.remaining(trials, [run.words("judgement.practice_again")], picture=picture, scanned=False):
                _trial(run, trial)


def _instruct(run: Run) -> None:
    """Someone who comes back after the swap is told the sides that hold now."""
    design, schedule = run.study.judgement, JUDGEMENT.schedule(run.record)
    coming = schedule[min(len(run.recording.trials), len(schedule) - 1)]
    _use_sides_of(run, coming)
    texts = scenes.instructions(run.words, design, run.study.payment, coming.win_side(run.record.win_side))
    checks = {"judgement.check_side": texts["sides"], "judgement.check_safe": texts["choices"]}
    checks["judgement.check_loss"] = [*texts["choices"], *texts["stakes"]]
    instruct(run, [page for some in texts.values() for page in some], design.deadline_s, checks)


def _use_sides_of(run: Run, trial: JudgementTrial) -> None:
    run.words = run.stage.words = wording(run.record.materials.texts, run.study, trial.win_side(run.record.win_side))


def _check_room(run: Run) -> None:
    """Asked once in each sitting of a real run, while the assistant is still in the room."""
    if run.record.pilot or run.sitting.confirmed or len(run.recording.trials) >= run.record.planned_trials:
        return
    assert run.display, "this task's display is checked before it starts"
    checks = run.words.each("experimenter.checks", distance=f"{run.display.display.distance_cm:g}")
    for number, question in enumerate(checks, 1):
        heading = run.words("experimenter.checklist", done=number, total=len(checks))
        run.stage.press(
            pages.page(f"{heading}\n\n{question}", run.words("experimenter.check_hint"), kind="check"), ["space"]
        )
    run.sitting.confirmed = checks
    run.save()


def _planned_stop(run: Run, session: str) -> None:
    """Saved as planned at once, so that it is no interruption even if the computer is simply switched off."""
    run.record.stops_made.append(session)
    run.sitting.ending = "planned stop"
    run.save()
    try:
        run.fetch_experimenter("common.fetch")
    except Stop as stop:
        raise Stop("planned stop" if stop.ending == "paused" else stop.ending) from None
    run.sitting.ending = None


def _settle(recording: Recording) -> None:
    record, study = recording.record, recording.record.settings
    outcomes = {place: int(trial.get("outcome") or 0) for place, trial in recording.trials.items()}
    found = payment.pay(study.payment, study.judgement, record.seed, outcomes)
    record.payment = Payment.model_validate(
        {"trials": [trial._asdict() for trial in found.trials], "total": found.total}
    )


def _payslip(run: Run) -> Scene | None:
    if not (paid := run.record.payment) or not paid.trials:
        return None
    trials = tuple(payment.PaidTrial(**trial.model_dump()) for trial in paid.trials)
    return scenes.paid(run.words, run.study.payment, payment.Payment(trials, paid.total))


def display_problem(study: Study, display: Display) -> str:
    design = study.judgement
    if (needed := gabor.diameter_px(design, display)) > (room := min(display.size_px)):
        return (
            f"The Gabor does not fit: from {display.distance_cm:g} cm it needs {needed} pixels, and the screen has "
            f"{room}. Use a larger screen, or calibrate for at most {int(display.distance_cm * (room - 2) / needed)} "
            "cm."
        )
    if display.px_per_deg / design.cycles_per_deg < _FEWEST_PIXELS_A_CYCLE:
        return (
            "The Gabor's stripes are too fine for this screen. Lower cycles_per_deg, or calibrate for a larger "
            "distance."
        )
    return ""


def _answerer(setup: SimulationSetup, person: SimulatedPeople) -> Answerer:
    from ...analysis.judgement.simulated import JudgementPopulation, simulate

    keys = setup.study.keys

    @cache
    def gambles(session: str) -> list[bool]:
        return list(simulate(setup, JudgementPopulation(), person, session)["choice"] == "REW")

    def answer(kind: str, facts: Mapping[str, Any]) -> list[str] | None:
        if kind != "choice":
            return [keys.confirm] if kind == "stakes" else None
        planned = gambles(facts["session"])
        gamble = planned[facts["trial"] - 1] if facts["trial"] <= len(planned) else facts["wins"]
        return [keys.rew if gamble else keys.safe]

    return answer


SCRIPT = Script(
    label="Stripes",
    present=present,
    codes=scenes.CODES,
    answerer=_answerer,
    debriefing=lambda _study: ("judgement.debriefing", "judgement.check_debriefing"),
    settle=_settle,
    payslip=_payslip,
    display_problem=display_problem,
    sensor_patch=lambda study: study.judgement.sensor_patch,
)
