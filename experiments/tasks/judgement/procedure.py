"""The judgement-bias task (Iigaya et al. 2016, Procedure)."""

import math
from itertools import groupby

from ....analysis.judgement.task import JUDGEMENT
from ....analysis.store.records import Attempt, Row
from ....stimuli.judgement import gabor, scenes
from ....stimuli.judgement.design import PRACTICE_SESSIONS, TEST_SESSIONS, JudgementDesign
from ....stimuli.judgement.schedule import JudgementTrial, further_practice
from ....stimuli.scenes.elements import Element, Pixels, Scene
from ...sitting import questionnaires
from ...sitting.display_check import Checked
from ...sitting.flash import Flash, Flasher
from ...sitting.run import Run
from ...sitting.scale import rate
from ...sitting.stage import Stage
from ...sitting.understanding import MOST_ATTEMPTS, check, instruct
from .room import check_room, planned_stop

_CLEAR_TILT = 0.75
_FURTHER_PRACTICE = 6


def present(run: Run) -> None:
    """Mood, instructions, the practice and sessions 1, 2 and 3, with mood again after sessions 1 and 3."""
    design = run.study.judgement
    changes_room = "practice" in design.stop_after and "practice" not in run.record.stops_made
    if not changes_room:
        check_room(run)
    questionnaires.ask_at(run, "start")
    _instruct(run)
    for session in ("practice", "1", "2", "3"):
        blocks = _blocks(run, session)
        for trials in blocks:
            _block(run, trials)
        if blocks and session in TEST_SESSIONS:
            questionnaires.ask_at(run, f"after_{session}")
        if session in design.stop_after and session not in run.record.stops_made:
            planned_stop(run, session)
            check_room(run)


def _blocks(run: Run, session: str) -> list[list[JudgementTrial]]:
    """A session's blocks: one, except that swap_sides splits session 3 into halves with a practice between them."""
    parts = ("3", "swap") if session == "3" else (session,)
    trials = [trial for trial in JUDGEMENT.schedule(run.record) if trial.session in parts]
    return [list(block) for _, block in groupby(trials, key=lambda trial: trial.session)]


def _block(run: Run, trials: list[JudgementTrial]) -> None:
    design = run.study.judgement
    first = trials[0]
    picture = _use_sides_of(run, first)
    intro = _introduction(run, first)
    if first.session == "swap" and ("swap", 1) not in run.recording.trials:
        page = intro.pop(), picture
        run.stage.read(page)
        check(run, {"judgement.check_side": [page]}, label=" after the swap")
    practice = first.session in ("practice", "swap")
    for trial in run.remaining(trials, intro, _trial_keys(run), design.break_every, picture, scanned=not practice):
        _trial(run, trial)
    if practice and run.study.comprehension:
        _practise_until_right(run, trials, picture)


def _trial(run: Run, trial: JudgementTrial) -> None:
    """The stakes stand until Enter. Then the Gabor flashes, the person chooses, and some sessions give feedback."""
    design = run.study.judgement
    assert run.display, "this task's display is checked before it starts"
    title = run.optional("common.practice") if trial.session in PRACTICE_SESSIONS else ""
    stakes = scenes.stakes(run.words, design, run.study.payment, trial, title)
    tilt_deg = design.tilt_deg(trial.ambiguity, trial.win_side(run.record.win_side))
    frames = _frames_so_far(run) or run.display.frames(design.flash_ms)
    flash = stakes_then_flash(run.stage, design, run.display, stakes, tilt_deg, trial.contrast, frames)
    stakes_onset = run.stage.onset
    choice, rt = _choice(run, trial, flash.onset)

    row: Row = {
        **trial.columns(design, run.record.win_side, choice),
        **flash.columns,
        "rt": rt,
        "stakes_onset": run.onset(stakes_onset),
        "flash_onset": run.onset(flash.onset),
        "display": run.display.name,
    }
    if design.has_feedback(trial.session) or not choice:
        run.save_open_trial(trial, row)
        _feedback(run, trial, choice, row)
    for name, every in design.ask.items():
        if trial.number % every == 0:
            run.save_open_trial(trial, row)
            row |= _question(run, trial, name)
    run.finish(trial, row)


def _trial_keys(run: Run) -> list[str]:
    keys = run.study.keys
    return [keys.rew, keys.safe, *([keys.left, keys.right] if run.study.judgement.ask else [])]


def _frames_so_far(run: Run) -> int:
    """The frame count of the run's first flash at the present refresh rate, which later flashes keep; or 0."""
    for row in run.recording.trials.values():
        if run.display and (hz := row.get("refresh_hz")) and run.display.refresh.is_at(float(hz)):
            return int(row["frames_planned"] or 0)
    return 0


def _feedback(run: Run, trial: JudgementTrial, choice: str | None, row: Row) -> None:
    """Show the outcome, or say that the choice came too late."""
    design = run.study.judgement
    if not choice:
        run.too_slow()
        return
    run.stage.hold(scenes.feedback(run.words, run.study.payment, trial, choice), design.feedback_s)
    if design.tests_with_feedback:
        row["feedback_onset"] = run.onset(run.stage.onset)


def _question(run: Run, trial: JudgementTrial, name: str) -> Row:
    """Ask one of the study's own questions, without a deadline, and return its columns."""
    question = run.study.questions[name]
    place = trial.number, max(run.study.judgement.lengths[trial.session], trial.number)
    return run.answer_columns(name, rate(run.stage, "", question.text, question.labels, place, can_go_back=False))


def stakes_then_flash(
    stage: Stage,
    design: JudgementDesign,
    display: Checked,
    stakes: Scene,
    tilt_deg: float,
    contrast: float,
    frames: int,
) -> Flash:
    """Show the stakes until Enter, then flash the Gabor. It is prepared first, so that it follows the key at once."""
    flasher = Flasher(stage, display.refresh, design.flash_ms, frames)
    scene = flasher.prepare("gabor", Pixels(gabor.pixels(design, display.display, tilt_deg, contrast)))
    enter = stage.press(stakes)
    return flasher.flash(scene, enter.time)


def _choice(run: Run, trial: JudgementTrial, flash_onset: float) -> tuple[str | None, float | None]:
    """Wait for REW or SAFE, and return it with the seconds from the flash's onset. Both are None after a deadline."""
    choices = {run.study.keys.rew: "REW", run.study.keys.safe: "SAFE"}
    scene = scenes.choice(run.words, trial)
    for press in run.stage.watch(lambda _: scene, run.study.judgement.deadline_s or math.inf, since=flash_onset):
        if press.down and press.key in choices:
            run.stage.announce(choices[press.key])
            return choices[press.key], round(press.time - flash_onset, 4)
        if press.down:
            run.stage.light_hint()
    return None, None


def _practise_until_right(run: Run, trials: list[JudgementTrial], picture: list[Element]) -> None:
    """Add practice until a round has every clear tilt right. After three failures, the experimenter decides."""
    session = trials[0].session
    if session in run.record.stops_made or list(run.recording.trials)[-1][0] != session:
        return  # the run has gone past this already
    while True:
        rounds = [attempt for attempt in run.record.attempts if attempt.check == session]
        further_rounds = (trials[-1].number - run.study.judgement.lengths[session]) // _FURTHER_PRACTICE
        if len(rounds) <= further_rounds:
            rounds.append(_score_practice(run, trials[-_FURTHER_PRACTICE:] if rounds else trials))
            run.record.attempts.append(rounds[-1])
        if rounds[-1].passed or (len(rounds) >= MOST_ATTEMPTS and not _gets_more_practice(run, rounds)):
            return
        trials = further_practice(trials[-1], _FURTHER_PRACTICE, run.record.seed)
        run.add_to_schedule(trials)
        run.save()
        intro = [run.words("judgement.practice_again")]
        for trial in run.remaining(trials, intro, _trial_keys(run), picture=picture, scanned=False):
            _trial(run, trial)


def _gets_more_practice(run: Run, rounds: list[Attempt]) -> bool:
    note = run.words(
        "experimenter.failed_practice", rounds=", ".join(one.detail.replace(" of ", "/") for one in rounds)
    )
    run.fetch_experimenter("common.ask_for_help", "help", note)
    question, *options = run.words.each("experimenter.after_practice")
    return run.stage.option(question, options, right=1) == 0


def _score_practice(run: Run, trials: list[JudgementTrial]) -> Attempt:
    clear = [trial for trial in trials if abs(trial.ambiguity) >= _CLEAR_TILT]
    right = 0
    for trial in clear:
        choice = run.recording.trials[trial.session, trial.number].get("choice")
        right += choice == ("REW" if trial.leans_to_win else "SAFE")
    return Attempt(check=trials[0].session, passed=right == len(clear), detail=f"{right} of {len(clear)}")


def _instruct(run: Run) -> None:
    """Give the instructions. Someone who resumes after the swap is told the sides that hold now."""
    design = run.study.judgement
    schedule = JUDGEMENT.schedule(run.record)
    coming = schedule[min(len(run.recording.trials), len(schedule) - 1)]
    _use_sides_of(run, coming)
    pages = scenes.instructions(run.words, design, run.study.payment, coming.win_side(run.record.win_side))
    checks = {
        "judgement.check_side": pages["sides"],
        "judgement.check_safe": pages["choices"],
        "judgement.check_loss": [*pages["choices"], *pages["stakes"]],
    }
    topics = [pages["summary"]] if run.stage.demo else pages.values()
    instruct(run, [page for topic in topics for page in topic], design.deadline_s, checks)


def _introduction(run: Run, first: JudgementTrial) -> list[str]:
    """The pages before the block that begins with this trial."""
    design = run.study.judgement
    name = "after_swap" if first.swapped and first.session == "3" else f"session_{first.session}"
    as_in_paper = design.has_feedback(first.session) == (first.session in PRACTICE_SESSIONS)
    section = "judgement" if as_in_paper else "judgement_designs"
    pages = [run.words(f"{section}.{name}", count=design.lengths[first.session])]
    first_with_two_contrasts = "2" if design.session2_trials else "3"
    if design.low_contrast and not first.swapped and first.session == first_with_two_contrasts:
        pages.append(run.words("judgement.two_contrasts"))
    return pages


def _use_sides_of(run: Run, trial: JudgementTrial) -> list[Element]:
    """Let every text name this trial's WIN side, and return the picture of the two leans."""
    side = trial.win_side(run.record.win_side)
    run.read_as(run.record.cell._replace(win_side=side))
    return scenes.sides(run.words, side)
